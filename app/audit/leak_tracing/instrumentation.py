"""Rewriting a user's source so that each statement passes its inputs and its value to the tracer."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

TRACER_NAME = "__modewalk_tracer__"  # in `builtins`
COMPILING_DECORATORS = re.compile(r"jit|vectorize|compile|tf\.function")
MUTATING_METHODS = re.compile(r"(partial_)?fit|train")
INDEXERS = ("loc", "iloc", "at", "iat")
PURE_FUNCTIONS = ("len", "int")


@dataclass(frozen=True)
class Statement:
    file: str
    line: int
    column: int
    variable: str
    source: str
    function_name: str

    @property
    def key(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Instrumenter(ast.NodeTransformer):
    """Turns `x = value` into `x = tracer.leave(tracer.enter(key, inputs), value, mutated)`."""

    def __init__(self, file: str, statements: dict[str, Statement]) -> None:
        """`statements` receives each statement that is rewritten, by its key."""
        self.file = file
        self.statements = statements
        self.function_name = ""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        if any(COMPILING_DECORATORS.search(ast.unparse(decorator)) for decorator in node.decorator_list):
            return node
        outer_name, self.function_name = self.function_name, node.name
        self.generic_visit(node)
        self.function_name = outer_name
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        node.value = self._wrap_value(node, node.value, ast.unparse(node.targets[0]))
        return node

    def visit_AnnAssign(self, node: Any) -> ast.AST:
        if node.value:
            node.value = self._wrap_value(node, node.value, ast.unparse(node.target))
        return node

    visit_AugAssign = visit_AnnAssign

    def visit_Return(self, node: ast.Return) -> ast.AST:
        if node.value:
            node.value = self._wrap_value(node, node.value, f"{self.function_name}()")
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        call = node.value
        if not isinstance(call, ast.Call):
            return node
        if isinstance(call.func, ast.Attribute) and call.func.attr in ("append", "extend") and len(call.args) == 1:
            if not isinstance(call.args[0], ast.Starred):
                call.args[0] = self._wrap_value(node, call.args[0], ast.unparse(call.func.value))
        elif mutated := _find_mutated(call):
            node.value = self._wrap_value(node, call, ast.unparse(mutated))
        return node

    def _wrap_value(self, node: ast.stmt, value: ast.expr, variable: str) -> ast.expr:
        if isinstance(value, ast.Constant):
            return value
        variable = variable.strip("()") if variable.startswith("(") else variable
        statement = Statement(self.file, node.lineno, node.col_offset, variable, ast.unparse(node), self.function_name)
        self.statements[statement.key] = statement
        inputs = dict.fromkeys(_find_inputs(value, _list_local_names(value)))
        getters = "".join(f"lambda: {source}, " for source in inputs)
        mutated = _find_mutated(value)
        mutated_getter = f"lambda: {ast.unparse(mutated)}" if mutated else "None"
        wrapper: Any = ast.parse(
            f"{TRACER_NAME}.leave({TRACER_NAME}.enter({statement.key!r}, ({getters})), None, {mutated_getter})",
            mode="eval",
        ).body
        for child in ast.walk(wrapper):
            ast.copy_location(child, value)
        wrapper.args[1] = value
        return wrapper


def _list_local_names(value: ast.expr) -> set[str]:
    """Return the names that comprehensions and lambdas bind within `value`."""
    nodes = list(ast.walk(value))
    targets = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return targets | {node.arg for node in nodes if isinstance(node, ast.arg)}


def _find_inputs(node: ast.AST, local_names: set[str]) -> Iterator[str]:
    """Yield the source of the largest expressions that read a variable, an attribute, columns or a slice."""
    is_visible = not any(isinstance(part, ast.Name) and part.id in local_names for part in ast.walk(node))
    if isinstance(node, ast.Attribute) and node.attr in INDEXERS:
        yield from _find_inputs(node.value, local_names)
    elif is_visible and _is_selection(node):
        yield ast.unparse(node)
    elif (
        is_visible
        and isinstance(node, ast.Subscript)
        and all(isinstance(part, ast.Name) for part in (node.value, node.slice))
    ):
        yield f"{TRACER_NAME}.select_columns({ast.unparse(node.value)}, {ast.unparse(node.slice)})"
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):  # a method reads its object
        for child in (node.func.value, *node.args, *node.keywords):
            yield from _find_inputs(child, local_names)
    else:
        for operand in ast.iter_child_nodes(node):
            yield from _find_inputs(operand, local_names)


def _is_selection(node: ast.AST) -> bool:
    """Whether `node` has no side effects and keeps the order of the rows."""
    if isinstance(node, ast.Attribute):
        return _is_selection(node.value)
    if isinstance(node, ast.Subscript):
        return _is_selection(node.value) and _is_ordered_index(node.slice)
    return isinstance(node, ast.Name)


def _is_ordered_index(index: ast.expr) -> bool:
    if isinstance(index, (ast.Tuple, ast.List)):
        return all(map(_is_ordered_index, index.elts))
    if isinstance(index, ast.Slice):
        calls = [node for node in ast.walk(index) if isinstance(node, ast.Call)]
        return index.step is None and all(ast.unparse(call.func) in PURE_FUNCTIONS for call in calls)
    return isinstance(index.operand if isinstance(index, ast.UnaryOp) else index, ast.Constant)


def _find_mutated(value: ast.expr) -> ast.expr | None:
    """Return the object that `value` fits, shuffles or changes in place."""
    for call in ast.walk(value):
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
            continue
        if call.func.attr == "shuffle" and call.args and _is_selection(call.args[0]):
            return call.args[0]
        is_fit = MUTATING_METHODS.match(call.func.attr) and (call.args or call.keywords)  # not torch's `train()`
        is_mutating = is_fit or any(keyword.arg == "inplace" for keyword in call.keywords)
        if is_mutating and _is_selection(call.func.value):
            return call.func.value
    return None
