"""`passive-lsp hook HOST`.

Invariant: its output is one reply that the host accepts, whatever went wrong. The caller exits 0, because any other
exit code ends the agent's turn or replaces its tool's result.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from passive_lsp.hosts.folders.routing import HookRoots


def run(arguments: list[str], data: bytes) -> None:
    """Answer the payload in *data*. This raises only if the person could not be told of a failure."""
    root, host, has_replied = None, " ".join(arguments), False
    try:
        import json

        from passive_lsp.files.root import native_path
        from passive_lsp.hosts.payloads import (
            MOMENTS,
            encode_reply,
            identify,
            seconds_to_answer,
            translate,
        )

        if host not in MOMENTS:
            raise ValueError(f"`hook` takes one of {', '.join(MOMENTS)}, not {host!r}")
        host, payload = identify(host, json.loads(data))
        payload["cwd"] = native_path(payload.get("cwd") or os.getcwd())
        if not (hook := translate(host, payload)):
            return
        event = payload["hook_event_name"]

        def write(text: str, notice: str) -> None:
            nonlocal has_replied
            reply, has_replied = encode_reply(host, event, text, notice), True
            # This flushes, since the text counts as delivered only once it is in the host's pipe.
            with open(sys.stdout.fileno(), "wb", closefd=False) as output:
                output.write(reply)

        from passive_lsp.hosts.folders.routing import HookRoots

        # The payload's `cwd` follows the agent's `cd`, and this variable does not. Gemini CLI sets it too.
        route = HookRoots(hook, payload, native_path(os.environ.get("CLAUDE_PROJECT_DIR", "")))
        root = route.home
        _ask_daemons(route, seconds_to_answer(host, event), write)
        if hook["moment"] == "open":  # This moment has no other reply, and comes once in a session.
            from passive_lsp.hosts.failure_notice import tell
            from passive_lsp.system.state_dir import storage_fault

            if fault := storage_fault():  # The daemon then works from memory, so no request fails.
                tell(host, data, root, fault)
    except BaseException as error:
        try:
            if isinstance(error, Exception) and not has_replied:
                from passive_lsp.hosts.failure_notice import tell_of_failure

                tell_of_failure(host, data, root, error)
        finally:
            _log_failure(root, arguments, error)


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
    route.note_heard(root)


def _log_failure(root: str | None, arguments: list[str], error: BaseException) -> None:
    try:
        import logging
        from pathlib import Path

        from passive_lsp.daemon import logs
        from passive_lsp.files.root import project_root

        folder = Path(root or project_root("."))
        cause = f"The hook for {' '.join(arguments) or 'no host'} failed: {type(error).__name__}: {error}"
        logs.note(folder, "failure", cause=cause)
        logs.log_to_file(folder)
        logging.getLogger().addHandler(logging.NullHandler())
        logging.getLogger("passive_lsp").error(cause)
    except BaseException:  # Logging failed too, and the hook must still exit 0.
        pass
