"""`dotnet build` as far as it needs no SDK. `tests/conformance/dotnet_builds.py` runs the real one."""

import os
import sys

import pytest

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.router import Router
from passive_lsp.catalog.trust.record import Trust
from passive_lsp.languages import LANGUAGES

PLAIN = '<Project Sdk="Microsoft.NET.Sdk">\n<ItemGroup></ItemGroup>\n</Project>\n'
STEP = '<Target Name="Stamp" BeforeTargets="Build"><Exec Command="date" /></Target>'
SHOP = {
    "Shop.sln": '\ufeff\r\nProject("{FAE04EC0}") = "App", "App\\App.csproj", "{1}"\r\nEndProject\r\n',
    "App/App.csproj": PLAIN.replace("</ItemGroup>", '<ProjectReference Include="..\\Lib\\Lib.fsproj" /></ItemGroup>'),
    "App/Cart.cs": "class Cart {}\n",
    "Lib/Lib.fsproj": "\ufeff" + PLAIN.replace("</Project>", '<Import Project="../build/more.targets" /></Project>'),
    "Lib/Prices.fs": "module Prices\n",
    "build/more.targets": f"<Project>{STEP}</Project>",
    "Directory.Build.props": "<Project></Project>",
}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a program on PATH that runs the given Python code."""
    (folder := tmp_path / "programs").mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def install(name, code=""):
        (folder / name).write_text(f"#!{sys.executable}\n{code}\n")
        (folder / name).chmod(0o755)

    return install


def test_it_waits_for_trust_and_gives_way_to_a_server(project, install, untrusted):
    root = project(SHOP).root
    install("dotnet")

    def chosen(path):
        return [one.key for one in Router(Catalog(root, LANGUAGES)).route(path).resolved_servers]

    [obstacle] = Router(Catalog(root, LANGUAGES)).route("App/Cart.cs").obstacles
    assert "for the user's trust" in obstacle
    assert chosen("App/Cart.cs") == []
    Trust(root).trust_folder()
    assert chosen("App/Cart.cs") == chosen("Lib/Prices.fs") == ["dotnet"]
    install("csharp-ls")
    assert (chosen("App/Cart.cs"), chosen("Lib/Prices.fs")) == (["csharp-ls"], ["dotnet"])


@pytest.mark.parametrize(
    ("printed", "exit_code", "cause"),
    [
        ("A compatible .NET SDK was not found.", 1, "SDK was not found"),
        ("/shop/App.csproj : error NU1101: Unable to find package A.", 1, "Run `dotnet restore`"),
        ("", 0, "no project in the build compiles it"),
    ],
)
def test_a_file_that_the_compiler_never_reached_is_not_clean(project, install, printed, exit_code, cause):
    install("dotnet", f"print({printed!r})\nraise SystemExit({exit_code})")
    agent = project(SHOP)
    agent.start(warm=False).append("App/Cart.cs", "// More.\n")
    [unchecked] = agent.turn().unchecked
    assert unchecked.path == "App/Cart.cs"
    assert cause in unchecked.reason
