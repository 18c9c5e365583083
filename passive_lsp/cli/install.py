"""`passive-lsp install`: adds our hooks to agent hosts' settings, and trusts the project."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from passive_lsp.catalog.schema import SettingsError
from passive_lsp.cli import extension, missing_servers
from passive_lsp.cli.parser import USAGE_ERROR, VSCODE
from passive_lsp.cli.trust import offer, trust_folder
from passive_lsp.hosts import NAMES, load
from passive_lsp.hosts.install import (
    Refused,
    advice,
    detected,
    git_exclude,
    is_shared,
    plan_install,
    plan_uninstall,
    settings_file,
    with_siblings,
)
from passive_lsp.system.paths import is_home_or_top


def run(options: argparse.Namespace) -> int:
    hosts = options.hosts or detected()
    if not hosts:
        print(f"passive-lsp: found no agent host on PATH. Name one: {', '.join(NAMES)}.", file=sys.stderr)
        return USAGE_ERROR
    agent_hosts = [host for host in dict.fromkeys(hosts) if host != VSCODE]
    return max(
        extension.install(options) if VSCODE in hosts else 0,
        _install_hooks(agent_hosts, options) if agent_hosts else 0,
    )


def _install_hooks(hosts: list[str], options: argparse.Namespace) -> int:
    refused = 0
    for host in hosts:
        try:
            _install(host, options)
        except Refused as refusal:
            print(f"{host}: {refusal}", file=sys.stderr)
            refused += 1
    if refused < len(hosts) and not options.dry_run:
        _settle_trust(options.root, is_for_every_project=options.user)
    return 1 if refused else 0


def _settle_trust(root: Path, *, is_for_every_project: bool) -> None:
    """An install for every project says nothing of the folder in which it happens to be run."""
    if is_for_every_project:
        print("In each project whose code may run, such as its build and its linters, use `passive-lsp trust` once.")
    if is_home_or_top(root):
        return
    if not is_for_every_project:
        trust_folder(root)
    try:
        offer(root)
        if not is_for_every_project:
            missing_servers.offer(root)
    except SettingsError as error:  # The hooks are in place, and `install` has not failed.
        print(f"passive-lsp: {error}", file=sys.stderr)


def _install(host: str, options: argparse.Namespace) -> None:
    file = settings_file(host, options.root, user=options.user, shared=options.shared)
    # A personal install never takes the place of the team's hooks.
    shared = options.shared or is_shared(host, file)
    changes = [plan_install(host, one, shared=shared) for one in with_siblings(host, file)]
    needed = [change for change in changes if change.is_needed] if options.shared or not shared else []
    if not needed:
        print(f"{host}: already installed in {file}")
    elif options.dry_run:
        print(f"{host}: would install in {file}", *(change.diff() for change in needed), sep="\n")
    else:
        for change in needed:
            change.apply()
        print(f"{host}: installed in {file}, for sessions that start from now on")
    if options.dry_run and needed:
        return
    if not (options.user or options.dry_run):
        for line in _settle_git(host, with_siblings(host, file), options.root, is_shared=shared):
            print(f"  {line}")
    for line in advice(host, options.root):
        print(f"  {line}")


def _settle_git(host: str, files: list[Path], root: Path, *, is_shared: bool) -> Iterator[str]:
    """A pull silently overwrites an ignored file. So one that a team may commit is hidden only if it is all ours."""
    for file in files:
        may_hide = not is_shared and (load(host).shared_file or not plan_uninstall(host, file).has_other_settings)
        (git_exclude.hide if may_hide else git_exclude.reveal)(file)
    names = " ".join(file.relative_to(root).as_posix() for file in files)
    if is_shared:
        forced = " -f" * any(map(git_exclude.is_ignored, files))
        yield f"Commit the hooks for the team: `git add{forced} {names}`."
    elif any(map(git_exclude.is_tracked, files)):
        yield "Git tracks this file, and the hooks name a path on this machine. To commit hooks, use --shared."
    elif not all(map(git_exclude.is_ignored, files)):
        yield "The hooks name a path on this machine, so keep this file out of version control, or use --user."
