from passive_lsp.core.registry import Registry, ResultKey

A, B = ResultKey("one", "a.py"), ResultKey("one", "b.py")


def test_an_identical_republish_changes_nothing_whatever_its_order(report):
    registry, found = Registry(), report("x  #E one\ny  #E two").diagnostics
    registry.publish(*A, found)
    revision = registry.revision
    registry.publish(*A, [*reversed(found), *found])
    assert list(registry.changed_since(revision)) == []
    assert registry.fresh(A).diagnostics == found


def test_each_server_has_its_own_result(report):
    registry, found = Registry(), report("x  #E bad").diagnostics
    registry.publish(*A, found)
    registry.publish("two", "a.py", [])
    registry.expire("two")
    assert registry.fresh(A).diagnostics == found
    assert registry.keys_of("a.py") == [A, ResultKey("two", "a.py")]


def test_after_a_change_each_result_waits_for_its_own_proof():
    registry = Registry()
    registry.publish(*A, [])
    registry.publish(*B, [])
    registry.expire("one")
    registry.publish(*A, [])
    assert registry.fresh(A) is not None
    assert registry.fresh(B) is None
    assert registry.latest(B) is not None


def test_reading_takes_nothing_away():
    registry = Registry()
    registry.publish(*A, [])
    registry.publish(*B, [])
    registry.withdraw(*A)
    assert list(registry.changed_since(0)) == list(registry.changed_since(0)) == [A, B]
    assert registry.latest(A) is None
