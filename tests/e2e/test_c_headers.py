"""Headers on real clangd, judged as their includers see them. The compiler confirms each verdict."""

import json
import subprocess

import pytest

from passive_lsp.lsp.documents import Documents
from tests.support.agent import places

BASE = {"base.h": "typedef long grams;\n"}
LEANING = "grams weigh(int bin);\n"
INCLUDER = '#include "base.h"\n#include "scale.h"\n'


def started(project, files, *, flags="", units=("scale.c",)):
    agent = project(BASE | files)
    commands = [f"gcc -Wall -Werror {flags} -fsyntax-only {unit}" for unit in units]
    entries = [{"directory": str(agent.root), "file": u, "command": c} for u, c in zip(units, commands, strict=True)]
    agent.write("compile_commands.json", json.dumps(entries))
    agent.compiles = lambda: subprocess.run(" && ".join(commands), shell=True, cwd=agent.root).returncode == 0
    return agent.use("clangd").warmed()


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        pytest.param({"scale.c": INCLUDER}, "", id="an earlier include"),
        pytest.param({"scale.c": '#define grams long\n/*\n#include "scale.h"\n*/\n#include "scale.h"'}, "", id="macro"),
        pytest.param({"scale.c": '\ufeff#include "base.h"\r\n#include "scale.h"\r\n'}, "", id="mark and CRLF"),
        pytest.param(
            {"scale.c": "#include <all.h>\n#include <all.h>\n", "inc/all.h": '#pragma once\n#include "../lean.h"\n'}
            | {"lean.h": INCLUDER},
            "-Iinc",
            id="through other headers",
        ),
        pytest.param({"scale.c": '#include "scale.h"\n', "all.h": INCLUDER}, "-include all.h", id="forced include"),
    ],
)
def test_a_header_that_leans_on_its_includer_has_only_its_real_errors(project, files, flags):
    cycle = {"other.h": '#pragma once\n#include "scale.h"\n', "scale.h": '#pragma once\n#include "other.h"\n'}
    agent = started(project, files | cycle, flags=flags)
    agent.append("scale.h", LEANING + "struct bin { grams load; };\nstatic inline grams none(void) { return 0; }\n")
    assert agent.compiles()
    assert agent.turn() is None
    assert agent.stop() is None
    agent.append("scale.h", "static inline grams one(struct bin b) { return b.lode; }\nstatic inline grams two(void) {")
    agent.append("scale.h", " return absent; }\n")
    assert not agent.compiles()
    assert [place for place in agent.sees() if "scale.h" in place] == ["scale.h:6", "scale.h:7"]
    assert "scale.h:6" in places(agent.stop())


def test_a_header_inside_a_class_keeps_old_errors_apart_from_new(project):
    includer = '#include "base.h"\nnamespace depot { class Scale {\n#include "members.h"\n}; }\n'
    files = {"scale.cc": includer, "members.h": "public:\ngrams old() const { return gone; }\n"}
    agent = project(BASE | files | {"compile_flags.txt": "-xc++\n"}).use("clangd", warm=False)
    agent.append("members.h", "grams load() const { return old(); }\ngrams tare() const { return old(1); }\n")
    assert agent.sees() == ["members.h:4"]


def test_a_part_of_a_header_that_one_includer_switches_on_is_checked(project):
    files = {
        "scale.h": "int level(void);\n#ifdef SCALE_BODY\nint level(void) { return 0; }\n#endif\n",
        "scale.c": '#include "scale.h"\n',
        "body.c": '#define SCALE_BODY\n#include "scale.h"\n',
    }
    agent = started(project, files, units=("scale.c", "body.c"))
    agent.replace("scale.h", "return 0", "return absent")
    assert not agent.compiles()
    assert agent.sees() == ["scale.h:3"]


def test_a_brace_that_a_header_leaves_open_is_told_in_the_header(project):
    agent = started(project, {"scale.c": INCLUDER, "scale.h": ""})
    agent.write("scale.h", "static inline int level(void) {\n  return 0;\n")
    assert any(place.startswith("scale.h:") for place in agent.sees())


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("lone.h", LEANING, "no file that compiles in this build includes it"),
        ("windows.h", LEANING, "no file that compiles in this build includes it"),
        ("port.c", "#include <absent/sdk.h>\nHANDLE port;\n", "it is not in compile_commands.json"),
    ],
)
def test_a_file_that_the_build_leaves_out_is_named_once(project, path, text, cause):
    agent = started(project, {"scale.c": '#ifdef _WIN32\n#include "windows.h"\n#endif\n', path: ""})
    agent.write(path, text)
    told = agent.turn()
    assert not told.diagnostics
    assert [(item.path, cause in item.reason) for item in told.unchecked] == [(path, True)]
    agent.append(path, "int more;\n")
    assert agent.turn() is None
    assert agent.stop() is None


def test_an_error_on_guessed_flags_is_told_and_holds_no_stop(project):
    agent = started(project, {"scale.c": ""})
    agent.write("new.c", "static int idle(void) { return 0; }\nint level = LEVEL;\n")
    told = agent.turn()
    assert [(d.path, d.line, d.severity) for d in told.diagnostics] == [("new.c", 2, "warning")]
    assert "flags are guessed" in told.text
    assert agent.stop() is None


def test_only_the_files_that_include_an_edited_one_are_checked_with_it(project, monkeypatch):
    files = {
        "scale.h": "int level(void);\n",
        "scale.c": '#include "scale.h"\nint level(void) { return 0; }\n',
        "user.c": '#include "scale.h"\nint use(void) { return level(); }\n',
        "inner.h": '#include "scale.c"\n',
        "whole.c": '#include "inner.h"\nint spare;\n',
    }
    shown, show = set(), Documents.show
    monkeypatch.setattr(Documents, "show", lambda self, path, text: shown.add(path) or show(self, path, text))
    agent = project(files | {"compile_flags.txt": "-xc\n"}).use("clangd", warm=False)
    agent.append("scale.c", "int depth;\n")
    assert agent.turn() is None
    assert agent.stop() is None
    assert shown & {"user.c", "whole.c"} == {"whole.c"}


@pytest.mark.parametrize(
    ("settings", "unused"), [({}, []), ({".clangd": "Diagnostics: {UnusedIncludes: Strict}"}, ["scale.cc:1"])]
)
def test_an_include_for_a_later_headers_sake_is_unused_only_if_the_project_says_so(project, settings, unused):
    files = {"base.h": "#pragma once\n" + BASE["base.h"], "scale.h": "", "scale.cc": '#include "scale.h"\n'}
    agent = started(project, files | settings, units=("scale.cc",))
    agent.write("scale.h", LEANING)
    agent.write("scale.cc", INCLUDER)
    assert agent.compiles()
    assert (agent.turn(), agent.stop()) == (None, None)
    assert [f"{d.path}:{d.line}" for d in agent.chat.standing()] == unused
