"""Sets up Wine with a Windows Python, and runs that Python on this checkout's code.

Usage: python3 tests/windows/wine.py [ARGUMENT...]

The arguments go to Windows Python. Each step of the set-up leaves a stamp in the cache, and is taken again when its
function or its arguments change. Only the standard library is used: this runs before any environment exists.
"""

import fcntl
import hashlib
import inspect
import os
import select
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
_TEST_CACHE = Path(os.environ.get("PASSIVE_LSP_TEST_CACHE") or _USER_CACHE / "passive-lsp-tests")
CACHE = _TEST_CACHE.expanduser().absolute() / "windows"
DRIVE = CACHE / "prefix/drive_c"
WINE, WINESERVER = "/usr/lib/wine/wine64", "/usr/lib/wine/wineserver"
VENV = f"venv-{hashlib.sha256(os.fsencode(CHECKOUT)).hexdigest()[:8]}"
PYTHON = rf"C:\{VENV}\Scripts\python.exe"
ENVIRONMENT = {
    "HOME": str(CACHE / "home"),
    "PATH": os.defpath,
    "LANG": "C.UTF-8",
    "WINEPREFIX": str(DRIVE.parent),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=",
    "WINEPATH": rf"C:\{VENV}\Scripts;C:\py;C:\py\Library\bin",
    "PYTHONPYCACHEPREFIX": r"C:\pycache",
}
_LINGER_SECONDS = 300  # While Wine is up, Python starts twenty times as fast.
_QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def install_wine():
    # Without the preloader, a randomly placed heap may take an address that Wine needs, and the process fails to start.
    if Path(f"{WINE}-preloader").exists() and shutil.which("ld"):
        return
    if not shutil.which("apt-get"):
        sys.exit(
            f"Wine is installed with apt, which is missing. Install binutils, and Wine as {WINE} with its preloader."
        )
    apt = [*(["sudo"] if os.getuid() else []), "apt-get", "-o", "DPkg::Lock::Timeout=600"]
    print("Installing Wine with apt", flush=True)
    run(*apt, "update")
    run(*apt, "install", "--yes", "--no-install-recommends", "wine", "wine64", "wine64-preloader", "binutils")


def prefix():
    for arguments in (("wineboot", "--init"), ("winecfg", "-v", "win10")):
        subprocess.run([WINE, *arguments], env=ENVIRONMENT, check=True, **_QUIET)
    # Wine 8 lacks this library, without which programs written in Rust do not start.
    exports = CACHE / "bcryptprimitives.def"
    exports.write_text("LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    run("ld", "-m", "i386pep", "--shared", "-e", "0", "-o", DRIVE / "windows/system32/bcryptprimitives.dll", exports)


def python():
    if not shutil.which("micromamba"):
        sys.exit("Windows Python comes from conda-forge. Install micromamba, then run `make windows` again.")
    shutil.rmtree(DRIVE / "py", ignore_errors=True)
    run(  # Python 3.12 calls functions that Wine 8 lacks.
        *("micromamba", "create", "--yes", "--root-prefix", CACHE / "mamba", "--prefix", DRIVE / "py"),
        *("--platform", "win-64", "--override-channels", "--channel", "conda-forge", "python=3.11"),
    )
    for name in ("lib", "bin"):  # These are laid out for Linux, and `lib` would hide `Lib`.
        shutil.rmtree(DRIVE / "py" / name, ignore_errors=True)


def packages(*requirements):
    shutil.rmtree(DRIVE / "packages", ignore_errors=True)
    run(sys.executable, "-m", "venv", CACHE / "pip")
    run(
        *(CACHE / "pip/bin/pip", "install", "--disable-pip-version-check", "--target", DRIVE / "packages"),
        *("--platform", "win_amd64", "--python-version", "3.11.14", "--only-binary", ":all:", "--no-compile"),
        *requirements,
        *("colorama", "pywin32"),  # pip reads markers for the system that it runs on, so it leaves these out.
    )


def venv(name, checkout, *requirements):
    """Users install into a virtual environment, whose python.exe is a launcher with a process of its own."""
    run(WINE, r"C:\py\python.exe", "-m", "venv", "--clear", "--without-pip", rf"C:\{name}", env=ENVIRONMENT)
    (record := DRIVE / name / "Lib/site-packages/passive_lsp-0.dist-info").mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: passive-lsp\nVersion: 0\n")
    record.with_name("checkout.pth").write_text(
        f"import site; site.addsitedir('C:/packages'); site.addsitedir({'Z:' + checkout!a})\n"
    )
    for program in (DRIVE / "packages/bin").glob("*.exe"):
        shutil.copy(program, DRIVE / name / "Scripts")
    run(WINE, rf"C:\{name}\Scripts\ty.exe", "--version", env=ENVIRONMENT)


def run(*command, env=None):
    done = subprocess.run(command, env=env, input=b"", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        sys.exit(f"{done.stdout.decode(errors='replace')[-3000:]}\nFAILED: {' '.join(map(str, command))}")


def once(step, *arguments, name=None):
    stamp, recipe = CACHE / f"{name or step.__name__}.stamp", f"{inspect.getsource(step)}{arguments}"
    if not stamp.exists() or stamp.read_text() != recipe:
        print(f"Setting up {step.__name__} in {CACHE}", file=sys.stderr, flush=True)
        stamp.unlink(missing_ok=True)
        step(*arguments)
        stamp.write_text(recipe)


def set_up():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    requirements = [*project["dependencies"], *project["optional-dependencies"]["mcp"]]
    requirements += ["hypothesis", "pytest", "pytest-asyncio", "ruff"]
    for folder in (CACHE / "home", DRIVE.parent):
        folder.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Checkouts share the cache.
        install_wine()
        is_new = subprocess.call([WINESERVER, f"--persistent={_LINGER_SECONDS}"], env=ENVIRONMENT, **_QUIET) == 0
        once(prefix)
        if is_new:  # Wine's services must not inherit a later command's pipes, which they would keep open.
            subprocess.run([WINE, "wineboot"], env=ENVIRONMENT, check=True, **_QUIET)
        once(python)
        once(packages, *requirements)
        once(venv, VENV, str(CHECKOUT), *requirements, name=VENV)


def windows_python(*arguments):
    """Return its exit code. Its output goes through a pipe, since it cannot start with a file as a stream."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([WINE, PYTHON, "-u", *arguments], env=ENVIRONMENT, **streams) as process:
        # Under Wine a detached process inherits the pipe, so the output may not end when Python does.
        while (is_ready := select.select([process.stdout], [], [], 0.2)[0]) or process.poll() is None:
            if is_ready:
                if not (data := process.stdout.read1()):
                    break
                sys.stdout.buffer.write(data)
                sys.stdout.flush()
    return process.returncode


if __name__ == "__main__":
    set_up()
    sys.exit(windows_python(*sys.argv[1:]))
