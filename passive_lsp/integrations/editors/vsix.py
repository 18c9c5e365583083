"""Packs the VS Code extension. A `.vsix` is a zip file with two XML files that describe what is in it."""

import json
from importlib.resources import files
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

_SOURCE = files(__package__) / "extension"
_PACKAGE = json.loads((_SOURCE / "package.json").read_bytes())
EXTENSION_ID = "{publisher}.{name}".format_map(_PACKAGE)

_MANIFEST = """\
<?xml version="1.0" encoding="utf-8"?>
<PackageManifest Version="2.0.0" xmlns="http://schemas.microsoft.com/developer/vsx-schema/2011">
  <Metadata>
    <Identity Language="en-US" Id="{name}" Version="{version}" Publisher="{publisher}"/>
    <DisplayName>{displayName}</DisplayName>
  </Metadata>
  <Installation><InstallationTarget Id="Microsoft.VisualStudio.Code"/></Installation>
  <Assets><Asset Type="Microsoft.VisualStudio.Code.Manifest" Path="extension/package.json" Addressable="true"/></Assets>
</PackageManifest>
"""
_CONTENT_TYPES = """\
<?xml version="1.0" encoding="utf-8"?>
<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">
  <Default Extension=".js" ContentType="application/javascript"/>
  <Default Extension=".json" ContentType="application/json"/>
  <Default Extension=".vsixmanifest" ContentType="text/xml"/>
</Types>
"""


def pack(file: Path, command: list[str]) -> None:
    """Write the extension to *file*. It will run *command*, which no setting can change."""
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", _CONTENT_TYPES)
        archive.writestr("extension.vsixmanifest", _MANIFEST.format_map(_PACKAGE))
        archive.writestr("extension/command.json", json.dumps(command))
        for source in _SOURCE.iterdir():
            if source.name.endswith((".js", ".json")):
                archive.writestr(f"extension/{source.name}", source.read_bytes())
