import json

import pytest

from passive_lsp.core.diagnostic import Diagnostic, DiagnosticKind
from passive_lsp.engine.conversation.format import _diagnostic, _to_diagnostic


@pytest.mark.parametrize("kind", DiagnosticKind)
def test_every_kind_of_diagnostic_survives_storing(kind):
    stored = json.dumps(_diagnostic(Diagnostic(path="a.py", line=1, message="Wrong.", kind=kind)))
    assert _to_diagnostic(json.loads(stored)).kind is kind


def test_a_place_in_a_notebook_survives_storing():
    diagnostic = Diagnostic(path="a.ipynb", cell=5, cell_offset=9, line=2, message="Wrong.")
    assert _to_diagnostic(json.loads(json.dumps(_diagnostic(diagnostic)))) == diagnostic
