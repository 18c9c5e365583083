"""Runs the named servers, or all, one at a time. Exits 1 if one is not installed, or fails a check that it passed."""

import json
import os
import sys
import sysconfig
import tempfile
from pathlib import Path

from passive_lsp.catalog.table import built_in
from tests.conformance.cases import CASES, entry_of
from tests.conformance.checks import PASSED, play
from tests.conformance.page import page
from tests.conformance.versions import installed_version
from tests.support.agent import SERVERS

_RESULTS = Path(__file__).with_name("results.json")
_TESTED = Path(__file__).parents[2] / "config/tested.txt"
_PAGE = Path(__file__).parents[2] / "docs/benchmarks/conformance.md"


def main(names):
    if unknown := set(names) - CASES.keys():
        sys.exit(f"No case for {', '.join(sorted(unknown))}. There are: {', '.join(CASES)}")
    regressed, missing = [], []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary).resolve()
        _isolate(folder)
        path = os.environ["PATH"]
        for name in names or CASES:
            case = CASES[name]
            os.environ["PATH"] = f"{SERVERS / case.programs}{os.pathsep}{path}" if case.programs else path
            if (version := installed_version(built_in()[entry_of(name)], case)) is None:
                print(f"{name}: NOT INSTALLED", flush=True)
                missing.append(name)
                _record(name, None)
                continue
            checks = {
                check: told.replace(str(folder), "").replace(str(SERVERS), "")
                for check, told in play(name, case, folder / name).items()
            }
            failed = {check: told for check, told in checks.items() if told != PASSED}
            print(f"{name} {version}: {failed or PASSED}", flush=True)
            earlier = _record(name, {"language": case.language, "version": version, "checks": checks})
            regressed += [f"{name} ({check})" for check in failed if earlier.get(check) == PASSED]
    faults = {"Not installed": missing, "Passed before": regressed}
    sys.exit("\n".join(f"{fault}: {', '.join(found)}" for fault, found in faults.items() if found) or 0)


def _isolate(folder):
    programs = [SERVERS / "conformance/bin", SERVERS / "bin", sysconfig.get_path("scripts"), os.environ["PATH"]]
    os.environ.update(PATH=os.pathsep.join(map(str, programs)), GIT_CONFIG_GLOBAL=os.devnull, CGO_ENABLED="0")
    os.environ["HOME"] = os.environ["PASSIVE_LSP_TRUSTED"] = str(folder)
    for kind in ("CONFIG", "STATE", "DATA", "CACHE"):
        os.environ[f"XDG_{kind}_HOME"] = str(folder / kind.lower())
    for role in ("AUTHOR", "COMMITTER"):
        os.environ.update({f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"})
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        os.environ.pop(name, None)


def _record(name, result):
    """Returns the server's earlier checks."""
    results = json.loads(_RESULTS.read_text()) if _RESULTS.exists() else {}
    earlier = results.pop(name, {})
    results |= {name: result} if result else {}
    _RESULTS.write_text(json.dumps(dict(sorted(results.items())), indent=2) + "\n")
    _TESTED.write_text("".join(f"{name}\n" for name in sorted(results.keys() & built_in())))
    _PAGE.write_text(page(results))
    return earlier.get("checks", {})


main(sys.argv[1:])
