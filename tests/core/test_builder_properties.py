"""Whatever servers publish and agents edit, the builder keeps its promises."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from passive_lsp import AttachmentBuilder, Diagnostic, Registry

quick = settings(derandomize=True, database=None, deadline=None, max_examples=100)

paths = st.sampled_from(["a.py", "b.py", "src/deep/c.py"])
findings = st.tuples(st.integers(1, 4), st.sampled_from(["error", "warning"]), st.sampled_from(["p", "q", "r " * 150]))
publishes = st.tuples(st.just("publish"), st.sampled_from(["one", "two"]), paths, st.lists(findings, max_size=6))
histories = st.lists(publishes | st.tuples(st.just("edit"), paths) | st.just(("drain",)), min_size=4, max_size=20)
caps = st.fixed_dictionaries(
    {
        "max_per_file": st.integers(1, 4),
        "max_total": st.integers(1, 6),
        "max_chars": st.sampled_from([160, 500, 6000]),
        "remember_files": st.sampled_from([1, 500]),
    }
)


class Replay:
    """Plays a history, then drains until there is silence. Iterating gives each attachment as it comes."""

    def __init__(self, history, caps):
        self.history = history
        self.registry = Registry()
        self.builder = AttachmentBuilder(self.registry, **caps)
        self.results = {}
        self.heard = set()  # told, with no reason since to tell it again
        self.evicts = caps["remember_files"] == 1

    @property
    def present(self):
        return set().union(*self.results.values())

    def __iter__(self):
        for action, *arguments in self.history:
            if action != "drain":
                getattr(self, action)(*arguments)
            elif attachment := self.builder.drain():
                yield attachment
        for _ in range(40):
            if not (attachment := self.builder.drain()):
                return
            yield attachment
        raise AssertionError("The builder never falls silent.")

    def publish(self, server, path, found):
        result = {Diagnostic(path=path, line=line, severity=severity, message=text) for line, severity, text in found}
        self.registry.publish(server, path, result)
        if self.evicts and result != self.results.get((server, path)):
            self._excuse(path)  # its hashes may be gone, and a changed result is judged afresh
        self.heard -= self.results.get((server, path), set()) - result  # if it comes back, that is news
        self.results[server, path] = result

    def edit(self, path):
        self.builder.edited(path)
        self._excuse(path)

    def _excuse(self, path):
        self.heard = {d for d in self.heard if d.path != path}


@quick
@given(histories, caps)
def test_caps_and_order_hold(history, caps):
    replay = Replay(history, caps)
    for attachment in replay:
        listed = attachment.diagnostics
        assert len(attachment.text) <= caps["max_chars"]
        assert len(listed) <= caps["max_total"]
        assert all(number <= caps["max_per_file"] for number in Counter(d.path for d in listed).values())
        order = [(d.repeat, d.severity.rank) for d in listed]
        assert order == sorted(order)
        assert all(d.path in attachment.text for d in listed)
        assert set(listed) <= replay.present


@quick
@given(histories, caps)
def test_nothing_is_lost(history, caps):
    replay = Replay(history, caps)
    attachments = list(replay)
    assert replay.present <= {d for attachment in attachments for d in attachment.diagnostics}
    assert not attachments or attachments[-1].omitted == 0
    assert set(replay.builder.standing()) == replay.present


@quick
@given(histories, caps)
def test_nothing_comes_twice_without_an_edit(history, caps):
    replay = Replay(history, caps)
    for attachment in replay:
        assert replay.heard.isdisjoint(attachment.diagnostics)
        replay.heard.update(attachment.diagnostics)
