"""`dotnet build` with the real SDK, on what the common checks do not reach. Run it with pytest, by its path."""

import os
import subprocess
import sys

import pytest

from tests.support.agent import SERVERS, places

pytestmark = pytest.mark.timeout(600)  # Each test builds several times.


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
def trusted(project, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{SERVERS / 'conformance/bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))

    def trusted(files):
        agent = project(files)
        agent.sh(f"{sys.executable} -m passive_lsp trust --yes")
        return agent

    return trusted


def changed(agent):
    return subprocess.check_output(["git", "status", "--porcelain", "--ignored"], cwd=agent.root, text=True)


def test_a_solution(trusted):
    agent = trusted(SHOP).start().warmed()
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
    assert [d.message for d in agent.stop().diagnostics] == ["The variable 'spare' is declared but never used"]
    assert changed(agent) == " M App/Cart.cs\n M Lib/Prices.cs\n"


def test_an_edit_before_the_first_run_beside_the_agents_own_build(trusted):
    agent = trusted(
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


def test_a_project_whose_package_is_missing_is_not_checked_but_the_others_are(trusted):
    needs = '<PackageReference Include="Shop.Missing" Version="1.0.0" />'
    feed = "<RestoreAdditionalProjectSources>/no/such/feed</RestoreAdditionalProjectSources>"
    agent = trusted(SHOP | {"App/App.csproj": project_file(needs, properties=feed)}).start()
    agent.turn()
    agent.replace("Lib/Prices.cs", "return net", "return nowhere")
    agent.append("App/Cart.cs", "// More.\n")
    told = agent.turn()
    assert places(told) == ["Lib/Prices.cs:2"], told.text
    assert [item.path for item in told.unchecked] == ["App/Cart.cs"]
    assert "Run `dotnet restore`" in told.text


def test_f_sharp(trusted):
    files = {
        "Shop.fsproj": project_file('<Compile Include="Prices.fs" />', '<Compile Include="Cart.fs" />'),
        "Prices.fs": "module Prices\nlet total (net: int) = net\n",
        "Cart.fs": "module Cart\nlet due: int = Prices.total 1\n",
    }
    agent = trusted(files).start().warmed()
    agent.replace("Prices.fs", "(net: int)", "(net: int) (tax: int)")
    assert agent.sees() == ["Cart.fs:2"]
    agent.replace("Cart.fs", "total 1", "total 1 2")
    agent.write("Tax.fs", "module Tax\nlet rate: int = nowhere\n")
    told = agent.turn()
    assert (told.fixed, [item.path for item in told.unchecked]) == (1, ["Tax.fs"])
    agent.replace("Shop.fsproj", "</ItemGroup>", '<Compile Include="Tax.fs" /></ItemGroup>')
    assert agent.sees() == ["Tax.fs:2"]
