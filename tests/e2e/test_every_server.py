"""What must hold on each real server."""

import pytest

from tests.support.agent import places
from tests.support.samples import BY_SERVER

every_server = pytest.mark.parametrize("server", BY_SERVER)


def last_line(agent, path):
    return f"{path}:{len((agent.root / path).read_text().splitlines())}"


@every_server
def test_a_working_session(project, server):
    sample = BY_SERVER[server]
    agent = project(sample.files).use(server).warmed()

    agent.replace(sample.library, *sample.widen)
    assert agent.sees() == [sample.caller], "a caller that nobody opened"
    assert agent.turn() is None, "nothing comes twice"
    assert places(agent.stop()) == [sample.caller]
    assert agent.stop() is None, "a stop is held once"

    agent.replace(sample.library, *reversed(sample.widen))
    assert agent.turn().text == "Diagnostics: Fixed 1; none remain."

    agent.replace(sample.legacy, sample.comment, sample.comment * 3)
    assert agent.turn() is None, "an old error that moved down"

    agent.append(sample.legacy, sample.twin)
    attachment = agent.turn()
    assert places(attachment) == [last_line(agent, sample.legacy)], "a second copy is new"
    assert f"Older, not listed: 1 in {sample.legacy}" in attachment.text

    agent.append(sample.library, sample.syntax_error)
    found = agent.turn().diagnostics
    assert {d.path for d in found} == {sample.library} and len(found) <= 3
    agent.replace(sample.library, sample.syntax_error, "")
    assert all(d.repeat for d in agent.turn().diagnostics), "a passing syntax error makes nothing new"
    assert [f"{d.path}:{d.line}" for d in agent.chat.standing()] == [last_line(agent, sample.legacy)]


@every_server
def test_the_first_edit_comes_before_the_server(project, server):
    sample = BY_SERVER[server]
    agent = project(sample.files).use(server, warm=False)
    agent.replace(sample.library, *sample.widen)
    assert agent.sees() == [sample.caller]


@pytest.mark.parametrize("server", ["ty", "tsc", "gopls"])
def test_an_edit_made_during_the_warm_up_does_not_pass_for_old(project, server):
    sample = BY_SERVER[server]
    agent = project(sample.files).use(server)
    agent.replace(sample.library, *sample.widen)
    assert agent.sees() == [sample.caller]


@pytest.mark.parametrize("server", [name for name in BY_SERVER if name != "basedpyright"])
def test_a_library_that_is_deleted_and_comes_back(project, server):
    sample = BY_SERVER[server]
    agent = project(sample.files).use(server).warmed()
    agent.sh(f"rm {sample.library}")
    broken = agent.sees()
    assert broken and not any(place.startswith(sample.legacy) for place in broken)
    agent.sh(f"git checkout -q {sample.library}")
    attachment = agent.turn()
    assert (places(attachment), attachment.fixed) == ([], len(broken))


@pytest.mark.parametrize("server", ["ty", "pyright", "pyrefly", "pylsp", "ruff"])
def test_columns_count_characters_in_a_file_as_windows_saves_it(project, server):
    agent = project({"app.py": "x = 1\n"}).use(server)
    agent.write("app.py", "\ufeffx = 1\r\nprint('😀é', nowhere)\r\n")
    assert [(d.line, d.column) for d in agent.turn().diagnostics if "nowhere" in d.message] == [(2, 13)]


def test_old_vet_findings_stay_old_though_a_sweep_does_not_show_them(project):
    code = 'package main\n\nimport "fmt"\n\nfunc main() {\n\tfmt.Printf("%d", "old")\n}\n'
    agent = project({"go.mod": "module zoo\n\ngo 1.22\n", "main.go": code, "other.go": "package main\n"})
    agent.use("gopls").warmed()
    agent.append("other.go", "\n// note\n")
    assert agent.turn() is None
    agent.replace("main.go", "}", '\tfmt.Printf("%s", 1)\n}')
    assert agent.sees() == ["main.go:7"]


def test_a_crate_whose_dependencies_are_not_fetched_is_not_called_clean(project):
    sample = BY_SERVER["rust-analyzer"]
    manifest = sample.files["Cargo.toml"] + '[dependencies]\nabsent = { path = "absent" }\n'
    agent = project({**sample.files, "Cargo.toml": manifest}).use("rust-analyzer", warm=False)
    agent.replace(sample.library, *sample.widen)
    [unchecked] = agent.turn().unchecked
    assert (unchecked.path, unchecked.pending) == (sample.library, False)
    assert "not working" in unchecked.reason
