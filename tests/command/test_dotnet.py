"""`dotnet build` as far as it needs no SDK. `tests/conformance/dotnet_builds.py` runs the real one."""

import os
import sys

import pytest

from passive_lsp.catalog.catalog import Catalog
from passive_lsp.catalog.msbuild import build_steps
from passive_lsp.catalog.router import Router
from passive_lsp.catalog.trust.approvals import Trust
from passive_lsp.cli.trust import requests_of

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


def approve(root):
    Trust(root).approve_only(requests_of(root))


def test_it_waits_for_trust_and_gives_way_to_a_server(project, install):
    root = project(SHOP).root
    install("dotnet")

    def chosen(path):
        return [one.key for one in Router(Catalog(root)).route(path).resolved_servers]

    [obstacle] = Router(Catalog(root)).route("App/Cart.cs").obstacles
    assert "wait for the user's trust" in obstacle
    assert chosen("App/Cart.cs") == []
    approve(root)
    assert chosen("App/Cart.cs") == chosen("Lib/Prices.fs") == ["dotnet"]
    install("csharp-ls")
    assert (chosen("App/Cart.cs"), chosen("Lib/Prices.fs")) == (["csharp-ls"], ["dotnet"])


@pytest.mark.parametrize(
    ("path", "old", "new", "lapses"),
    [
        ("Lib/Lib.fsproj", "<ItemGroup>", '<ItemGroup><Compile Include="Tax.fs" />', False),
        ("App/App.csproj", "<ItemGroup>", '<ItemGroup><PackageReference Include="A" Version="1" />', False),
        ("App/App.csproj", "</Project>", f"{STEP.replace('date', 'id')}</Project>", True),
        ("App/App.csproj", "Microsoft.NET.Sdk", "Other.Sdk", True),
        ("App/App.csproj", "<ProjectReference ", '<ProjectReference OutputItemType="Analyzer" ', True),
        ("build/more.targets", "date", "id", True),
        ("Directory.Build.props", "><", "><PropertyGroup><CscToolExe>own</CscToolExe></PropertyGroup><", True),
    ],
)
def test_trust_lapses_with_the_build_steps_alone(project, path, old, new, lapses):
    agent = project(SHOP, git=False)
    before = build_steps(agent.root, "it")
    agent.replace(path, old, new)
    assert (build_steps(agent.root, "it").digest != before.digest) == lapses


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
    approve((agent := project(SHOP)).root)
    agent.start(warm=False).append("App/Cart.cs", "// More.\n")
    [unchecked] = agent.turn().unchecked
    assert unchecked.path == "App/Cart.cs"
    assert cause in unchecked.reason
