"""The interface of a Python module: its text, less comment lines and the bodies that other modules cannot see."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, TypeGuard

from passive_lsp.core.diagnostic import split_lines

_Function = ast.FunctionDef | ast.AsyncFunctionDef
# These comments set options or give types. An `ignore` concerns only its own file, unless it is the first line.
_DIRECTIVE = re.compile(r"#\s*(?:type|pyright|ty|mypy):(?!\s*ignore).*")
_ESCAPE = re.compile(r"\\[^\r\n]")
_BLANK_OR_COMMENT = re.compile(r"\s*(?:$|#(?!\s*type:))")


class _Body(NamedTuple):
    """The body of a function that declares what it returns."""

    lines: list[str]
    function: _Function
    owner: ast.ClassDef | None


def has_same_interface(before: str, after: str) -> bool:
    earlier, later = _split(before), _split(after)
    if not (earlier and later and earlier[0] == later[0] and len(earlier[1]) == len(later[1])):
        return False
    changed = [(old, new) for old, new in zip(earlier[1], later[1], strict=True) if old.lines != new.lines]
    return all((shape := _shape(old)) is not None and shape == _shape(new) for old, new in changed)


@lru_cache(maxsize=2)  # One edit's result is the next one's start.
def _split(text: str) -> tuple[list[str], list[_Body]] | None:
    """The lines outside the bodies, and the bodies. None if this Python cannot parse the text."""
    try:
        # The parser would warn of invalid escapes, on the application's standard error.
        module = ast.parse(_ESCAPE.sub("__", text.removeprefix("\ufeff")))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    lines, outside, bodies, position = list(split_lines(text)), [], [], 0
    for function, owner in _functions(module.body, None):
        first = function.body[0]
        start, end = first.lineno - 1, function.end_lineno or 0
        if (function.returns or function.name == "__init__") and not lines[start].encode()[: first.col_offset].strip():
            outside += lines[position:start]
            bodies.append(_Body(lines[start:end], function, owner))
            position = end
    kept = [line for line in (*outside, *lines[position:]) if not _BLANK_OR_COMMENT.match(line)]
    return [*kept, *_DIRECTIVE.findall(text)], bodies


def _functions(body: list[ast.stmt], owner: ast.ClassDef | None) -> Iterator[tuple[_Function, ast.ClassDef | None]]:
    for node in body:
        if isinstance(node, _Function):
            yield node, owner
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node.body, node)
        elif isinstance(node, ast.If):
            yield from _functions([*node.body, *node.orelse], owner)


def _shape(body: _Body) -> tuple[object, ...] | None:
    """What checkers take from a body despite its signature. None if they infer a type from its code."""
    function, nodes = body.function, list(ast.walk(body.function))
    if any(isinstance(node, ast.Global) for node in nodes):
        return None
    assigned = _own_attributes(function, nodes) if body.owner else set()
    if body.owner and assigned and not assigned <= _declared_attributes(body.owner):
        return None
    declarations = [ast.dump(node.target) + ast.dump(node.annotation) for node in nodes if _declares_attribute(node)]
    yields = [type(node) for node in _own_nodes(function) if isinstance(node, ast.Yield | ast.YieldFrom)]
    # A method with no real code may count as abstract.
    is_stub = all(isinstance(node, ast.Pass | ast.Raise) or _is_constant(node) for node in function.body)
    return (body.lines if is_stub else None), bool(yields), assigned, declarations


def _own_attributes(method: _Function, nodes: list[ast.AST]) -> set[str]:
    """The attributes that it sets on an object of its own class. `__new__` may give that object any name."""
    names = {argument.arg for argument in (*method.args.posonlyargs, *method.args.args)[:1]} | {"self", "cls"}
    return {
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if method.name == "__new__" or (isinstance(node.value, ast.Name) and node.value.id in names)
    }


def _declared_attributes(owner: ast.ClassDef) -> set[str]:
    """A bare `Final` or `ClassVar` leaves the type to be inferred."""
    methods = (node for node in owner.body if isinstance(node, _Function))
    in_methods = (node for method in methods for node in _own_nodes(method) if _declares_attribute(node))
    return {
        ast.unparse(node.target).removeprefix("self.")
        for node in (*owner.body, *in_methods)
        if isinstance(node, ast.AnnAssign) and not ast.unparse(node.annotation).endswith(("Final", "ClassVar"))
    }


def _own_nodes(function: _Function) -> Iterator[ast.AST]:
    """All that is in the function, but not in a function or class inside it."""
    waiting: list[ast.AST] = list(function.body)
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, _Function | ast.Lambda | ast.ClassDef):
            waiting += ast.iter_child_nodes(node)


def _declares_attribute(node: ast.AST) -> TypeGuard[ast.AnnAssign]:
    return isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Attribute)


def _is_constant(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
