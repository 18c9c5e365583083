"""Which version of a server the run uses."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from tests.support.agent import SERVERS

# The first pin found counts, and the second file also pins the older releases.
_INSTALLERS = (Path(__file__).parents[1] / "support/install_servers.py", Path(__file__).with_name("install.py"))


def installed_version(server, case):
    """None if the server is not installed."""
    own = [str(SERVERS / case.node_modules / "node_modules/.bin")] if case.node_modules else []
    program = shutil.which(server.command[0], path=os.pathsep.join([*own, *os.get_exec_path()]))
    if program is None:
        return None
    if case.package and case.programs:
        manifest = SERVERS / case.programs / ".." / case.package / "package.json"
        return json.loads(manifest.read_text())["version"]
    if case.package:
        pins = "".join(installer.read_text() for installer in _INSTALLERS)
        found = re.search(rf'"{re.escape(case.package)}[@=]+([\d._]+)"', pins)
    else:
        said = subprocess.run([program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
        found = re.search(r"(\d+[.-]\d+[.-]\d+)", said.stdout)
    version = found[1] if found else "unknown"
    if server.proof == "tsserver":
        manifest = SERVERS / case.node_modules / "node_modules/typescript/package.json"
        version += f", TypeScript {json.loads(manifest.read_text())['version']}"
    return version
