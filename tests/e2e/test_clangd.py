"""C projects on clangd: headers, syntax errors, the error limit and user configuration."""

import pytest

from passive_lsp.catalog.user_config import native_config_file
from tests.support.samples import C


@pytest.mark.parametrize("declaration", ["int show(const char *text)", "const char *show(int number)"])
def test_a_changed_c_prototype_reaches_its_callers_whatever_keywords_it_holds(project, declaration):
    caller = '#include "lib.h"\nvoid run(void) { show(0); }\n'
    agent = project({"compile_flags.txt": "-xc\n", "lib.h": f"{declaration};\n", "main.c": caller})
    agent.use("clangd").warmed()
    agent.replace("lib.h", "show(", "show(int extra, ")
    assert agent.sees() == ["main.c:2"]


def test_a_missing_brace_in_c_is_shown_near_where_it_is_missing(project):
    agent = project({"compile_flags.txt": "-xc\n", "lib.c": "void one(void) {\n}\nvoid two(void) {\n}\n"})
    agent.use("clangd").warmed()
    agent.replace("lib.c", "}\n", "\n")
    assert "lib.c:3" in agent.sees()


def test_old_c_errors_past_the_compilers_limit_hide_no_new_one(project):
    old = "".join(f"int old{number} = missing{number};\n" for number in range(25))
    agent = project({"compile_flags.txt": "-xc\n", "lib.c": old}).use("clangd").warmed()
    agent.append("lib.c", "int fresh = absent;\n")
    assert agent.sees() == ["lib.c:26"]


def test_the_users_own_clangd_configuration_still_counts(project, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    file = native_config_file("clangd/config.yaml")
    file.parent.mkdir(parents=True)
    file.write_text("CompileFlags: {Add: [-DKNOWN=1]}")
    agent = project({"compile_flags.txt": "-xc\n", "lib.c": ""}).use("clangd").warmed()
    agent.append("lib.c", "int one = KNOWN;\nint two = UNKNOWN;\n")
    assert agent.sees() == ["lib.c:2"]


def test_a_header_and_its_user_that_change_together_are_judged_together(project):
    slow_header = "".join(f"int filler{number}(int a);\n" for number in range(40_000))
    files = {"slow.def": slow_header, "keeper.c": '#include "slow.def"\n' + C.files["keeper.c"]}
    agent = project(C.files | files).use("clangd").warmed()
    for old, new in (("ration", "portion"), ("portion", "share")):
        agent.replace("feed.h", old, new)
        agent.replace("keeper.c", old, new)
        assert agent.turn() is None


@pytest.mark.parametrize(("command", "is_exact"), [({}, True), ({"command": ["clangd"]}, False)])
def test_a_header_that_is_edited_before_the_server_starts(project, command, is_exact):
    agent = project(C.files | {"keeper.c": C.files["keeper.c"] + C.twin})
    agent.use("clangd", warm=False, servers={"clangd": command}).replace(C.library, *C.widen)
    told = {d.line: d.maybe_old for d in agent.turn().diagnostics}
    assert told == ({3: False} if is_exact else {3: True, 4: True})
