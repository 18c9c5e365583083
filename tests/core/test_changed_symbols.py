import pytest

from passive_lsp.core.changed_symbols import changed_names, mentions, module_names, redefined_names
from passive_lsp.core.edits import Change


@pytest.mark.parametrize(
    ("template", "names"),
    [
        ("def total(§):\n    pass\ndef other(): ...", "total"),
        ("def total():\n    def inner():\n        local = §", "total"),
        ("def total(\n    net,\n) -> §:\n    pass", "total"),
        ("class Cart:\n    def add(self):\n        self.items = §", "Cart add items"),
        ("class Cart:\n    size: §", "Cart size"),
        ("@§\ndef total(): ...", "total"),
        ("def include(§): ...", "shop"),
        ("LIMIT = §", "LIMIT"),
        ("from tax import §", "shop"),
        ("def total():\n    # §\n    pass", ""),
        ("export async function load(id: §) {\n}", "load"),
        ("export interface User {\n  name?: §;\n}", "User name"),
        ("func (c *Cart) Add(n §) {\n}", "Add"),
        ("impl Cart {\n    pub fn add(&self, n: §) {}\n}", "Cart add"),
        ("function Cart:add(§)\nend", "Cart add"),
        ("def self.total(§)\nend", "total"),
        ("int total(§ net)\n{\n}", "total"),
        ("static int total(§ net);", "total"),
        ("const char *label(§ net);", "label"),
        ("static const Slice *first(§ net);", "first"),
        ("std::vector<Slice> Table::keys(§ net) const {\n}", "keys"),
        ("template <typename T> T largest(§ net);", "largest"),
        ("class Hull {\n  public static Geometry trace(§ net) {\n  }\n}", "Hull trace"),
        ("class Hull {\n  Map<String, List<Point>> edges(§ net) {\n  }\n}", "Hull edges"),
        ("class Hull {\n  public Point[] corners(§ net) {\n  }\n}", "Hull corners"),
        ("class Hull {\n  static final Point ORIGIN = §;\n}", "Hull ORIGIN"),
        ("class Hull extends mixin(§) {\n}", "Hull mixin"),
        ("const Limit Weight = §", "Limit Weight"),
        ("struct point origin(§ net);", "origin point"),
        ("pub const fn total(net: §) {}", "total"),
        ("export const enum Colour { § }", "Colour"),
        ("#define LIMIT §", "LIMIT"),
    ],
)
def test_a_change_is_known_by_the_definitions_around_it(template, names):
    change = Change("src/shop.x", template.replace("§", "one"), template.replace("§", "two"))
    assert changed_names(change) - {"one", "two"} == set(names.split())


def test_a_rename_gives_both_names():
    assert changed_names(Change("shop.py", "def old(): ...", "def fresh(): ...")) == {"old", "fresh"}


def test_a_file_that_came_or_went_is_known_by_its_module():
    assert changed_names(Change("shop.py", "def total(): ...", None)) == {"shop"}


@pytest.mark.parametrize("path", ["a/cart.py", "cart/__init__.py", "cart/index.d.ts", "cart/mod.rs", "my-cart.ts"])
def test_module_names(path):
    assert module_names(path) == {"cart"}


def test_only_a_whole_word_is_a_mention():
    assert mentions("shop.total()", {"total"})
    assert not mentions("subtotal(total_net)", {"total"})


@pytest.mark.parametrize(
    ("template", "names"),
    [
        ("register(§)\n", ""),
        ("app.use(§);\r\n", ""),
        ("def register(§): ...\nregister(§)\n", "register"),
        ("int\ntotal(int §)\n{\n}\n", "total"),
        ("int\r\ntotal(int §)\r\n{\r\n}\r\n", "total"),
    ],
)
def test_a_call_redefines_nothing(template, names):
    change = Change("shop.py", template.replace("§", "one"), template.replace("§", "two"))
    assert redefined_names(change) == set(names.split())
