import pytest

from passive_lsp.core.edits import Change
from passive_lsp.languages import LANGUAGES

PYTHON = '''\
LIMIT = 3


def declared(size: int) -> int:
    """Doubles."""
    return size * 2


def inferred(size):
    return size * 3


async def stream() -> Iterator[int]:
    print("begun")


def configure() -> None:
    global LIMIT
    LIMIT = 4


class Cart:
    count: int
    kind: Final

    def __init__(self):
        self.items: list[str] = []
        print("made")

    def add(self) -> None:
        self.count = 1

    def label(self) -> None:
        name = "cart"
        self.name = name

    def mark(self) -> None:
        self.kind = "plain"

    def price(self) -> int:
        return 5

    def short(self, a: int) -> int: return 6
'''
TYPESCRIPT = """\
// Prices.
export function declared(size: number, { tax }: { tax: number }): Promise<number[]> {
  if (size > 2) {
    return send("}", `${size} {`);
  }
  return send(size * 2);
}
export function inferred(size: number) {
  return size * 3;
}
export const arrow = (size: number): string => {
  return "arrow";
};
export function shaped(): { total: number } {
  return { total: 4 };
}
export function guard(x: unknown): x is { name: string } {
  return true;
}
export interface Maker {
  make(): (size: number) => { made: boolean };
}
export class Cart {
  label;
  constructor() {
    this.label = "cart";
  }
  price(): number {
    return 5;
  }
}
"""
CPP = """\
#include <vector>
namespace shop {
static int total(int size,
                 int tax) {
  return size * 2;
}
template <class T> struct Box {
  int twice(T value) const {
    return value * 3;
  }
};
auto deduced(int size) {
  return size * 4;
}
constexpr int limit() {
  return 5;
}
void defines() {
#define FLAG 6
}
struct __attribute__((packed)) {
  int packed;
} header;
class Cart {
 public:
  int price() const { return 7; }
  int count;
};
DECLARE_CLASS(Shelf) {
  int depth;
};
#define WRAP(x) { x + 8; }
}
"""
JAVA = """\
public class Cart {
  static final int LIMIT = 3;

  /** Doubles. */
  @Override
  public int total(int size) throws java.io.IOException {
    return size * 2;
  }

  record Item(int price) {
    static int count;
  }
}
"""
TEXTS = {"python": PYTHON, "typescript": TYPESCRIPT, "cpp": CPP, "java": JAVA}


def keeps_interface(change, language):
    name = {"python": "python", "cpp": "c", "java": "jvm"}.get(language, "node")
    return LANGUAGES.named(name).keeps_interface(change, language)


def is_kept(language, old, new, newline="\n"):
    text = TEXTS[language]
    assert old in text
    before, after = (one.replace("\n", newline) for one in (text, text.replace(old, new, 1)))
    return keeps_interface(Change("file", before, after), language)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("python", "return size * 2", "other = size\n    return other + 1"),
        ("python", "Doubles", "Twice"),
        ("python", "LIMIT = 3\n", "LIMIT = 3\n\n# A remark.\n"),
        ("python", "    return size * 3", "    # A remark.\n    return size * 3"),
        ("python", "self.count = 1", "self.count = 2"),
        ("python", 'print("made")', 'print("ready")'),
        ("python", "return 5", "return 5  # type: ignore"),
        ("typescript", "size > 2", "size >= 2"),
        ("typescript", "// Prices.", "/* Prices,\n   and more. */"),
        ("typescript", '"arrow"', '"bow"'),
        ("typescript", "return 5", "return 6"),
        ("typescript", "  return size * 3", "  // A remark.\n  return size * 3"),
        ("cpp", "return size * 2;", "if (tax) {\n    return 0;\n  }\n  return size;"),
        ("cpp", "return 7", "return 8"),
        ("cpp", "  int count;", "  // A remark.\n  int count;  // Another."),
        ("java", "size * 2", "size + size"),
        ("java", "Doubles", "Twice"),
    ],
)
def test_comments_and_bodies_with_declared_types_are_not_in_the_interface(language, old, new, newline):
    assert is_kept(language, old, new, newline)


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("python", "LIMIT = 3", "LIMIT = 'three'"),
        ("python", "size: int) -> int", "size: str) -> int"),
        ("python", "size * 3", "str(size)"),
        ("python", 'print("begun")', "yield 1"),
        ("python", "LIMIT = 4", "LIMIT = None"),
        ("python", "list[str]", "list[int]"),
        ("python", 'name = "cart"', "name = 1"),
        ("python", '"plain"', "1"),
        ("python", "self.count = 1", "self.count = self.extra = 1"),
        ("python", "self.count = 1", "print(1)"),
        ("python", "return 5", "..."),
        ("python", "return 5", "return 5\n\n    def price(self) -> str:\n        return ''"),
        ("python", "return 5", "return 5 +"),
        ("python", "a: int", "a: str"),
        ("python", "LIMIT = 3\n", "LIMIT = 3\n# pyright: strictListInference=true\n"),
        ("typescript", "tax: number", "tax: string"),
        ("typescript", "size * 3", "`${size}`"),
        ("typescript", "total: number", "total: string"),
        ("typescript", "name: string", "name: number"),
        ("typescript", "made: boolean", "made: string"),
        ("typescript", '"cart"', "1"),
        ("typescript", "// Prices.", '/// <reference types="node" />'),
        ("typescript", "return 5;", "return 5;\n  }\n  cost(): number {\n    return 6;"),
        ("typescript", "return 5;", "if (1) {"),
        ("typescript", "return 5;", "import('./globals');"),
        ("cpp", "int tax", "long tax"),
        ("cpp", "value * 3", "value.size()"),
        ("cpp", "size * 4", "1.5"),
        ("cpp", "return 5", "return 0"),
        ("cpp", "FLAG 6", "OTHER 6"),
        ("cpp", "int packed", "int loose"),
        ("cpp", "int count", "int number"),
        ("cpp", "int depth", "int width"),
        ("cpp", "x + 8", "x.y"),
        ("cpp", "  int count;", "  // Joined. \\\n  int count;"),
        ("java", "LIMIT = 3", "LIMIT = 4"),
        ("java", "java.io.IOException", "Exception"),
        ("java", "static int count", "static int number"),
        ("java", "Doubles.", "@deprecated"),
    ],
)
def test_what_another_file_can_depend_on_is_in_the_interface(language, old, new):
    assert not is_kept(language, old, new)


def test_a_string_that_swallows_a_function_changes_the_interface():
    text = "".join(f"def {name}() -> int:\n    {name} = 1\n    return 1\n" for name in "abc")
    swallowed = text.replace("a = 1", "a = '''").replace("c = 1", "'''")
    assert not keeps_interface(Change("a.py", text, swallowed), "python")


@pytest.mark.parametrize(
    ("change", "language"),
    [
        (Change("a.py", None, "# New.\n"), "python"),
        (Change("a.py", "# Old.\n", None), "python"),
        (Change("a.py", "# Old.\n", "# New.\n", known=False), "python"),
        (Change("a.js", "/** @type {string} */\nlet a;", "/** @type {number} */\nlet a;"), "javascript"),
    ],
)
def test_nothing_is_assumed_of_a_new_deleted_or_unseen_file_or_of_another_language(change, language):
    assert not keeps_interface(change, language)
