"""What ty says of working applications that have no type checker, and which broken callers it still finds.

Run it with the folders of applications whose tests pass, each with its `.venv`. It changes only copies of them.
"""

import ast
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from passive_lsp.blocking import Workspace

EDITS_OF_EACH_KIND = 8
WAIT = 300
DECLARE_CHECKS = ("mypy.ini", "setup.cfg", "ruff.toml", "Justfile", "Makefile")
NO_CAPS = {"max_total": 10**5, "max_per_file": 10**5, "max_chars": 10**8}


@contextmanager
def conversation_on(application, texts):
    """Yields a function that writes files, and returns the problems that stand and those that hold the stop."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve() / "app"
        left_out = shutil.ignore_patterns(".*", "*.py", "__pycache__", *DECLARE_CHECKS)
        shutil.copytree(application, root, ignore=left_out)
        for path, text in texts.items():
            (root / path).write_text(text)
        if (settings := root / "pyproject.toml").exists():
            settings.write_text(settings.read_text().replace("[tool.", "[left-out."))
        subprocess.run(["git", "init", "-q"], cwd=root, check=True)
        config = NO_CAPS | {"python": str(application / ".venv"), "trusted": [str(root)]}
        with Workspace(root, config=config) as workspace:
            chat = workspace.conversation()
            chat.before_turn(wait=WAIT)

            def write(files):
                for path, text in files.items():
                    (root / path).write_text(text)
                    chat.edited(path)
                chat.before_turn(wait=WAIT, changes_by="others")
                stop = chat.before_stop(wait=WAIT, changes_by="others")
                return chat.standing(), list(stop.diagnostics) if stop else []

            yield write


def without_hints(text):
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
    return ast.unparse(tree)


def breaking_edits(texts):
    """Edits of names that are defined once, and used in another file: each as its kind, path and new text."""
    patterns = {
        "parameter added": (r"(?m)^( *def ([a-z]\w+)\((?:self|cls)?)(?:, )?", r"\b{}\("),
        "function renamed": (r"(?m)^( *def ([a-z]\w+))", r"\b{}\("),
        "field renamed": (r"(?m)^(    ([a-z]\w+))(?=: | = [\w.]*(?:Field|Key|[Cc]olumn|relationship)\()", r"\.{}\b"),
    }
    for kind, (definition, use) in patterns.items():
        found = [(path, match) for path, text in sorted(texts.items()) for match in re.finditer(definition, text)]
        counts = Counter(match[2] for _, match in found)
        used = [
            (path, match)
            for path, match in found
            if counts[match[2]] == 1 and "test" not in path
            if any(re.search(use.format(match[2]), text) for other, text in texts.items() if other != path)
        ]
        for path, match in random.Random(0).sample(used, min(len(used), EDITS_OF_EACH_KIND)):
            added = "_renamed" if "renamed" in kind else "added, " if match[1].endswith("(") else ", added, "
            yield kind, path, texts[path][: match.start()] + match[1] + added + texts[path][match.end() :]


def measure(application):
    files = (file.relative_to(application) for file in application.rglob("*.py"))
    paths = [file.as_posix() for file in files if not any(part.startswith(".") for part in file.parts)]
    texts = {path: ast.unparse(ast.parse((application / path).read_text())) for path in paths}
    counts = Counter(files=len(texts))
    for name, earlier in {
        "written": dict.fromkeys(texts, ""),
        "hinted": {p: without_hints(t) for p, t in texts.items()},
    }.items():
        with conversation_on(application, earlier) as write:
            told, held = write(texts)
        counts.update({f"{name}: told": len(told), f"{name}: held": len(held)})
        for d in told:
            print(f"  {name} {d.path}:{d.line} {'held ' * (d in held)}{d.code}: {d.message[:160]!r}", file=sys.stderr)
    with conversation_on(application, texts) as write:
        for kind, path, text in breaking_edits(texts):
            told, held = (any(d.path != path for d in found) for found in write({path: text}))
            counts.update({kind: 1, f"{kind}: told": told, f"{kind}: held": held})
            print(f"  {kind} in {path}: told {told}, held {held}", file=sys.stderr)
            write({path: texts[path]})
    return counts


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(argument, dict(measure(Path(argument).resolve())), flush=True)
