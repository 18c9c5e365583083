"""What manifests and lock files allow, in the forms that their tools write."""

import pytest

from passive_lsp.languages import LANGUAGES

LAYOUTS = {name: LANGUAGES.places.package_folders[name]() for name in ("site-packages", "node_modules")}
ALLOWING_ONLY_THE_FIRST = {
    "requirements.txt": "-r base.txt\r\nCrate_Scales[si]==1.2.0 \\\r\n    --hash=sha256:00  # pinned\r\n",
    "dev-requirements.in": "crate.scales>=1,<2  # the second breaks us\n",
    "pyproject.toml": '[dependency-groups]\ndev = [{include-group = "a"}, "crate-scales~=1.1; os_name == \'posix\'"]\n',
    "setup.py": 'setup(install_requires=["crate-scales[si] >=1, <2"])\n',
    "environment.yml": "dependencies:\n  - crate-scales=1.2\n",
    "uv.lock": '[[package]]\nname = "shop"\n[[package]]\nname = "crate-scales"\nversion = "1.2.0"\n',
    "pylock.toml": '[[packages]]\nname = "crate-scales"\nversion = "1.2.0"\n',
    "Pipfile.lock": '{"default": {"crate-scales": {"version": "==1.2.0"}}}',
    "package.json": '{"devDependencies": {"crate-scales": "^1.1.5"}}',
    "package-lock.json": """{"packages": {"": {}, "node_modules/crate-scales": {"version": "1.2.0"},
        "node_modules/a/node_modules/crate-scales": {"version": "2.0.0"}}}""",
    "npm-shrinkwrap.json": '{"dependencies": {"crate-scales": {"version": "1.2.0"}}}',
    "yarn.lock": '"crate-scales@^1.0.0", crate-scales@^1.1.0:\r\n  version "1.2.0"\r\n',
    "pnpm-lock.yaml": "packages:\n\n  crate-scales@1.2.0:\n    resolution: {}\n",
    "bun.lock": '{"packages": {"crate-scales": ["crate-scales@1.2.0", "", {}],}}',
}


@pytest.mark.parametrize("name", ALLOWING_ONLY_THE_FIRST)
def test_a_declaration_allows_its_version_and_no_other(name, tmp_path):
    (tmp_path / name).touch()
    [layout] = [one for one in LAYOUTS.values() if any(any(tmp_path.glob(glob)) for glob in one.declarations)]
    allows = layout.requirements(name, ALLOWING_ONLY_THE_FIRST[name])
    assert LANGUAGES.places.is_declaration(f"api/{name}")
    assert (allows("crate-scales", "1.2.0"), allows("crate-scales", "2.0.0")) == (True, False)
    assert allows("other", "1.0.0") is (False if "lock" in name or "shrinkwrap" in name else None)


@pytest.mark.parametrize(
    ("wanted", "verdict"),
    [("^0.2.1", True), ("^0.1.0", False), ("~0.2.4", False), ("0.x", True), (">=0.1", True), ("latest", None)],
)
def test_the_ranges_of_npm(wanted, verdict):
    allows = LAYOUTS["node_modules"].requirements("package.json", f'{{"dependencies": {{"a": "{wanted}"}}}}')
    assert allows("a", "0.2.3") is verdict


@pytest.mark.parametrize(
    ("folder", "name", "text"),
    [
        ("node_modules", "package.json", "[]"),
        ("site-packages", "uv.lock", "<<<"),
        ("site-packages", "uv.lock", "package = 1"),
    ],
)
def test_a_malformed_declaration_is_refused(folder, name, text):
    with pytest.raises(ValueError):
        LAYOUTS[folder].requirements(name, text)


def test_a_lock_file_that_is_not_text_is_not_named_as_unchecked(project):
    scan = project({"requirements.txt": "a==1"}).write({"requirements.txt": "a==2".encode("utf-16")}).scan()
    assert (list(scan.events), scan.unreadable) == (["requirements.txt"], {})
