"""The compiler's runs that `ng build` stands for. Only Angular's own compiler checks templates."""

from collections.abc import Iterator

from passive_lsp.discovery.project import Project, string, table
from passive_lsp.discovery.step import Step


def read_ng(step: Step, project: Project) -> Iterator[Step]:
    if step.words[1:2] not in (("build",), ("b",)):
        return
    projects = table(project.document(step.folder / "angular.json").get("projects"))
    named = [name for name in step.words[2:3] if name in projects] or projects
    targets = (table(table(projects[name]).get("architect") or table(projects[name]).get("targets")) for name in named)
    files = [string(table(table(one.get("build")).get("options")).get("tsConfig")) for one in targets]
    for file in dict.fromkeys(filter(None, files)) or ["tsconfig.json"]:
        yield step.running(["ngc", "-p", file])
