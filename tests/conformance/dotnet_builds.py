"""`dotnet build` with the real SDK, on what the common checks do not reach. `make conformance` runs it."""

import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.agent import SERVERS, places


def project_file(*items, properties=""):
    return (
        f'<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><TargetFramework>net10.0</TargetFramework>{properties}'
        f"</PropertyGroup><ItemGroup>{''.join(items)}</ItemGroup></Project>\n"
    )


OWN_FOLDERS = (
    "<OutputPath>../out</OutputPath><DocumentationFile>Lib.xml</DocumentationFile><NoWarn>1591</NoWarn>"
    "<RestorePackagesWithLockFile>true</RestorePackagesWithLockFile><GeneratePackageOnBuild>true</GeneratePackageOnBuild>"
)
SHOP = {
    "Shop.slnx": '<Solution><Project Path="Lib/Lib.csproj" /><Project Path="App/App.csproj" /></Solution>\n',
    "Lib/Lib.csproj": project_file(properties=OWN_FOLDERS),
    "Lib/Prices.cs": "public class Prices {\n  public static int Total(int net) { int old; return net; }\n}\n",
    "App/App.csproj": project_file('<ProjectReference Include="..\\Lib\\Lib.csproj" />'),
    "App/Cart.cs": "public class Cart {\n  public int Due() => Prices.Total(1);\n}\n",
}
WIDEN = "Lib/Prices.cs", "int net", "int net, int tax"


@pytest.fixture
def built(project, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{SERVERS / 'conformance/bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    return project


@pytest.fixture
def feed():
    """The address of a package feed on loopback, and the requests that it has had."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/index.json", requests
        server.shutdown()


def changed(agent):
    return subprocess.check_output(["git", "status", "--porcelain", "--ignored"], cwd=agent.root, text=True)


def test_a_solution(built):
    agent = built(SHOP).start().warmed()
    agent.replace(*WIDEN)
    assert agent.sees() == places(agent.stop()) == ["App/Cart.cs:2"]

    agent.replace("Lib/Prices.cs", "return net", "return nowhere")
    agent.append("App/Cart.cs", "// The library is broken.\n")
    told = agent.turn()
    assert "Lib/Prices.cs:2" in places(told)
    assert not told.fixed
    assert [item.path for item in told.unchecked] == ["App/Cart.cs"]
    assert "since Lib.csproj has errors" in told.text

    agent.replace("Lib/Prices.cs", "return nowhere", "int spare; return net")
    agent.replace("App/Cart.cs", "(1)", "(1, 2)")
    assert agent.turn().fixed == 2
    agent.append("App/Cart.cs", "// The library is not compiled again.\n")
    assert agent.turn() is None
    assert agent.stop() is None, "a warning does not fail the build"
    assert [d.message for d in agent.chat.standing()] == ["The variable 'spare' is declared but never used"]
    assert changed(agent) == " M App/Cart.cs\n M Lib/Prices.cs\n"


def test_an_edit_before_the_first_run_beside_the_agents_own_build(built):
    agent = built(
        SHOP
        | {
            ".gitignore": "obj\nbin\nout\n",
            "nuget.config": "<configuration><packageSources><clear /></packageSources></configuration>",
        }
    )
    agent.sh("dotnet build --disable-build-servers -p:NuGetAudit=false")
    built = {file: file.stat().st_mtime_ns for file in agent.root.glob("[!.]*/**/*")}
    agent.start(warm=False).replace(*WIDEN)
    assert agent.sees() == ["App/Cart.cs:2"]
    touched = [file for file in agent.root.glob("[!.]*/**/*") if built.get(file) != file.stat().st_mtime_ns]
    assert touched == [agent.root / "Lib/Prices.cs"]


def test_a_project_whose_package_is_missing_is_not_checked_but_the_others_are(built, feed):
    address, requests = feed
    needs = '<PackageReference Include="Shop.Missing" Version="1.0.0" />'
    more = f"<RestoreAdditionalProjectSources>{address}</RestoreAdditionalProjectSources>"
    source = f'<clear /><add key="own" value="{address}" allowInsecureConnections="true" />'
    settings = f"<configuration><packageSources>{source}</packageSources></configuration>"
    agent = built(SHOP | {"App/App.csproj": project_file(needs, properties=more), "nuget.config": settings}).start()
    agent.turn()
    agent.replace("Lib/Prices.cs", "return net", "return nowhere")
    agent.append("App/Cart.cs", "// More.\n")
    told = agent.turn()
    assert places(told) == ["Lib/Prices.cs:2"], told.text
    assert [item.path for item in told.unchecked] == ["App/Cart.cs"]
    assert "Run `dotnet restore`" in told.text
    assert not requests


def test_an_old_error_in_a_project_that_was_skipped_at_the_start_holds_no_stop(built):
    agent = built(
        SHOP | {"Lib/Bad.cs": "class Bad { int A() => no; }\n", "App/Old.cs": "class Old { int A() => no; }\n"}
    )
    agent.start().turn()
    agent.replace("Lib/Bad.cs", "no", "1")
    agent.turn()
    assert not places(agent.stop())


def test_a_web_project_with_shared_settings_and_an_odd_cache_folder(built, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "my cache, 1"))
    shared = "<UseArtifactsOutput>true</UseArtifactsOutput><TreatWarningsAsErrors>true</TreatWarningsAsErrors>"
    shared += "<ImplicitUsings>enable</ImplicitUsings>"
    files = {
        "Directory.Build.props": f"<Project><PropertyGroup>{shared}</PropertyGroup></Project>",
        "My Web/Web.csproj": project_file().replace("NET.Sdk", "NET.Sdk.Web").replace("Framework>", "Frameworks>"),
        "My Web/Program.cs": "\ufeffvar app = WebApplication.Create();\r\napp.Run();\r\n",
    }
    agent = built(files).start().warmed()
    agent.append("My Web/Program.cs", "if (false) app.Run();\r\n")
    assert agent.sees() == ["My Web/Program.cs:3"]
    assert changed(agent) == ' M "My Web/Program.cs"\n'


def test_f_sharp(built):
    files = {
        "Shop.fsproj": project_file('<Compile Include="Prices.fs" />', '<Compile Include="Cart.fs" />'),
        "Prices.fs": "module Prices\nlet total (net: int) = net\n",
        "Cart.fs": "module Cart\nlet due: int = Prices.total 1\n",
    }
    agent = built(files).start().warmed()
    agent.replace("Prices.fs", "(net: int)", "(net: int) (tax: int)")
    assert agent.sees() == ["Cart.fs:2"]
    agent.replace("Cart.fs", "total 1", "total 1 2")
    agent.write("Tax.fs", "module Tax\nlet rate: int = nowhere\n")
    told = agent.turn()
    assert (told.fixed, [item.path for item in told.unchecked]) == (1, ["Tax.fs"])
    agent.replace("Shop.fsproj", "</ItemGroup>", '<Compile Include="Tax.fs" /></ItemGroup>')
    assert agent.sees() == ["Tax.fs:2"]


def test_an_old_error_in_a_body_that_a_broken_declaration_hid_holds_no_stop(built):
    old = {"Lib/Bad.cs": "class Bad { Missing field; }\n", "Lib/Old.cs": "class Old { int A() => no; }\n"}
    agent = built(SHOP | old).start().warmed()
    agent.write("Lib/Bad.cs", "class Bad { }\n")
    assert [(d.path, d.maybe_old) for d in agent.turn().diagnostics] == [("Lib/Old.cs", True)]
    assert agent.stop() is None
