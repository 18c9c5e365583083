import json

import pytest

from passive_lsp.core.diagnostic import Diagnostic, DiagnosticKind
from passive_lsp.engine.conversation.format import _diagnostic, _to_diagnostic


@pytest.mark.parametrize("kind", DiagnosticKind)
def test_every_kind_of_diagnostic_survives_storing(kind):
    stored = json.dumps(_diagnostic(Diagnostic(path="a.py", line=1, message="Wrong.", kind=kind)))
    assert _to_diagnostic(json.loads(stored)).kind is kind
