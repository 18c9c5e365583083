"""A checker that is not the project's own says nothing that it cannot know, and still finds broken callers.

The small library here builds classes while the program runs, as Django and SQLAlchemy do.
"""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.agent import places

ORM = """\
class Field: ...
class Builder(type): ...
class Model(metaclass=Builder): ...
"""
MODELS = """\
from orm import Field, Model

class Shelf(Model):
    label = Field()
    owner_id = Field()
    def bins(self): ...

class Note:
    text = ""

def find(name: str) -> Note:
    return Note()

def store(shelf: Shelf): ...
"""
USER = """\
from models import Shelf, find

def show(shelf: Shelf):
    print(shelf.label)
    print(shelf.owner_id)
    print(shelf.bins())
    print(find("a").text)

def count(shelf):
    return shelf.bin_set.count()
"""


@pytest.fixture
def shop(project):
    agent = project({".gitignore": ".venv\n", "models.py": MODELS, "user.py": USER})
    agent.make_venv()
    next(agent.root.glob(".venv/**/site-packages")).joinpath("orm.py").write_text(ORM)
    return agent.start().warmed()


@pytest.mark.parametrize(
    "code",
    [
        "Shelf.objects.get()",
        "Shelf.DoesNotExist",
        "import orm\norm.outbox",
        "Shelf().label = 'a'",
        "len(Shelf().label)",
        "find(Shelf().label)",
        "class Mixin:\n    def run(self): return self.client",
        "def later(note: Note | None): return note.text",
        "note = Note()\nnote.extra = 1\nprint(note.extra)",
    ],
)
def test_what_it_cannot_know_is_not_told(shop, code):
    shop.write("new.py", f"from models import *\n{code}\n")
    assert (shop.turn(), shop.stop()) == (None, None)


@pytest.mark.parametrize("code", ["Note().txet", "find(1)", "store(Note())", "find(Shelf())", "n: int = ''"])
def test_a_mistake_in_plain_types_is_told_and_holds_no_stop(shop, code):
    shop.write("new.py", f"from models import *\n{code}\n")
    assert (shop.sees(), shop.stop()) == (["new.py:2"], None)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("user.py", "count(shelf)", "count(shelf: Shelf)"),
        ("models.py", "owner_id = Field()", "owner = Field()"),
        ("models.py", "    def bins(self): ...", "class Bin(Model):\n    shelf = dict(related_name='bins')"),
    ],
    ids=["a type hint", "a foreign key for a number", "a relation for a method"],
)
def test_a_correct_edit_draws_nothing_on_other_lines(shop, path, old, new):
    shop.replace(path, old, new)
    assert (shop.turn(), shop.stop()) == (None, None)


@pytest.mark.parametrize(
    ("old", "new", "line", "holds"),
    [
        ("label =", "title =", 4, True),
        ("def bins(", "def boxes(", 6, True),
        ("def bins(self", "def bins(self, size", 6, True),
        ("text =", "words =", 7, True),
        ("name: str", "name: int", 7, False),
        ("-> Note", "-> Note | None", 7, False),
    ],
)
def test_a_broken_caller_is_found(shop, old, new, line, holds):
    shop.replace("models.py", old, new)
    assert shop.sees() == [f"user.py:{line}"]
    assert places(shop.stop()) == [f"user.py:{line}"] * holds


@pytest.mark.parametrize(
    ("body", "holds"),
    [("pass", True), ("model_config = {'alias_generator': str.upper}", False)],
)
def test_a_derived_constructor_is_believed_unless_it_takes_other_names(project, body, holds):
    agent = project({"a.py": f"from dataclasses import dataclass\n@dataclass\nclass Row:\n    n: int\n    {body}\n"})
    agent.start().warmed().write("b.py", "from a import Row\nRow()\n")
    assert places(agent.stop()) == ["b.py:2"] * holds


@pytest.mark.parametrize(("callee", "holds"), [("Event", True), ("kind", False)])
def test_a_class_in_a_variable_may_have_another_constructor(project, callee, holds):
    agent = project({"a.py": "class Event:\n    def __init__(self): ...\n"}).start().warmed()
    agent.append("a.py", f"def post(kind: type[Event]):\n    {callee}(1)\n")
    assert agent.sees() == ["a.py:4"]
    assert places(agent.stop()) == ["a.py:4"] * holds


@pytest.mark.skipif(not shutil.which("g++"), reason="It needs GCC.")
@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("-Wall -Wextra -Werror", "auto one = [n] { return 1; }; n += one();"),
        ("-Wall -Werror", "n = n;"),
        ("-Wall -fconserve-stack", "n++;"),
        ("-Wall -Werror -Wlogical-op -fno-gnu-unique", "n++;"),
        ("-Wall", "int spare;"),
        ("-Wall -Werror", "int spare;"),
        ("-Wall -Werror -Wlogical-op -fconserve-stack", "n += nowhere;"),
        ("-Werror -Wformat", '__builtin_printf("%s", n);'),
    ],
)
@pytest.mark.parametrize("path", ["a.cpp", "a.h"])
def test_the_stop_agrees_with_gcc(project, flags, code, path):
    function = "inline int {}(int n) {{\n  // here\n  return n;\n}}\n"
    agent = project({"a.h": function.format("f"), "a.cpp": function.format("g") + '#include "a.h"\n'})
    command = ["g++", *flags.split(), "-fsyntax-only", "a.cpp"]
    entry = {"directory": str(agent.root), "file": "a.cpp", "arguments": command}
    agent.write("compile_commands.json", json.dumps([entry]))
    agent.use("clangd").warmed().replace(path, "// here", code)
    fails = subprocess.run(command, cwd=agent.root, check=False).returncode != 0
    assert fails or agent.turn() is None
    held = places(agent.stop())
    assert f"{path}:2" in held if fails else not held


@pytest.mark.parametrize("is_new", [False, True])
def test_an_import_that_a_script_makes_possible_holds_no_stop(project, is_new):
    helpers = {"tools/lib/helpers.py": "def greet(): ...\n"}
    agent = project({} if is_new else helpers).start().warmed()
    script = 'import sys\n\nsys.path.insert(0, "tools/lib")\nimport helpers\n\nhelpers.greet()\n'
    for path, text in (helpers | {"run.py": script}).items():
        agent.write(path, text)
    subprocess.run([sys.executable, "-B", "run.py"], cwd=agent.root, check=True)
    assert (agent.sees(), agent.stop()) == (["run.py:4"], None)


def test_a_module_that_moved_away_from_its_importer_holds_the_stop(project):
    agent = project({"helpers.py": "def greet(): ...\n", "run.py": "import helpers\n"}).start().warmed()
    agent.sh("mkdir -p tools/lib && mv helpers.py tools/lib")
    assert places(agent.stop()) == ["run.py:1"]
