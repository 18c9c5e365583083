"""Runs each real host with a home of its own, a clean environment, a dummy key and the scripted model."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.integrations.hosts.models import Call
from tests.support.agent import PATIENCE, SERVERS, eventually

CLI = Path(sys.executable).with_name("passive-lsp")


class Driver:
    name: str
    arguments: tuple[str, ...]
    node = "node"

    def __init__(self, root, folder, model):
        self.root, self.model = root, model
        self.home = folder / "home"
        self.log = folder / "host.log"
        self.program = SERVERS / self.name / "node_modules/.bin" / self.name
        assert self.program.exists(), f"{self.name} is not installed. Run `make servers`."
        # Not our virtual environment: the hook must do without.
        search = [str(Path(shutil.which(program)).parent) for program in (self.node, "git")] + ["/usr/bin", "/bin"]
        self.environment = {"HOME": str(self.home), "TMPDIR": str(folder / "tmp"), "PATH": os.pathsep.join(search)}
        for name in ("home", "tmp"):
            (folder / name).mkdir()
        self.environment |= self.configure()

    def write_setting(self, path, text):
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).write_text(text)

    def close(self):
        self.cli("stop")

    def distrust_the_project(self):
        """Only some hosts run at all in a folder that the user has not trusted."""

    def cli(self, *arguments):
        done = subprocess.run(
            [CLI, *arguments], cwd=self.root, env=self.environment, capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def play(self, *script):
        """Give the host one prompt, and return the requests that the model got."""
        self.model.script.extend(script)
        self.prompt()
        assert len(self.model.requests) == len(script), self.log.read_text()
        return list(self.model.requests)

    def prompt(self):
        with self.running(*self.arguments) as host:
            assert host.wait(2 * PATIENCE) == 0, self.log.read_text()

    @contextmanager
    def running(self, *arguments):
        with self.log.open("a") as log:
            host = subprocess.Popen(
                [self.program, *arguments],
                cwd=self.root,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            yield host
        finally:
            if host.poll() is None:
                os.killpg(host.pid, signal.SIGKILL)
                host.wait()


class Claude(Driver):
    name = "claude"
    arguments = ("-p", "go", "--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read,Edit")

    def configure(self):
        switches = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")
        return dict.fromkeys((*switches, "DISABLE_ERROR_REPORTING"), "1") | {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CONFIG_DIR": str(self.home / ".claude"),
        }

    def shell(self, command):
        return Call("Bash", {"command": command})

    def read(self, path):
        return Call("Read", {"file_path": str(self.root / path)})

    def edit(self, path, old_line, new_line):
        return Call("Edit", {"file_path": str(self.root / path), "old_string": old_line, "new_string": new_line})


class Codex(Driver):
    name = "codex"
    # The flag stands in for the user's approval of the hooks, which needs a terminal.
    arguments = ("exec", "-s", "workspace-write", "--dangerously-bypass-hook-trust", "go")

    def configure(self):
        self.write_setting(
            ".codex/config.toml",
            f"""
            model = "gpt-5.5"
            model_provider = "mock"
            check_for_update_on_startup = false
            sandbox_workspace_write.exclude_slash_tmp = true  # It shares /tmp with other tests.
            analytics.enabled = false
            feedback.enabled = false
            features = {{ apps = false, plugins = false, remote_plugin = false }}
            projects.{json.dumps(str(self.root))}.trust_level = "trusted"
            [model_providers.mock]
            name = "mock"
            base_url = "{self.model.url}/v1"
            env_key = "MOCK_API_KEY"
            wire_api = "responses"
            """,
        )
        return {"MOCK_API_KEY": "dummy"}

    def shell(self, command):
        return Call("exec_command", {"cmd": command})

    def read(self, path):
        return self.shell(f"cat {path}")

    def edit(self, path, old_line, new_line):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old_line}\n+{new_line}\n*** End Patch\n"
        return Call("apply_patch", patch)


class Gemini(Driver):
    name = "gemini"
    arguments = ("-m", "gemini-2.5-pro", "--approval-mode", "yolo", "-p", "go")

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.write_setting(".gemini/settings.json", json.dumps(settings))
        return {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def read(self, path):
        return Call("read_file", {"file_path": path})

    def edit(self, path, old_line, new_line):
        change = {"old_string": old_line, "new_string": new_line, "instruction": "Change the line."}
        return Call("replace", {"file_path": path, **change})


class Opencode(Driver):
    name = "opencode"
    arguments = ("run", "go")
    context_tokens = 100_000

    def configure(self):
        provider = {
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"},
            "models": {"mock": {"limit": {"context": self.context_tokens, "output": 1000}}},
        }
        settings = {"model": "anthropic/mock", "provider": {"anthropic": provider}}
        self.write_setting(".config/opencode/opencode.json", json.dumps(settings))
        features = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        return {f"OPENCODE_DISABLE_{feature}": "1" for feature in features} | {"npm_config_offline": "true"}

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def read(self, path):
        return Call("read", {"filePath": str(self.root / path)})

    def edit(self, path, old_line, new_line):
        return Call("edit", {"filePath": str(self.root / path), "oldString": old_line, "newString": new_line})


class OpencodeServer(Opencode):
    """Outlives the model's answer, as in an interactive session. Only then can a stop be held."""

    def prompt(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        url = f"http://127.0.0.1:{port}"
        with self.running("serve", "--hostname", "127.0.0.1", "--port", str(port)):
            eventually(lambda: url in self.log.read_text(), PATIENCE)
            with self.running("run", "--attach", url, "go") as client:
                assert client.wait(2 * PATIENCE) == 0, self.log.read_text()
            eventually(lambda: not self.model.script, PATIENCE)


class Copilot(Driver):
    name = "copilot"
    arguments = ("-p", "go", "--allow-all-tools", "--allow-all-paths")
    node = SERVERS / "node22/node"

    def configure(self):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "mock",
            "COPILOT_ALLOW_ALL": "true",  # This stands in for the user's trust in the folder.
        }

    def distrust_the_project(self):
        del self.environment["COPILOT_ALLOW_ALL"]

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def background(self, command):
        return Call("bash", {"command": command, "description": "Run it", "mode": "async", "detach": True})

    def delegate(self, task):
        return Call("task", {"prompt": task, "description": "Do it", "name": "helper", "agent_type": "general-purpose"})

    def read(self, path):
        return Call("view", {"path": str(self.root / path)})

    def edit(self, path, old_line, new_line):
        return Call("edit", {"path": str(self.root / path), "old_str": old_line, "new_str": new_line})


