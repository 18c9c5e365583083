"""The hosts in which a hook names its shell take the hooks for Windows on any system that has PowerShell."""

import os

import pytest

from passive_lsp.hosts.install import command, plan_install, settings_file
from passive_lsp.system.paths import find_program
from tests.integrations.hosts.drivers import Claude, Qwen
from tests.integrations.hosts.zoo import MEND_CALLER, told, widen
from tests.support.samples import PYTHON


@pytest.mark.parametrize("driver", [Claude, Qwen])
def test_the_model_is_told_through_powershell(driver, start, tmp_path, monkeypatch):
    if not (powershell := find_program("pwsh")):
        pytest.skip("PowerShell is not installed. `make servers` installs it with micromamba.")
    host = start(driver)
    (tmp_path / "bin").mkdir()
    for name in ("pwsh", "powershell"):
        (tmp_path / "bin" / name).symlink_to(powershell)
    host.environment["PATH"] += f"{os.pathsep}{tmp_path / 'bin'}"
    host.environment |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    monkeypatch.setattr(command, "SHELL", command.POWERSHELL)
    plan_install(host.name, settings_file(host.name, host.root, user=False)).apply()

    first, edited, _ = host.play(host.shell(widen(PYTHON.library, "weight")), host.shell(MEND_CALLER), "Done.")

    assert told(PYTHON.caller, first, edited)
