"""The floor: a blocking connection that sends one edit, asks about that file, and does nothing else."""

import asyncio
import itertools
import json
import os
import subprocess

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.router import Router
from passive_lsp.languages import LANGUAGES
from passive_lsp.lsp.convert import to_json
from passive_lsp.lsp.handlers import Handlers
from passive_lsp.lsp.handshake import initialize_params
from passive_lsp.lsp.proofs import make_proof
from passive_lsp.lsp.session import Session


class Bare:
    """The server gets the same command, capabilities and settings as from the product."""

    def __init__(self, root, server, path):
        [self._resolved] = Router(Catalog(root, LANGUAGES, {"use": [server]})).route(path).resolved_servers
        self._handlers = Handlers(self._resolved, asyncio.Event())
        self._file, self._numbers, entry = root / path, itertools.count(1), self._resolved.server
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(entry.command, cwd=root, env=os.environ | entry.env, **pipes)
        handshake = make_proof(Session(self._resolved, asyncio.Event(), lambda *_: None)).handshake
        self._ask("initialize", to_json(initialize_params(self._resolved, handshake)))
        self._send(method="initialized", params={})
        document = self._document() | {"languageId": entry.language_of(path), "text": self._file.read_text()}
        self._send(method="textDocument/didOpen", params={"textDocument": document})
        self._problems()

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        with self._process:
            self._ask("shutdown", None)
            self._send(method="exit")

    def edit(self, text):
        self._file.write_text(text)
        change = {"textDocument": self._document(), "contentChanges": [{"text": text}]}
        self._send(method="textDocument/didChange", params=change)
        return self._problems()

    def _problems(self):
        if self._resolved.server.proof != "tsserver":
            return self._ask("textDocument/diagnostic", {"textDocument": {"uri": self._file.as_uri()}})["items"]
        commands = ([f"{kind}DiagnosticsSync", {"file": str(self._file)}] for kind in ("syntactic", "semantic"))
        requests = ({"command": "typescript.tsserverRequest", "arguments": command} for command in commands)
        return [item for request in requests for item in self._ask("workspace/executeCommand", request)["body"]]

    def _document(self):
        return {"uri": self._file.as_uri(), "version": next(self._numbers)}

    def _ask(self, method, params):
        self._send(id=(number := next(self._numbers)), method=method, **({} if params is None else {"params": params}))
        while True:
            headers = dict(line.split(b":") for line in iter(self._process.stdout.readline, b"\r\n"))
            message = json.loads(self._process.stdout.read(int(headers[b"Content-Length"])))
            if "method" in message and "id" in message:
                self._send(id=message["id"], result=self._handlers.on_request(message["method"], message.get("params")))
            elif message.get("id") == number:
                return message["result"] if "result" in message else self._ask(method, params)

    def _send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._process.stdin.flush()