class Qwen(Driver):
    name = "qwen"
    arguments = ("--yolo", "-p", "go")
    full_context = 170_000
    node = SERVERS / "node22/node"

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False},
            # These would send the model requests of their own.
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
        }
        self.write_setting(".qwen/settings.json", json.dumps(settings))
        return {"OPENAI_BASE_URL": f"{self.model.url}/v1", "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "mock"}

    def shell(self, command):
        # Qwen Code treats a bare `sed -i` as an edit, which it refuses for a file that was not read.
        return Call("run_shell_command", {"command": f"true && {command}", "is_background": False})

    def background(self, command):
        return Call("run_shell_command", {"command": command, "is_background": True})

    def delegate(self, task):
        options = {"subagent_type": "general-purpose", "run_in_background": False}
        return Call("agent", {"prompt": task, "description": "Do it", **options})

    def read(self, path):
        return Call("read_file", {"file_path": str(self.root / path)})

    def edit(self, path, old_line, new_line):
        return Call("edit", {"file_path": str(self.root / path), "old_string": old_line, "new_string": new_line})


class Pi(Driver):
    name = "pi"
    arguments = ("--approve", "--provider", "mock", "--model", "mock", "-p", "go")
    node = SERVERS / "node22/node"
    full_context = 100_000

    def configure(self):
        self.write_setting(".pi/agent/settings.json", json.dumps({"compaction": {"keepRecentTokens": 500}}))
        models = [{"id": "mock", "contextWindow": self.full_context}]
        provider = {"baseUrl": f"{self.model.url}/v1", "api": "openai-completions", "apiKey": "dummy", "models": models}
        self.write_setting(".pi/agent/models.json", json.dumps({"providers": {"mock": provider}}))
        return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def distrust_the_project(self):
        self.arguments = tuple(word for word in self.arguments if word != "--approve")

    def shell(self, command):
        return Call("bash", {"command": command})

    def read(self, path):
        return Call("read", {"path": path})

    def edit(self, path, old_line, new_line):
        return Call("edit", {"path": path, "edits": [{"oldText": old_line, "newText": new_line}]})


class Droid(Driver):
    name = "droid"
    arguments = ("exec", "--auto", "high", "-m", "custom:mock-0", "go")
    node = SERVERS / "node22/node"

    def configure(self):
        model = {"model": "mock", "displayName": "mock", "baseUrl": f"{self.model.url}/v1", "apiKey": "dummy"}
        settings = {"customModels": [model | {"provider": "generic-chat-completion-api"}]}
        self.write_setting(".factory/settings.json", json.dumps(settings))
        return {"FACTORY_DROID_AUTO_UPDATE_ENABLED": "false"}

    def shell(self, command):
        return Call("Execute", {"command": command, "riskLevel": "low", "riskLevelReason": "It is a test."})

    def read(self, path):
        return Call("Read", {"file_path": str(self.root / path)})

    def edit(self, path, old_line, new_line):
        return Call("Edit", {"file_path": str(self.root / path), "old_str": old_line, "new_str": new_line})


class Cline(Driver):
    name = "cline"
    arguments = ("--act", "--auto-approve", "true", "go on")
    node = SERVERS / "node22/node"

    def configure(self):
        login = ("auth", "-p", "openai-compatible", "-k", "dummy", "-m", "mock", "-b", f"{self.model.url}/v1")
        with self.running(*login) as host:
            assert host.wait(PATIENCE) == 0, self.log.read_text()
        return {}

    def close(self):
        """Cline leaves a process behind. This host's home, which nothing else has, tells it from others."""
        super().close()
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == str(self.home):
                    process.kill()

    def shell(self, command):
        return Call("run_commands", {"commands": [command]})

    def read(self, path):
        return Call("read_files", {"files": [{"path": str(self.root / path)}]})

    def edit(self, path, old_line, new_line):
        return Call("editor", {"path": str(self.root / path), "old_text": old_line, "new_text": new_line})
