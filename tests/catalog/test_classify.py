import pytest

from passive_lsp.catalog.classify import DiagnosticClassifier
from passive_lsp.catalog.router import Router
from passive_lsp.core.diagnostic import Diagnostic, DiagnosticKind, Effect, FileDiagnostics
from passive_lsp.files.scanner import Scanner

ENVIRONMENT = {".venv/pyvenv.cfg": "", ".venv/lib/python3.12/site-packages/x.py": ""}


def read(machine, config, **fields):
    machine.write({"shop/__init__.py": ""})
    resolved, catalog = machine.resolved("a.py", **config), machine.catalog(**config)
    review = resolved.language.review(
        resolved, Scanner(catalog.root, catalog.languages.places, lambda path: False, watch=False)
    )
    classifier = DiagnosticClassifier(resolved, catalog.settings, review, Router(catalog))
    return classifier.classify(FileDiagnostics((Diagnostic(path="a.py", line=1, source="ty", **fields),))).diagnostics


@pytest.mark.parametrize(
    ("files", "code", "module", "effects"),
    [
        ({}, "unresolved-reference", "", set()),
        ({}, "unresolved-attribute", "", {Effect.UNSURE}),
        ({"ty.toml": ""}, "unresolved-attribute", "", set()),
        ({}, "unresolved-import", "flask.json", {Effect.REPLACED}),
        (ENVIRONMENT, "unresolved-import", "flask", {Effect.UNSURE}),
        ({}, "unresolved-import", "shop.gone", set()),
        ({}, "unresolved-import", ".gone", set()),
        ({}, "unresolved-import", "os.gone", set()),
    ],
)
def test_the_table_and_the_language_add_doubts(machine, files, code, module, effects):
    (found,) = read(machine.write(files), {}, code=code, message=f"Cannot resolve imported module `{module}`")
    assert {doubt.effect for doubt in found.doubts} == effects


def test_the_table_tells_syntax_errors_apart(machine):
    (found,) = read(machine, {}, code="invalid-syntax", message="Expected `)`")
    assert (found.kind, found.doubts) == (DiagnosticKind.SYNTAX, ())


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
