import os
import re
import subprocess
import sys
from pathlib import Path

from passive_lsp.daemon.stop import stop
from tests.support.platforms import not_on_windows

TOP = Path(__file__).parents[2]
EXAMPLE = re.compile(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)


@not_on_windows("the page's examples are for a POSIX shell and git")
def test_the_examples_print_what_the_page_shows(project, monkeypatch):
    demo = TOP / "fixtures/demo"
    agent = project({file.relative_to(demo): file.read_text() for file in (*demo.glob("*.toml"), *demo.rglob("*.py"))})
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    examples = EXAMPLE.findall((TOP / "docs/tools.md").read_text())
    assert len(examples) > 10
    try:
        for command, shown in examples:
            done = subprocess.run(command, shell=True, cwd=agent.root, capture_output=True, text=True)
            assert done.stdout.split() == shown.split(), command
    finally:
        stop(agent.root)
