"""A window of real VS Code: code-server, a headless browser that shows it, and an extension that acts in it."""

import json
import re
import socket
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener
from zipfile import ZipFile

import psutil
from websockets.sync.client import connect

from tests.support.agent import PATIENCE, eventually

SETTINGS = {
    "files.autoSave": "off",
    "git.enabled": False,
    "chat.disableAIFeatures": True,
    "editor.autoClosingBrackets": "never",
    "editor.quickSuggestions": {"other": "off"},
    "json.schemaDownload.enable": False,
    "security.workspace.trust.startupPrompt": "never",
    "typescript.disableAutomaticTypeAcquisition": True,
    "workbench.startupEditor": "none",
}


class Window:
    def __init__(self, root, stream, profile):
        self.root = root
        self._stream = stream
        self._profile = profile

    def run(self, script, **values):
        """Run the body of an async function in the extension host. `driver/driver.js` names what it can use."""
        print(json.dumps({"script": script, "values": values}), file=self._stream, flush=True)
        answer = json.loads(self._stream.readline())
        assert "error" not in answer, answer["error"]
        return answer.get("result")

    def command(self, name, *arguments):
        self.run("await run(name, ...rest)", name=name, rest=arguments)

    def open(self, path):
        script = "await vscode.window.showTextDocument(vscode.Uri.file(path), {preview: false})"
        self.run(script, path=str(self.root / path))

    def select(self, *ends):
        self.run("vscode.window.activeTextEditor.selection = new vscode.Selection(...ends)", ends=ends)

    def type(self, text):
        self.command("type", {"text": text})

    def save(self):
        self.command("workbench.action.files.save")

    def text(self):
        return self.run("return vscode.window.activeTextEditor.document.getText()")

    def report(self, path, *messages):
        """Have another extension find an error on the first line for each message."""
        script = """
            const found = messages.map((text) => new vscode.Diagnostic(new vscode.Range(0, 0, 0, 1), text))
            findings.set(vscode.Uri.file(path), found)"""
        self.run(script, path=str(self.root / path), messages=messages)

    def errors(self, path):
        return self.run(
            "return vscode.languages.getDiagnostics(vscode.Uri.file(path)).length", path=str(self.root / path)
        )

    def trust(self):
        """Press Ctrl+Enter in the Workspace Trust editor, since no command grants trust."""
        self.command("workbench.trust.manage")
        port = (self._profile / "DevToolsActivePort").read_text().split()[0]
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/json") as answer:
            [page] = [target for target in json.load(answer) if target["type"] == "page"]
        press = {"type": "rawKeyDown", "key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13, "modifiers": 2}
        with connect(page["webSocketDebuggerUrl"], proxy=None) as browser:
            browser.send(json.dumps({"id": 1, "method": "Input.dispatchKeyEvent", "params": press}))
            browser.recv()

    def close_all(self):
        self.run("""
            findings.clear()
            while (vscode.window.tabGroups.all.some((group) => group.tabs.length)) {
                await run("workbench.action.revertAndCloseActiveEditor")
            }""")

    def receivers(self):
        """The processes that the extension has started."""
        found = []
        for child in psutil.Process(self.run("return process.pid")).children():
            with suppress(psutil.NoSuchProcess):
                found += [child] if "--name=code-server" in child.cmdline() else []
        return found


@contextmanager
def open_window(sandbox, root, *, trusted=True, workspace=None, settings=()):
    """Show the folder *root*, or the `.code-workspace` file *workspace*."""
    data = sandbox.home / ".local/share/code-server"
    (data / "User").mkdir(parents=True, exist_ok=True)
    (data / "User/settings.json").write_text(json.dumps(SETTINGS | dict(settings)))
    _install_driver(sandbox)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(3 * PATIENCE)
        sandbox.start(
            *("code-server", "--auth", "none", "--bind-addr", "127.0.0.1:0"),
            *("--disable-telemetry", "--disable-update-check", "--disable-proxy"),
            *["--disable-workspace-trust"] * trusted,
            DRIVER_PORT=str(listener.getsockname()[1]),
        )
        log = sandbox.home / "code-server.log"
        address = eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+/", log.read_text()), PATIENCE)[0]
        sandbox.start(
            *("chromium-headless-shell", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"),
            *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
            "--remote-debugging-port=0",  # Without it, the browser ends once the page has loaded.
            f"--user-data-dir={sandbox.home / 'browser'}",
            f"{address}?{urlencode({'workspace': workspace} if workspace else {'folder': root})}",
        )
        connection, _ = listener.accept()
    connection.settimeout(PATIENCE)
    with connection, connection.makefile("rw", encoding="utf-8") as stream:
        yield Window(root, stream, sandbox.home / "browser")


def _install_driver(sandbox):
    file = sandbox.home / "driver.vsix"
    with ZipFile(file, "w") as archive:
        for source in Path(__file__).with_name("driver").iterdir():
            archive.write(source, f"extension/{source.name}")
    sandbox.run("code-server", "--install-extension", file)
