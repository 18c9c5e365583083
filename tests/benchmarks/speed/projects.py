"""Two real projects of over 150,000 lines, each with an added file that nothing imports."""

import json
from collections.abc import Callable
from contextlib import contextmanager

from attrs import frozen

from tests.benchmarks.common import downloads
from tests.support.agent import Agent
from tests.support.harness import temporary_home


@frozen(kw_only=True)
class Project:
    download: Callable
    sources: str
    config: dict[str, str]
    leaf: str
    leaf_template: str
    hub: str
    widen: tuple[str, str]

    def leaf_text(self, number, *, broken):
        return self.leaf_template.replace("ARGUMENT", f"missing{number}" if broken else f'"text{number}"')


DJANGO = Project(
    download=lambda: downloads.wheel("django==5.1.4"),
    sources="django/**/*.py",
    config={"pyproject.toml": '[project]\nname = "django"\nversion = "0"\nrequires-python = ">=3.11"\n'},
    leaf="django/lone_script.py",
    leaf_template="from django.utils.text import slugify\n\n\ndef main() -> str:\n    return str(slugify(ARGUMENT))\n",
    hub="django/utils/module_loading.py",
    widen=("def import_string(dotted_path", "def import_string(dotted_path, extra"),
)
_OPTIONS = {"strict": True, "noEmit": True, "skipLibCheck": True, "target": "es2022", "types": []}
_OPTIONS |= {"module": "esnext", "moduleResolution": "bundler", "exactOptionalPropertyTypes": True}
EFFECT = Project(
    download=lambda: downloads.npm("effect@3.9.2"),
    sources="src/**/*.ts",
    config={"package.json": "{}", "tsconfig.json": json.dumps({"compilerOptions": _OPTIONS, "include": ["src"]})},
    leaf="src/loneScript.ts",
    leaf_template='import { capitalize } from "./String.js"\n\nexport const main = () => capitalize(ARGUMENT)\n',
    hub="src/Predicate.ts",
    widen=("): self is { [K in P]: unknown }\n} = dual(", ", extra: 1): self is { [K in P]: unknown }\n} = dual("),
)
BY_SERVER = {"ty": DJANGO, "pyright": DJANGO, "tsc": EFFECT, "typescript-language-server": EFFECT}


@contextmanager
def copies(server, number):
    """Agents that have not started, each in a repository of its own, so that none sees another's edits."""
    project = BY_SERVER[server]
    source = project.download()
    files = {file.relative_to(source): file.read_bytes() for file in source.glob(project.sources)}
    files |= project.config | {project.leaf: project.leaf_text("", broken=False)}
    with temporary_home() as folder:
        agents = [Agent(folder / f"copy{serial}", files) for serial in range(number)]
        try:
            for agent in agents:
                agent.make_venv() if project is DJANGO else agent.install_typescript(server)
            yield agents
        finally:
            for agent in agents:
                agent.close()
