import pytest

from passive_lsp.catalog.classify import DiagnosticClassifier
from passive_lsp.catalog.router import Router
from passive_lsp.core.diagnostic import Diagnostic, DiagnosticKind, FileDiagnostics
from passive_lsp.files.scanner import Scanner
from passive_lsp.languages.python.modules import PythonModules

ENVIRONMENT = {".venv/pyvenv.cfg": "", ".venv/lib/python3.12/site-packages/x.py": ""}


def read(machine, config, **fields):
    machine.write({"shop/__init__.py": ""})
    resolved, catalog = machine.resolved("a.py", **config), machine.catalog(**config)
    modules = PythonModules(resolved.server, Scanner(catalog.root, lambda path: False, watch=False))
    classifier = DiagnosticClassifier(resolved, catalog.settings, modules, Router(catalog))
    return classifier.classify(FileDiagnostics((Diagnostic(path="a.py", line=1, source="ty", **fields),))).diagnostics


@pytest.mark.parametrize(
    ("files", "code", "module", "kind"),
    [
        ({}, "invalid-syntax", "", DiagnosticKind.SYNTAX),
        ({}, "missing-argument", "", DiagnosticKind.PLAIN),
        ({}, "unresolved-attribute", "", DiagnosticKind.DOUBTFUL),
        ({"ty.toml": ""}, "unresolved-attribute", "", DiagnosticKind.PLAIN),
        ({}, "unresolved-import", "flask.json", DiagnosticKind.NO_ENVIRONMENT),
        (ENVIRONMENT, "unresolved-import", "flask", DiagnosticKind.DOUBTFUL),
        ({}, "unresolved-import", "shop.gone", DiagnosticKind.PLAIN),
        ({}, "unresolved-import", ".gone", DiagnosticKind.PLAIN),
        ({}, "unresolved-import", "os.gone", DiagnosticKind.PLAIN),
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
