"""The folder names are those that Poetry 2.5, PDM 2.29, Pipenv 2026, Hatch 1.18, pixi 0.69 and micromamba gave."""

import hashlib
from base64 import urlsafe_b64encode

import pytest

from passive_lsp.catalog.router import Router
from passive_lsp.catalog.schema import SettingsError
from passive_lsp.cli.doctor import examine

PYPROJECT = {"pyproject.toml": '[project]\nname = "My_Big.Shop"\n'}
POETRY = "../home/.cache/pypoetry/virtualenvs/my-big-shop-{sha}-py"
HATCH = "../home/.local/share/hatch/env/virtual/my-big-shop/{sha}/"


def filled(machine, text):
    def digest(algorithm, path):
        return urlsafe_b64encode(hashlib.new(algorithm, bytes(path)).digest()).decode()[:8]

    root = machine.root
    sums = {"sha": digest("sha256", root), "md5": digest("md5", root), "pipfile": digest("sha256", root / "Pipfile")}
    return text.format(top=root.parent, **sums)


def make(machine, place, marker="pyvenv.cfg"):
    place = filled(machine, place)
    machine.write({f"{place}/{marker}": "", f"{place}/lib/python3.12/site-packages/six.py": ""})
    machine.install("python", folder=f"{place}/bin")
    return (machine.root / place).resolve()


def write(machine, files):
    return machine.write({filled(machine, name): filled(machine, text) for name, text in files.items()})


def found(machine, path="a.py", **config):
    environment = machine.resolved(path, **config).environment
    return environment and environment.prefix


@pytest.mark.parametrize(
    ("files", "place", "decoy"),
    [
        (PYPROJECT, f"{POETRY}3.12", f"{POETRY}3.9"),
        (
            {**PYPROJECT, "../home/.cache/pypoetry/virtualenvs/envs.toml": '[my-big-shop-{sha}]\nminor = "3.9"'},
            f"{POETRY}3.9",
            f"{POETRY}3.12",
        ),
        (
            {**PYPROJECT, "../xdg_config_home/pypoetry/config.toml": 'virtualenvs.path = "~/envs"'},
            "../home/envs/my-big-shop-{sha}-py3.12",
            f"{POETRY}3.12",
        ),
        (
            {**PYPROJECT, "poetry.toml": 'data-dir = "{top}/data"\nvirtualenvs.path = "{{data-dir}}/envs"'},
            "../data/envs/my-big-shop-{sha}-py3.12",
            f"{POETRY}3.12",
        ),
        (PYPROJECT, "../home/.local/share/pdm/venvs/project-{md5}-3.11", "../home/.local/share/pdm/venvs/project-x-3"),
        ({".pdm-python": "{top}/saved/bin/python\r\n"}, "../saved", "../other"),
        ({"Pipfile": ""}, "../home/.local/share/virtualenvs/project-{pipfile}", "../other"),
        ({"Pipfile": "", ".venv": "shop\n"}, "../home/.local/share/virtualenvs/shop", "../other"),
        (PYPROJECT, f"{HATCH}my-big-shop", f"{HATCH}lint"),
        (PYPROJECT, f"{HATCH}test", f"{HATCH}hatch-build"),
        ({"hatch.toml": 'envs.default.path = "build/env"'}, "build/env", "../other"),
        ({}, ".pixi/envs/default", ".pixi/envs/build"),
        ({"environment.yml": "\ufeffname: 'shop' # ours\r\n"}, "../home/miniforge3/envs/shop", "../other"),
        (
            {"environment.yaml": "name: shop\nprefix: {top}/other", "../home/.conda/environments.txt": "{top}/x/shop"},
            "../x/shop",
            "../other",
        ),
        ({"environment.yml": "prefix: ./conda\ndependencies:\n  - name: no"}, "conda", "../home/.conda/envs/no"),
    ],
)
def test_a_tool_s_environment_is_found_as_soon_as_it_is_made(machine, files, place, decoy):
    router = Router(write(machine, files).catalog())
    assert router.route("a.py").resolved_servers[0].packages == ()
    assert not router.refresh([])
    make(machine, decoy)
    prefix = make(machine, place)
    assert router.refresh([])
    assert router.route("a.py").resolved_servers[0].packages == (prefix / "lib/python3.12/site-packages",)


