"""The arithmetic that a scenario may hold. A formula is interpreted, never executed."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache

from pipeline.core import suggest

MAX_LENGTH = 300
_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "min": min,
    "max": max,
    "round": lambda value, digits=0: round(value, int(digits)),
}
_ALLOWED = "Use numbers such as 2290 or 0.5, names of figures, + - * / **, brackets, min, max and round."


@lru_cache(maxsize=1024)
def _parse(formula: str) -> ast.expr:
    if len(formula) > MAX_LENGTH:
        raise ValueError(f"a formula may have {MAX_LENGTH} characters. Split it into several figures.")
    try:
        return ast.parse(formula.strip(), mode="eval").body
    except SyntaxError:
        raise ValueError(f"'{formula}' is not a formula. {_ALLOWED}") from None


def names_in(formula: str) -> set[str]:
    return {node.id for node in ast.walk(_parse(formula)) if isinstance(node, ast.Name)} - set(_FUNCTIONS)


def evaluate(formula: str, figures: Mapping[str, float]) -> float:
    def value(node: ast.expr) -> float:
        match node:
            case ast.Constant(int() | float() as number):
                return float(number)
            case ast.Name(name) if name in figures:
                return figures[name]
            case ast.Name(name):
                raise ValueError(f"there is no figure '{name}'. {suggest(name, figures)}")
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](value(left), value(right))
            case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
                return _FUNCTIONS[name](*map(value, arguments))
        raise ValueError(f"'{ast.unparse(node)}' is not allowed in a formula. {_ALLOWED}")

    try:
        result = value(_parse(formula))
    except (ArithmeticError, TypeError) as error:
        raise ValueError(f"'{formula}' cannot be computed: {error}.") from None
    if not math.isfinite(result):
        raise ValueError(f"'{formula}' has no finite value.")
    return result
