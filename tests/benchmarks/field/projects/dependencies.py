"""Lays out Debian's libraries where Go, Cargo and Maven look for those of their own registries."""

import re
import shutil
import tomllib
from xml.etree import ElementTree
from zipfile import ZipFile


def vendor_go_modules(root, sources):
    """Fills the `vendor` folder with each module that `go.mod` requires."""
    listing = []
    for module, version in re.findall(r"^(?:require |\t)(\S+) (v\S+)", (root / "go.mod").read_text(), re.MULTILINE):
        left_out = shutil.ignore_patterns("*_test.go", "testdata", "go.mod", "go.sum")
        folder = shutil.copytree(sources / module, root / "vendor" / module, ignore=left_out)
        language = re.findall(r"^go \d+\.\d+", (sources / module / "go.mod").read_text(), re.MULTILINE)
        packages = sorted({file.parent.relative_to(root / "vendor").as_posix() for file in folder.rglob("*.go")})
        listing += [f"# {module} {version}", "; ".join(["## explicit", *language]), *packages]
    (root / "vendor/modules.txt").write_text("".join(f"{line}\n" for line in listing))


def fill_cargo_home(root, home, crates, versions):
    """*crates* are folders. Those in *versions* stand in for the version that the project asks for.

    The lock file keeps only what comes from git, and cargo fills in the rest.
    """
    for crate in crates:
        folder = shutil.copytree(crate, home / "crates" / crate.name)
        (folder / ".cargo-checksum.json").write_text('{"files": {}}')
        manifest = (folder / "Cargo.toml").read_text()
        if version := versions.get(tomllib.loads(manifest)["package"]["name"]):
            (folder / "Cargo.toml").write_text(
                re.sub(r'(?m)^version = ".*"', f'version = "{version}"', manifest, count=1)
            )
    head, *locked = (root / "Cargo.lock").read_text().split("[[package]]")
    (root / "Cargo.lock").write_text("[[package]]".join([head, *(one for one in locked if '"git+' in one)]))
    settings = f'[source.debian]\ndirectory = "{home / "crates"}"\n[source.crates-io]\nreplace-with = "debian"\n'
    for address, tag in set(re.findall(r'"git\+(.+)\?tag=(.+)#', "".join(locked))):
        settings += f'[source."{address}"]\ngit = "{address}"\ntag = "{tag}"\nreplace-with = "debian"\n'
    (home / "config.toml").write_text(settings)


def fill_maven_repository(repository, debian, named):
    """Each of the *named* `group:artifact:version` gets a copy of the version that Debian has."""
    shutil.copytree(debian / "usr/share/maven-repo", repository)
    for group, artifact, version in (name.split(":") for name in named):
        folder = repository.joinpath(*group.split("."), artifact)
        _list_version(folder, version)
        if (folder / version / f"{artifact}-{version}.jar").exists():
            continue
        jar = max(folder.glob("*/*.jar"))
        (folder / version).mkdir(exist_ok=True)
        _copy_jar(jar, folder / version / f"{artifact}-{version}.jar", version)
        pom = ElementTree.parse(jar.with_suffix(".pom"))
        pom.find("{*}version").text = version
        ElementTree.register_namespace("", "http://maven.apache.org/POM/4.0.0")
        pom.write(folder / version / f"{artifact}-{version}.pom")


def describe_maven_plugin(repository, name, version, phase, goal):
    """Maven reads the description of each plugin in a build, even of one that it will not run. This is only that."""
    artifact, folder = f"maven-{name}-plugin", repository / f"org/apache/maven/plugins/maven-{name}-plugin/{version}"
    names = (
        f"<groupId>org.apache.maven.plugins</groupId><artifactId>{artifact}</artifactId><version>{version}</version>"
    )
    mojo = f"<mojo><goal>{goal}</goal><phase>{phase}</phase></mojo>"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{artifact}-{version}.pom").write_text(f"<project><modelVersion>4.0.0</modelVersion>{names}</project>")
    with ZipFile(folder / f"{artifact}-{version}.jar", "w") as jar:
        jar.writestr("META-INF/maven/plugin.xml", f"<plugin>{names}<mojos>{mojo}</mojos></plugin>")
    _list_version(folder.parent, version)


def _list_version(folder, version):
    """Maven looks here when a build names no version."""
    versioning = f"<versioning><versions><version>{version}</version></versions></versioning>"
    (folder / "maven-metadata-local.xml").write_text(f"<metadata>{versioning}</metadata>")


def _copy_jar(jar, target, version):
    """Maven refuses a plugin that calls itself by another version."""
    with ZipFile(jar) as original, ZipFile(target, "w") as copy:
        for name in original.namelist():
            content = original.read(name)
            if name == "META-INF/maven/plugin.xml":
                content = re.sub(rb"(?<=<version>)[^<]+", version.encode(), content, count=1)
            copy.writestr(name, content)