def test_an_activated_environment_wins_where_the_tool_lets_it(machine, monkeypatch):
    poetry, active = make(machine.write(PYPROJECT), f"{POETRY}3.12"), make(machine, "../conda", "conda-meta/history")
    monkeypatch.setenv("CONDA_PREFIX", str(active))
    assert found(machine) == active
    machine.write({"../conda/condabin/conda": ""})
    assert found(machine) == poetry
    monkeypatch.setenv("VIRTUAL_ENV", str(make(machine, "../unrelated")))
    assert make(machine, ".pixi/envs/default") == found(machine)
    monkeypatch.setenv("VIRTUAL_ENV", str(make(machine, ".pixi/envs/test")))
    assert found(machine).name == "test"


PIPENV = "../home/.local/share/virtualenvs/project-{pipfile}"


@pytest.mark.parametrize(
    ("files", "variables", "place", "wins"),
    [
        ({"uv.lock": ""}, {"UV_PROJECT_ENVIRONMENT": "../kept"}, "../kept", True),
        (PYPROJECT, {"UV_PROJECT_ENVIRONMENT": "../kept"}, "../kept", False),
        (PYPROJECT, {}, f"{POETRY}3.12", False),
        (PYPROJECT, {"POETRY_VIRTUALENVS_IN_PROJECT": "false"}, f"{POETRY}3.12", True),
        ({**PYPROJECT, "poetry.toml": "virtualenvs.in-project = false"}, {}, f"{POETRY}3.12", True),
        ({**PYPROJECT, "poetry.toml": "virtualenvs.in-project = true"}, {}, f"{POETRY}3.12", False),
        ({"Pipfile": ""}, {}, PIPENV, True),
        ({"Pipfile": ""}, {"PIPENV_VENV_IN_PROJECT": "1"}, PIPENV, False),
        ({"Pipfile": "[pipenv]\nvenv_in_project = true"}, {}, PIPENV, False),
    ],
)
def test_a_venv_folder_loses_only_where_the_tool_passes_it_over(machine, monkeypatch, files, variables, place, wins):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    own = make(write(machine, files), ".venv")
    assert found(machine) == own
    kept = make(machine, place)
    assert found(machine) == (kept if wins else own)


def test_a_nearer_project_s_environment_wins(machine):
    make(machine, ".venv")
    assert make(machine.write({"api/pixi.toml": ""}), "api/.pixi/envs/default") == found(machine, "api/a.py")


@pytest.mark.parametrize("value", ["../named", "../named/bin/python", "~/../named"])
def test_the_setting_wins(machine, value):
    make(machine, ".venv")
    assert make(machine, "../named") == found(machine, python=value)


@pytest.mark.parametrize(("value", "fault"), [("nowhere", "does not exist"), ("../path/git", "is no Python")])
def test_a_wrong_setting_is_an_error(machine, value, fault):
    with pytest.raises(SettingsError, match=f"the config argument: python names .*, which {fault}"):
        machine.catalog(python=value)


def test_an_environment_that_the_project_names_may_be_made_later(machine):
    router = Router(machine.write({"passive-lsp.toml": 'python = "build/env"'}).track().catalog())
    assert "build/env, which does not exist" in router.route("a.py").notes[0]
    prefix = make(machine, "build/env")
    assert router.refresh([])
    assert (router.route("a.py").resolved_servers[0].environment.prefix, router.route("a.py").notes) == (prefix, [])


@pytest.mark.parametrize(
    "files",
    [
        {"passive-lsp.toml": 'python = "../outside"'},
        {"pyproject.toml": 'tool.passive-lsp.python = "../outside/bin/python"'},
        {".pdm-python": "../outside/bin/python"},
        {"environment.yml": "prefix: ../outside"},
        {"hatch.toml": 'envs.default.path = "../outside"'},
        {"Pipfile": "", ".venv": "../outside"},
    ],
)
def test_a_folder_that_is_not_trusted_cannot_name_programs_outside_it(machine, untrusted, files):
    outside = make(machine.write({**files, "a.py": ""}).install("ty", folder="../outside/bin"), "../outside")
    machine.check_program("a.py", "../beside/ty")
    assert found(machine) == outside  # Its packages are only read.
    machine.approve().check_program("a.py", "../outside/bin/ty")


def test_pdms_variable_wins_over_its_file(machine, monkeypatch):
    machine.write({**PYPROJECT, "pdm.lock": "[metadata]", ".pdm-python": "../saved/bin/python"})
    make(machine, "../saved")
    chosen = make(machine, "../chosen")
    monkeypatch.setenv("PDM_PYTHON", str(chosen / "bin/python"))
    assert found(machine) == chosen


def test_doctor_names_the_environment(machine):
    prefix = make(machine.write({**PYPROJECT, "a.py": ""}), f"{POETRY}3.12")
    (python,) = (entry for entry in examine(machine.root)["languages"] if entry["language"] == "python")
    assert python["environment"] == {"path": str(prefix), "found_by": "Poetry"}
