"""Coverage-guided fuzzing of the four places where foreign data enters: `make fuzz`.

Usage: python -m tests.stress.fuzz [--seconds N] [--keep FOLDER] [TARGET...]

An input is lines of JSON. Most mutations change one value in them, so that they get past the parser; the rest
change bytes. All runs in process: no server and no daemon is started.
"""

import argparse
import asyncio
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

HANG_SECONDS = 25
SPAN = {"start": {"line": 1, "character": 3}, "end": {"line": 2, "character": 1}}
FINDING = {"range": SPAN, "severity": 1, "source": "s", "code": 7, "message": "wrong\nhere"}
PUBLISH = {"uri": "file:///project/a.x", "version": 1, "diagnostics": [FINDING, {"message": {"value": "é"}}]}
ENTRY = {
    "command": "${CLAUDE_PLUGIN_ROOT}/bin/x",
    "args": ["${user_config.level:-${NOTHING:-a}}"],
    "extensionToLanguage": {".x": "x"},
    "env": {"A": "b"},
    "settings": {"a": {"b": [1]}},
    "rootUri": "file:///project",
    "startupTimeout": 100,
    "maxRestarts": 1,
    "transport": "stdio",
}
EDIT = {"tool_name": "Edit", "tool_input": {"file_path": "a.py"}}
PATCH = {"tool_name": "apply_patch", "tool_input": {"command": "*** Update File: a.py\n*** Move to: b.py"}}
SESSION = {"session_id": "s", "cwd": "/project"}


def registration(method, options):
    entry = {"id": "r", "method": method, "registerOptions": options}
    return {"id": 2, "method": "client/registerCapability", "params": {"registrations": [entry]}}


WATCHERS = [{"globPattern": "**/*.{x,y}", "kind": 7}, {"globPattern": {"baseUri": "file:///project", "pattern": "*"}}]
SELECTOR = [{"language": "x", "scheme": "file", "pattern": "**/*.x"}]
SEEDS = {
    "protocol": [
        [{"method": "textDocument/publishDiagnostics", "params": PUBLISH}, {"id": 1, "result": {"items": []}}],
        [{"method": "$/progress", "params": {"token": 1, "value": {"kind": kind}}} for kind in ("begin", "end")],
        [{"id": 1, "error": {"code": -32802, "message": "busy"}}, {"id": None, "error": {"code": -32700}}],
        [{"id": "a", "method": "workspace/configuration", "params": {"items": [{"section": "a.b"}]}}],
        [registration("workspace/didChangeWatchedFiles", {"watchers": WATCHERS})],
        [
            registration("textDocument/diagnostic", {"identifier": "i", "documentSelector": SELECTOR}),
            {"id": 3, "method": "client/unregisterCapability", "params": {"unregisterations": [{"id": "r"}]}},
        ],
        [{"method": "window/logMessage", "params": {"message": "broken"}}],
        [{"method": "experimental/serverStatus", "params": {"health": "error", "message": "m"}}],
    ],
    "diagnostics": [[PUBLISH, "first\né🙂 second\r\nthird"]],
    "plugins": [
        [{"x": ENTRY}, {"name": "p", "lspServers": ["./.lsp.json", {"y": ENTRY}], "userConfig": {"level": {}}}],
        [
            {},
            {},
            {"name": "m", "plugins": [{"name": "p", "source": "./", "strict": False, "lspServers": {"x": ENTRY}}]},
        ],
    ],
    "payloads": [
        [SESSION | {"hook_event_name": "PostToolBatch", "tool_calls": [EDIT, PATCH], "agent_id": "a"}],
        [SESSION | {"hook_event_name": "AfterTool", "tool_response": {"error": "e"}} | EDIT],
        [SESSION | {"hook_event_name": "SessionStart", "source": "compact"}],
        [SESSION | {"hook_event_name": "Stop", "stop_hook_active": True}],
    ],
}
ODD_VALUES = [
    *(None, True, 0, -1, 2**31, 10**400, 1.5, float("inf"), float("nan"), [], {}, [[]], [None], {"": None}),
    *(
        "",
        " ",
        "\0",
        "\ud800",
        "\x1b[2J",
        "\u2028",
        "x" * 300,
        "~x",
        "..",
        "/",
        "${",
        "[",
        "{1..99999999}",
        "{a,b}" * 30,
    ),
    *("*a" * 30 + "b", "file:", "file://[", "file:///project/%00", "file:///project", "file:///c%3A/a"),
]
SCRAPS = [
    b"Content-Length: ",
    b"9" * 9,
    b"\r\n\r\n",
    b"\n",
    b"[" * 1100,
    *(bytes([byte]) for byte in b'{}[]()*?!|,.:$%\\"'),
]


