"""Says what code of the project's a built-in command would run, so that it can wait for trust."""

from pathlib import Path

from passive_lsp.catalog.msbuild import build_steps
from passive_lsp.catalog.python.mypy_settings import MypySettings
from passive_lsp.catalog.server import ServerConfig
from passive_lsp.catalog.trust.approvals import TrustRequest


def project_code(server: ServerConfig, root: Path) -> TrustRequest | None:
    if server.output == "mypy":
        return MypySettings.read(root).project_code()
    if server.output == "msbuild":
        return build_steps(root, server.runs_project_code or "`dotnet build`")
    return TrustRequest.covering(server.runs_project_code, ()) if server.runs_project_code else None
