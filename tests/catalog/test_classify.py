import pytest

from passive_lsp.catalog.classify import Reading
from passive_lsp.core.diagnostic import Diagnostic, Kind, Report

ENVIRONMENT = {".venv/pyvenv.cfg": "", ".venv/lib/python3.12/site-packages/x.py": ""}


def read(machine, config, **fields):
    reading = Reading(machine.launch("a.py", **config), machine.catalog(**config).settings, {"shop"}.__contains__)
    return reading.of(Report((Diagnostic(path="a.py", line=1, source="ty", **fields),))).diagnostics


@pytest.mark.parametrize(
    ("files", "code", "module", "kind"),
    [
        ({}, "invalid-syntax", "", Kind.SYNTAX),
        ({}, "missing-argument", "", Kind.PLAIN),
        ({}, "unresolved-attribute", "", Kind.DOUBTFUL),
        ({"ty.toml": ""}, "unresolved-attribute", "", Kind.PLAIN),
        ({}, "unresolved-import", "flask.json", Kind.NO_ENVIRONMENT),
        (ENVIRONMENT, "unresolved-import", "flask", Kind.DOUBTFUL),
        ({}, "unresolved-import", "shop.gone", Kind.PLAIN),
        ({}, "unresolved-import", ".gone", Kind.PLAIN),
        ({}, "unresolved-import", "os.gone", Kind.PLAIN),
    ],
)
def test_the_table_tells_kinds_apart(machine, files, code, module, kind):
    (found,) = read(machine.write(files), {}, code=code, message=f"Cannot resolve imported module `{module}`")
    assert found.kind is kind


@pytest.mark.parametrize(
    ("config", "kept"),
    [
        ({}, 1),
        ({"severity": "error"}, 0),
        ({"severity": "error", "servers": {"ty": {"severity": "hint"}}}, 1),
        ({"ignore": [{"source": "ty"}]}, 0),
    ],
)
def test_severity_and_ignore_apply_on_arrival(machine, config, kept):
    assert len(read(machine, config, severity="warning", message="mild")) == kept