def values_in(value):
    yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from values_in(item)


def garbled(data, chance):
    start, other = chance.randint(0, len(data)), chance.randint(0, len(data))
    insert = chance.choice(
        (b"", chance.randbytes(1), chance.choice(SCRAPS), data[other : other + chance.randint(1, 200)])
    )
    return data[:start] + insert + data[start + chance.choice((0, 0, 1, 8)) :]


def mutator(target):
    known = list(values_in(SEEDS[target]))
    keys = sorted({key for value in known if isinstance(value, dict) for key in value})

    def changed(value, chance):
        if isinstance(value, dict | list) and value and chance.random() < 0.85:
            place = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
            if chance.random() < 0.07:
                del value[place]
            else:
                value[place] = changed(value[place], chance)
            return value
        other = chance.choice(chance.choice((ODD_VALUES, known)))
        if chance.random() < 0.4:
            return other
        if isinstance(value, str):
            cut = chance.randint(0, len(value))
            if isinstance(other, str):
                return value[:cut] + other + value[cut:]
            return garbled(value.encode(errors="replace"), chance).decode(errors="replace")
        if isinstance(value, dict):
            return value | {chance.choice(keys): other}
        return [*value, other] if isinstance(value, list) else other

    def mutate(data, max_size, seed):
        chance, lines = random.Random(seed), data.split(b"\n")
        at = chance.randrange(len(lines))
        if chance.random() < 0.85:
            with suppress(ValueError, RecursionError):
                lines[at] = json.dumps(changed(json.loads(lines[at]), chance)).encode()
                return b"\n".join(lines)[:max_size]
        return garbled(data, chance)[:max_size]

    return mutate


def parsed(data):
    """None where it is no JSON, which the code under test never gets to see."""
    with suppress(ValueError, RecursionError):
        return [json.loads(line) for line in data.split(b"\n")]


class NoProcess:
    """Stands in for a server's transport and its input. All that we write must be one frame of strict JSON."""

    def write(self, data):
        json.loads(data.partition(b"\r\n\r\n")[2], parse_constant=lambda name: 1 / 0)

    def get_pipe_transport(self, number):
        return self

    def get_write_buffer_size(self):
        return 0

    def __getattr__(self, name):
        return lambda *arguments: None


def protocol(folder):
    from passive_lsp.catalog.resolved import ResolvedServer
    from passive_lsp.catalog.server import ServerConfig
    from passive_lsp.files.scan_result import FileEvent
    from passive_lsp.lsp import connection
    from passive_lsp.lsp.connection import ResponseError, encode
    from passive_lsp.lsp.session import Session
    from passive_lsp.source import ServerGone

    server = ServerConfig(
        name="x", command=("x",), languages={".x": "x"}, settings={"a": {"b": 1}}, not_working="broken"
    )
    resolved = ResolvedServer(server=server, workspace=Path("/project"), root=Path("/project"), chosen=True)

    async def hear(data):
        session = Session(resolved, asyncio.Event(), lambda direction, body: None)
        session.connection.connection_made(NoProcess())
        question = asyncio.create_task(session.connection.request("question"))
        await asyncio.sleep(0)
        stream = b"".join(map(encode, data.split(b"\n"))) + b"Content-Length: " + data
        for piece in (stream[: len(data)], stream[len(data) :]):
            session.connection.pipe_data_received(1, piece)
        for watchers in session.handlers.watchers.values():
            for watcher in watchers:
                watcher.wants(resolved.root / f"{'a' * 40}.x", FileEvent.CHANGED)
        session.documents.show("a.x", "text")
        question.cancel()
        with suppress(asyncio.CancelledError, ResponseError, ServerGone):
            await question

    def target(data):
        with patch.object(connection, "end_tree"):  # There is no process to end.
            asyncio.run(hear(data))

    return target


