"""`passive-lsp hook HOST`, with `--shared` in a committed hook.

Invariant: its output is one reply that the host accepts, whatever went wrong. The caller exits 0, because any other
exit code ends the agent's turn or replaces its tool's result.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from passive_lsp.hosts.folders.routing import HookRoots


def run(arguments: list[str], data: bytes) -> None:
    """Answer the payload in *data*. This raises only if the person could not be told of a failure."""
    is_shared = arguments[1:] == ["--shared"]
    root, name, has_replied = None, " ".join(arguments[:1] if is_shared else arguments), False
    try:
        import json

        from passive_lsp import hosts
        from passive_lsp.files.root import native_path
        from passive_lsp.hosts import twins
        from passive_lsp.hosts.folders.routing import HookRoots
        from passive_lsp.hosts.payloads import identify, replies, translate

        owner = hosts.load(name)
        host, payload = identify(owner, json.loads(data))
        name = host.name
        if payload is None:
            return
        payload["cwd"] = native_path(payload.get("cwd") or os.getcwd())
        if not (hook := translate(host, payload)):
            return
        event, moment = payload["hook_event_name"], hook["moment"]
        project = native_path(os.environ.get(host.project_variable, ""))
        opening = _missed_opening(hook) if moment == "before_tool" and not host.awaits_start else None
        if moment == "launch":
            from passive_lsp.files.root import project_root
            from passive_lsp.hosts.unawaited_start import launch

            root = project_root(payload["cwd"], project)
            is_quiet = launch(root, host.hook_paths(root), host.seconds_to_answer(event, root))
            opening = _missed_opening(hook | {"is_unawaited": True}) if is_quiet else None
        if is_shared:
            from passive_lsp.hosts.committed import vouch

            vouch(owner, host, opening or hook, payload)
        if twins.is_answered_by_another(" ".join(arguments), data):
            return
        if opening:
            _ask_daemons(HookRoots(opening, payload, project), host.seconds_to_answer(event, project), lambda *_: None)
        if moment == "launch" or (moment == "before_tool" and not hook["calls"]):
            return
        if host.prompts_itself and moment in ("prompt", "stop"):
            from passive_lsp.hosts import held_stops

            if moment == "prompt" and held_stops.is_own_text(hook["conversation"], str(payload.get("prompt"))):
                return

        def write(text: str, notice: str) -> None:
            nonlocal has_replied
            if text and host.prompts_itself and moment == "stop":
                held_stops.remember(hook["conversation"], text)
            lines, has_replied = [f"{json.dumps(reply)}\n" for reply in replies(host, event, text, notice)], True
            # This flushes, since the text counts as delivered only once it is in the host's pipe.
            with open(sys.stdout.fileno(), "wb", closefd=False) as output:
                output.write("".join(lines).encode())

        route = HookRoots(hook, payload, project)
        root = route.home
        if moment == "before_tool":
            _announce_tool(route, host.seconds_to_answer(event, root))
        else:
            _ask_daemons(route, host.seconds_to_answer(event, root), write)
        if opening or moment in ("open", "prompt"):
            twins.forget_old_events()
        if moment == "open":  # This moment has no other reply, and comes once in a session.
            from passive_lsp.hosts.failure_notice import tell
            from passive_lsp.system.state_dir import storage_fault

            if fault := storage_fault():  # The daemon then works from memory, so no request fails.
                tell(name, data, root, fault)
    except BaseException as error:
        try:
            if isinstance(error, Exception) and not has_replied:
                from passive_lsp.hosts.failure_notice import tell_of_failure

                tell_of_failure(name, data, root, error)
        finally:
            _log_failure(root, arguments, error)


def _missed_opening(hook: "dict[str, Any]") -> "dict[str, Any] | None":
    """The hook that opens the conversation, unless one has done so."""
    from passive_lsp.daemon.root_list import RootList

    identity = {name: hook[name] for name in ("host", "conversation", "parent", "is_unawaited") if name in hook}
    return None if RootList(hook["conversation"]).home else identity | {"moment": "open"}


def _announce_tool(route: "HookRoots", seconds: float) -> None:
    """Tell the running daemons that a tool is about to start. One that is not told merely knows less of authors."""
    import time

    from passive_lsp.daemon.client import DaemonClient

    deadline = time.monotonic() + seconds
    for root, request in route.requests().items():
        try:
            with DaemonClient(root, deadline - time.monotonic()) as client:
                client.ask(request, start=False)
        except OSError:  # The hook after the tool meets the same fault, and tells of it.
            continue


def _ask_daemons(route: "HookRoots", seconds: float, write: "Callable[[str, str], None]") -> None:
    from passive_lsp.daemon.client import DaemonClient

    requests = route.requests()
    if len(requests) > 1:
        from passive_lsp.hosts.folders.several_roots import ask_all

        ask_all(route, requests, seconds, write)
        return
    [(root, request)] = requests.items()
    with DaemonClient(root, seconds) as client:
        if answer := client.ask(request):
            write(answer["text"], answer["notice"])
            client.confirm()
    route.clear_missed(root)


def _log_failure(root: str | None, arguments: list[str], error: BaseException) -> None:
    try:
        import logging
        from pathlib import Path

        from passive_lsp.daemon import logs
        from passive_lsp.files.root import project_root

        folder = Path(root or project_root("."))
        cause = f"The hook for {' '.join(arguments) or 'no host'} failed: {type(error).__name__}: {error}"
        logs.record(folder, "failure", cause=cause)
        logs.log_to_file(folder)
        logging.getLogger().addHandler(logging.NullHandler())
        logging.getLogger("passive_lsp").error(cause)
    except BaseException:  # Logging failed too, and the hook must still exit 0.
        pass
