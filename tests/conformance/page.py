"""Makes docs/benchmarks/conformance.md from the results."""

from passive_lsp.catalog.table import built_in
from tests.conformance.cases import CASES, entry_of
from tests.conformance.checks import CHECKS, PASSED

_INTRODUCTION = """\
# Conformance

`make conformance` installs the servers, plays these edits to each through the public interface, and writes this page.
`make conformance ONLY="deno tombi"` runs some, and keeps the others' results. The projects have one to seven files and
ran on Linux x86-64, so a pass says that an entry works, not how it does on a large project.

| Check | Passes when |
| --- | --- |
| break | a mistake added to a file is in the next turn, as new |
| fix | taking it out is counted as a fix, and nothing stands |
| clean edit | a harmless edit gives no attachment |
| old error | a mistake from before the conversation is not listed when its line moves |
| broken caller | a new parameter or name is reported in another module that nobody opened; a dash means not tried |
| cold start | a mistake made before the server is up is in the first turn, as new or possibly old |

A turn that leaves a file unchecked fails its check. A name that ends in `@1y` or `@2y` is a release about that many
years old, as a project may have locked.
"""


def page(results):
    table = built_in()
    tested = {name: results[name] for name in sorted(table) if name in results}
    passing = [result for result in tested.values() if set(result["checks"].values()) == {PASSED}]
    languages = {result["language"] for result in passing}
    releases = {name: results[name] for name in sorted(results) if entry_of(name) in table}
    lines = [
        _INTRODUCTION,
        "## Results\n",
        f"Of {len(table)} entries, {len(tested)} were run. {len(passing)} pass every check tried, "
        f"in {len(languages)} languages.\n",
        *_heading("Server", "Language", "Version", *CHECKS),
    ]
    failures = []
    for name, result in releases.items():
        checks = result["checks"]
        marks = [{PASSED: PASSED, None: "-"}.get(checks.get(check), "**FAIL**") for check in CHECKS]
        lines.append(_row(name, result["language"], result["version"], *marks))
        failures += [_row(name, check, told) for check, told in checks.items() if told != PASSED]
    if failures:
        lines += ["\n## Failures\n", *_heading("Server", "Check", "What the model was told"), *failures]
    lines += ["\n## Untested\n", "These entries were not run.\n", *_heading("Server", "Languages", "State")]
    for name in sorted(table.keys() - tested.keys()):
        state = "**did not install**" if name in CASES else "untested"
        lines.append(_row(name, ", ".join(dict.fromkeys(table[name].languages.values())), state))
    return "\n".join(lines) + "\n"


def _heading(*titles):
    return [_row(*titles), _row(*["---"] * len(titles))]


def _row(*cells):
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|")[:200] for cell in cells) + " |"
