import json

import pytest

from passive_lsp.core.diagnostic import Diagnostic, DiagnosticKind, Doubt, Effect, Weight
from passive_lsp.engine.stored.format import _diagnostic, _to_diagnostic


@pytest.mark.parametrize("kind", DiagnosticKind)
def test_every_kind_of_diagnostic_survives_storing(kind):
    stored = json.dumps(_diagnostic(Diagnostic(path="a.py", line=1, message="Wrong.", kind=kind)))
    assert _to_diagnostic(json.loads(stored)).kind is kind


@pytest.mark.parametrize("effect", Effect)
def test_the_effect_of_a_doubt_survives_storing(effect):
    found = Diagnostic(path="a.py", line=1, message="Wrong.", doubts=(Doubt(effect, "why"),))
    assert [doubt.effect for doubt in _to_diagnostic(json.loads(json.dumps(_diagnostic(found)))).doubts] == [effect]


@pytest.mark.parametrize(
    ("ending", "effect"),
    [
        (["DOUBTFUL"], Effect.UNSURE),
        (["GENERATED"], Effect.UNSURE),
        (["NO_ENVIRONMENT"], Effect.REPLACED),
        (["NOT_INSTALLED"], Effect.GAP),
        (["PLAIN", {"weight": "PROVISIONAL"}], Effect.PROVISIONAL),
        (["PLAIN", {"weight": "OVERRULED"}], Effect.DROPPED),
    ],
)
def test_an_earlier_kind_or_weight_opens_as_a_doubt(ending, effect):
    found = _to_diagnostic(["a.py", 1, 1, 1, 1, "error", "ty", "", "Wrong.", False, *ending])
    assert (found.kind, found.weight) == (DiagnosticKind.PLAIN, Weight.BY_SEVERITY)
    assert [doubt.effect for doubt in found.doubts] == [effect]


def test_a_place_in_a_notebook_survives_storing():
    diagnostic = Diagnostic(path="a.ipynb", cell=5, cell_offset=9, line=2, message="Wrong.")
    assert _to_diagnostic(json.loads(json.dumps(_diagnostic(diagnostic)))) == diagnostic