def diagnostics(folder):
    from passive_lsp.core.builder import AttachmentBuilder
    from passive_lsp.core.registry import Registry
    from passive_lsp.lsp.convert import from_lsp

    def convert(data):
        params, text, *_ = [*(parsed(data) or [None]), ""]
        encoding = ("utf-8", "utf-16", "utf-32")[len(data) % 3]
        try:
            found = from_lsp(params, "/project", encoding=encoding, text=text if isinstance(text, str) else None)
        except ValueError as refusal:
            assert str(refusal).startswith("Expected the params"), refusal
            return
        assert all((1, 1) <= (d.line, d.column) <= (d.end_line, d.end_column) for d in found)
        registry = Registry()
        builder = AttachmentBuilder(registry, severity="hint")
        registry.publish("x", found.path, found)
        if attachment := builder.drain():
            attachment.text.encode()
            assert len(attachment.text) <= 6000
            assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u2028\u2029]", attachment.text)

    return convert


def plugins(folder):
    from passive_lsp.catalog.plugins import load_plugins

    (folder / ".claude-plugin").mkdir()
    files = [folder / name for name in (".lsp.json", ".claude-plugin/plugin.json", ".claude-plugin/marketplace.json")]

    def load(data):
        for file in files:
            file.unlink(missing_ok=True)
        for file, content in zip(files, data.split(b"\n"), strict=False):
            file.write_bytes(content)
        loaded = load_plugins([folder], folder)
        assert loaded.servers or loaded.skipped
        for skipped in loaded.skipped:
            str(skipped).encode()
        for server in loaded.servers:
            for text in (*server.command, *server.env, *server.env.values(), server.workspace_folder):
                assert b"\0" not in os.fsencode(text)

    return load


def payloads(folder):
    from passive_lsp import hosts
    from passive_lsp.hosts.payloads import replies, translate

    def read(data):
        [payload, *_] = parsed(data) or [None]
        # Without these the hook can only note a failure. With them, nothing else may cost the turn its news.
        needed = ("hook_event_name", "session_id", "cwd")
        if not (isinstance(payload, dict) and all(isinstance(payload.get(key), str) for key in needed)):
            return
        for host in map(hosts.load, hosts.NAMES) if "\0" not in payload["cwd"] else ():
            if hook := translate(host, payload):
                json.dumps([hook, replies(host, payload["hook_event_name"], "text")])
                assert not any("\0" in path for path in hook.get("edited", ()))

    return read


TARGETS = {target.__name__: target for target in (protocol, diagnostics, plugins, payloads)}


def fuzz(name, seconds, folder):
    import atheris

    corpus = folder / name
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(SEEDS[name]):
        (corpus / f"seed{number}").write_text("\n".join(map(json.dumps, seed)))
    with atheris.instrument_imports(include=["passive_lsp"]):
        target = TARGETS[name](Path(tempfile.mkdtemp(dir=folder)))
    limits = [f"-max_total_time={seconds}", f"-timeout={HANG_SECONDS}", "-rss_limit_mb=1024", "-max_len=4096"]
    arguments = [name, str(corpus), f"-artifact_prefix={corpus}-", "-len_control=0", "-print_final_stats=1", *limits]
    atheris.Setup(arguments, target, custom_mutator=mutator(name))
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(TARGETS))
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--keep", type=Path, help="the folder for corpora, logs and finds (default: a new one)")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    folder = options.keep or Path(tempfile.mkdtemp(prefix="passive-lsp-fuzz-"))
    folder.mkdir(parents=True, exist_ok=True)
    if options.worker:
        return fuzz(options.targets[0], options.seconds, folder)
    runs = {}
    for name in options.targets:
        command = [sys.executable, "-m", __spec__.name, name, "--worker", f"--seconds={options.seconds}"]
        with (folder / f"{name}.log").open("w") as log:
            runs[name] = subprocess.Popen([*command, f"--keep={folder}"], stdout=log, stderr=log)
    for name, run in runs.items():
        outcome = f"FOUND A FAULT, see {folder / name}.log" if run.wait() else "no find"
        log = (folder / f"{name}.log").read_text(errors="replace")
        executions, edges = ["?", *re.findall(r"executed_units: (\d+)", log)], ["?", *re.findall(r"cov: (\d+)", log)]
        print(f"{name}: {executions[-1]} executions, {edges[-1]} edges, {outcome}", flush=True)
    return any(run.returncode for run in runs.values())


if __name__ == "__main__":
    sys.exit(main())
