"""The hook imports private modules of CPython for speed, and must not depend on them."""

import json
import subprocess
import sys

from tests.support.agent import PATIENCE

# Only the package's own imports fail: on CPython, the public modules are built on the private ones.
HOOK_WITHOUT_MODULES = """
import builtins, sys

real_import = builtins.__import__

def restricted_import(name, scope=None, *rest, **options):
    if name in sys.argv[1:] and (scope or {}).get("__name__", "").startswith("passive_lsp"):
        raise ImportError(name)
    return real_import(name, scope, *rest, **options)

builtins.__import__ = restricted_import
from passive_lsp.cli import main

sys.exit(main(["hook", "claude"]))
"""


def hook_without(host, *modules):
    command = [sys.executable, "-c", HOOK_WITHOUT_MODULES, *modules]
    payload = host.payload("PostToolBatch")
    done = subprocess.run(command, cwd=host.agent.root, input=payload, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_a_hook_without_the_private_modules_reaches_the_same_daemon(host):
    host.start().break_the_caller()
    output = json.loads(hook_without(host, "_json", "_socket", "_blake2"))
    assert "1 new error" in output["hookSpecificOutput"]["additionalContext"]


def test_a_hook_that_cannot_import_its_own_modules_still_exits_0(host):
    assert hook_without(host, "passive_lsp.daemon") == ""
