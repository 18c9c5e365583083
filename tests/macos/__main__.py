"""Runs the tests that `suite.txt` lists on Linux, with a Mac's behaviours imitated. Arguments take the list's place.

The tests run in a copy of the checkout in which `sys.platform` is "darwin". Their files lie on a disk that ignores
letter case, behind a link as `/tmp` is, and a process may open 256 files. This needs root, for a private mount.
"""

import os
import resource
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from tests.support.agent import SERVERS, eventually

HERE = Path(__file__).parent
CHECKOUT, HOME = HERE.parents[1], SERVERS / "macos"
COPY, PYTHON = HOME / "checkout", HOME / "venv/bin/python"
# It calls a function of Apple's C library.
NOT_IMITATED = {"passive_lsp/system/attributes.py"}
# pytest's usual capture keeps a deleted file open, which this disk does not support.
OPTIONS = ("-n", "3", "--capture=sys", "-p", "no:cacheprovider")
CLANGD = '#!/bin/sh\nXDG_CONFIG_HOME="$HOME/Library/Preferences" exec {} "$@"\n'


def copy_checkout():
    shutil.rmtree(COPY, ignore_errors=True)
    listed = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=CHECKOUT, text=True)
    for name in filter(lambda name: (CHECKOUT / name).is_file(), listed.split("\0")):
        (file := COPY / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, file)
        if name.endswith(".py") and name not in NOT_IMITATED:
            file.write_text(file.read_text("utf-8").replace("sys.platform", '"darwin"'), "utf-8")


def install():
    if not any(Path("/usr/lib").glob("*/libfuse.so.2")):
        subprocess.run("apt-get update -qq && apt-get install -qq --yes libfuse2", shell=True, check=True)
    uv = Path(sysconfig.get_path("scripts"), "uv")
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, HOME / "venv"], check=True)
    wanted = ["--group", "dev", "--editable", ".[mcp]", "mfusepy==3.2.0"]
    subprocess.run([uv, "pip", "install", "--quiet", "--python", PYTHON, *wanted], cwd=COPY, check=True)
    [packages] = HOME.glob("venv/lib/*/site-packages")
    shutil.copy(HERE / "libraries.py", packages / "mac_libraries.py")
    (packages / "mac.pth").write_text("import mac_libraries\n")


def link_servers():
    """The same servers, but for a clangd that reads its settings where a Mac's does."""
    shutil.rmtree(servers := HOME / "servers", ignore_errors=True)
    (servers / "bin").mkdir(parents=True)
    for entry in (*SERVERS.iterdir(), *(SERVERS / "bin").iterdir()):
        if entry not in (HOME, SERVERS / "bin", SERVERS / "bin/clangd"):
            (servers / entry.relative_to(SERVERS)).symlink_to(entry)
    (servers / "bin/clangd").write_text(CLANGD.format(SERVERS / "bin/clangd"))
    (servers / "bin/clangd").chmod(0o755)
    return servers


def run_tests(arguments):
    servers = link_servers()
    with tempfile.TemporaryDirectory() as folder:
        stored, mounted, link = (Path(folder, name) for name in ("stored", "private", "tmp"))
        stored.mkdir()
        mounted.mkdir()
        link.symlink_to(mounted)
        with subprocess.Popen([PYTHON, HERE / "disk.py", stored, mounted]):
            try:
                eventually(mounted.is_mount)
                return subprocess.call(
                    [PYTHON, "-m", "pytest", *OPTIONS, *arguments],
                    cwd=COPY,
                    env=os.environ | {"TMPDIR": str(link), "PASSIVE_LSP_TEST_CACHE": str(servers)},
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 4096)),
                )
            finally:
                subprocess.call(["umount", "--force", "--lazy", mounted])


if __name__ == "__main__":
    copy_checkout()
    install()
    lines = (HERE / "suite.txt").read_text().splitlines()
    sys.exit(run_tests(sys.argv[1:] or [line for line in lines if line and not line.startswith("#")]))
