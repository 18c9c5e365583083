"""`passive-lsp doctor`: why something does, or does not, show up. Exits 1 if anything needs attention."""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import Any

from passive_lsp.catalog import unanswered
from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.install_hints import install_hint, was_never_run
from passive_lsp.catalog.resolved import ResolvedServer
from passive_lsp.catalog.router import Router
from passive_lsp.catalog.schema import SettingsError
from passive_lsp.cli import missing_servers
from passive_lsp.cli.daemon_view import DaemonView
from passive_lsp.cli.declared_checks import describe
from passive_lsp.cli.doctor_text import print_report
from passive_lsp.cli.status import status_of
from passive_lsp.cli.terminal import progress
from passive_lsp.daemon import logs
from passive_lsp.files.listing import Listing
from passive_lsp.hosts import NAMES, install
from passive_lsp.hosts.install.trial import why_it_fails
from passive_lsp.languages import LANGUAGES
from passive_lsp.system.state_dir import storage_fault


def run(options: argparse.Namespace) -> int:
    is_fixed = not options.fix or missing_servers.offer(options.root, is_agreed=options.yes)
    with progress("Looking at the project"):
        report = examine(options.root)
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        print_report(report, is_whole=options.all)
    return 1 if report["problems"] or not is_fixed else 0


def examine(root: Path) -> dict[str, Any]:
    report: dict[str, Any] = {"root": str(root), "languages": [], "needs_trust": [], "editors": [], "problems": []}
    report |= {"checks": [], "unknown_steps": [], "unread": [], "installable": []}
    is_trusted, status = False, {}
    try:
        status = status_of(root, with_environment=True)
        report["editors"] = status.get("editors", [])
        report["problems"] += [part["failure"] for part in (status, *status["servers"]) if part.get("failure")]
    except OSError as error:
        report["problems"].append(str(error))
    try:
        view = DaemonView.of(catalog := Catalog(root, LANGUAGES), status)
        with view.in_force():
            is_trusted, found = catalog.trust.is_trusted, _survey(catalog, view)
        problems = dict.fromkeys([*found["problems"], *report["problems"]])
        report |= found | {"environment": view.describe(), "problems": list(problems)}
    except SettingsError as error:
        report["problems"] = list(dict.fromkeys([str(error), *report["problems"]]))
    report["problems"] += filter(None, [storage_fault()])
    hooks = [_hooks(host, root, is_trusted=is_trusted) for host in NAMES]
    report["problems"] += [fault for entry in hooks for fault in entry["faults"]]
    return report | {"hooks": hooks, "last_failure": logs.last(root, "failure"), "log": str(logs.log_file(root))}


def _survey(catalog: Catalog, view: DaemonView) -> dict[str, Any]:
    router = Router(catalog)
    files: Counter[tuple[str, str]] = Counter()
    resolved_servers = {}
    problems = dict.fromkeys(catalog.skipped)
    paths = Listing(catalog.root, catalog.languages.places, catalog.settings.exclude).files()
    for path in paths:
        route = router.route(path)
        in_table = {check.obstacle for check in route.checks}
        problems |= dict.fromkeys(one for one in (*route.obstacles, *route.notes) if one not in in_table)
        for resolved in (one for one in route.resolved_servers if not (one.server.declared or one.server.settings_of)):
            files[resolved.server.language_of(path) or "", resolved.key] += 1
            resolved_servers[resolved.key] = resolved
        unserved = router.servers() if not route.resolved_servers and router.wants_text(path) else ()
        if language := next(filter(None, (server.language_of(path) for server in unserved)), None):
            files[language, ""] += 1
    checks = router.checks()
    problems |= dict.fromkeys(check.obstacle for check in checks if check.obstacle)
    running = [*resolved_servers.values(), *(check.resolved for check in checks if check.resolved)]
    problems |= dict.fromkeys(filter(None, map(unanswered.recorded, running)))
    entries = [*router.servers(), *(check.entry for check in checks)]
    missing = (one for one in entries if any(f"{one.command[0]} was not found" in problem for problem in problems))
    problems |= dict.fromkeys(view.only_in_terminal(missing))
    languages = [
        {"language": language, "files": number} | _served_by(resolved_servers.get(key), language, router)
        for (language, key), number in files.most_common()
    ]
    needs_trust = [request.description for request in catalog.requests() if not catalog.trust.approves(request)]
    needs_trust += router.awaiting_trust(paths)
    found = {"languages": languages, "needs_trust": needs_trust, "problems": list(problems)}
    return found | {"installable": missing_servers.installable(router, paths)} | describe(catalog, router)


def _served_by(resolved: ResolvedServer | None, language: str, router: Router) -> dict[str, Any]:
    if resolved is None:
        return {"server": None, "why": _why_none(router, language)}
    server = resolved.server
    entry: dict[str, Any] = {"server": server.name, "why": router.why(resolved), "root": str(resolved.root)}
    entry["command"] = server.command
    if (own := Path(server.command[-1]).stem) == server.adapted:
        entry["runs_through"] = own
    if was_never_run(server):
        entry["why"] += "; untested: this entry was never run against the real program"
    if environment := resolved.environment:
        entry["environment"] = {"path": str(environment.prefix), "found_by": environment.found_by}
    elif server.toolchain == "python":
        entry["why"] += "; no environment found, so third-party imports are not judged"
    return entry


def _why_none(router: Router, language: str) -> str:
    servers = [server for server in router.servers() if language in server.languages.values()]
    advice = next((f": {install_hint(server)}" for server in servers if server.fallback and server.install), "")
    return f"no server is installed, or none covers these files{advice}"


def _hooks(host: str, root: Path, *, is_trusted: bool) -> dict[str, Any]:
    files, fired = install.hook_files(host, root), logs.last(root, f"hook-{host}")
    faults, advice, passed = install.faults(host, root), install.advice(host, root), 0
    for hook in (hooks := install.installed_hooks(host, root)):
        # A project's settings can name any program, and may have come with a clone.
        if not (hook.is_own or is_trusted or hook.file == install.settings_file(host, root, user=True)):
            advice.append(f"The hooks in {hook.file} were not tried, because the folder is not trusted.")
        elif cause := why_it_fails(hook):
            faults.append(
                f"The hooks in {hook.file} do not work. {cause.rstrip('.')}. "
                f"Install passive-lsp anew, and run `{install.install_command(host, hook.file)}`."
            )
        else:
            passed += 1
    return {
        "host": host,
        "installed_in": list(map(str, files)),
        "is_shared": any(install.is_shared(host, file) for file in files),
        "last_fired": fired and fired["time"],
        "passed_trial": not faults and 0 < passed == len(hooks),
        "faults": faults,
        "advice": advice,
    }
