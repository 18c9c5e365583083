"""The two ways in which the fault run takes turns. Each turn gives a text, and whether its receipt is sure."""

import asyncio
import json
from contextlib import suppress

import psutil

from passive_lsp import Workspace
from passive_lsp.daemon.client import DaemonClient, DaemonError
from passive_lsp.daemon.stop import stop
from tests.support.agent import PATIENCE
from tests.support.harness import daemon_status, hook, hook_request, write_user_settings


class Library:
    faults = ("cancel",)

    def __init__(self, root, wait, entry):
        self._workspace = Workspace(root, config={"wait": wait, "max_tries": 0, "servers": {"scripted": entry}})
        self._older_children = set(psutil.Process().children(recursive=True))
        self.processes = []

    async def open(self):
        await self._workspace.__aenter__()
        self._chat = await self._workspace.conversation()

    def hint(self, path):
        self._chat.edited(path)

    async def turn(self, fault, delay):
        """None if the turn was cancelled."""
        turn = asyncio.create_task(self._chat.before_turn())
        if fault == "cancel":
            asyncio.get_running_loop().call_later(delay, turn.cancel)
        await asyncio.wait([turn])
        if turn.cancelled():
            return None
        return turn.result().text if turn.result() else "", True

    async def close(self):
        self.processes += set(psutil.Process().children(recursive=True)) - self._older_children
        await self._workspace.__aexit__()


class Daemon:
    faults = ("cancel", "kill the daemon")

    def __init__(self, root, wait, entry):
        self._root, self._edited = root, []
        self.processes = []
        fields = "".join(f"{name} = {json.dumps(value)}\n" for name, value in entry.items() if name != "languages")
        write_user_settings(f'wait = {wait}\nmax_tries = 0\n[servers.scripted]\nlanguages = {{ ".x" = "x" }}\n{fields}')

    async def open(self):
        hook(self._root, "begin")

    def hint(self, path):
        self._edited.append(path)

    async def turn(self, fault, delay):
        """None if the host gave the hook up before it passed the text on."""
        daemon = self._daemon() if fault == "kill the daemon" else None
        turn = asyncio.create_task(asyncio.to_thread(self._exchange, gives_up=fault == "cancel"))
        if daemon:
            await asyncio.sleep(delay)
            daemon.kill()
        return await turn

    async def close(self):
        try:
            self._daemon()
        finally:
            stop(self._root)

    def _daemon(self):
        daemon = psutil.Process(daemon_status(self._root)["pid"])
        self.processes += [daemon, *daemon.children(recursive=True)]
        return daemon

    def _exchange(self, *, gives_up):
        edited, self._edited = self._edited, []
        with DaemonClient(str(self._root), PATIENCE) as client:
            text = client.ask(hook_request(self._root, "tools", edited)).get("text", "")
            if gives_up:
                return None
            with suppress(DaemonError):  # The daemon was killed before it had stored the delivery.
                if text:
                    client.confirm()
                return text, True
        return text, False
