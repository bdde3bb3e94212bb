"""Arbitrary smooth functions, in a form that is safe to substitute into.

SymPy writes b''(x) as a derivative that holds b(x), so the hypothesis b(x) = 0 would make b''(x)
zero too. Here each derivative is a function in its own right.
"""

from functools import cache
from typing import Any, ClassVar

import sympy as sp
from sympy.core.function import AppliedUndef


class Smooth(sp.Function):
    """A partial derivative of an arbitrary real function, with `orders` for its arguments."""

    original: ClassVar[Any]
    orders: ClassVar[tuple[int, ...]]
    _diff_wrt = True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        orders = list(self.orders)
        orders[argindex - 1] += 1
        return _smooth(self.original, tuple(orders))(*self.args)

    def _eval_evalf(self, prec: int) -> None:
        """It has no numerical value, even if mpmath has a function of the same name."""


@cache
def _smooth(original: Any, orders: tuple[int, ...]) -> Any:
    members = {"original": original, "orders": orders, "is_real": True}
    if not any(orders):  # a positive function need not have a positive derivative
        members |= {f"is_{fact}": holds for fact, holds in original.default_assumptions.items()}
    suffix = "'" * orders[0] if len(orders) == 1 else "".join(map(str, orders)) * any(orders)
    return type(original.__name__ + suffix, (Smooth,), members)


def with_smooth_functions(expression: sp.Basic) -> sp.Basic:
    """Replace each of SymPy's undefined functions by a `Smooth` one."""
    if not expression.has(AppliedUndef):
        return expression
    if isinstance(expression, sp.MatrixBase):
        return expression.applyfunc(with_smooth_functions)
    parts = [with_smooth_functions(part) for part in expression.args]
    if isinstance(expression, AppliedUndef):
        return _smooth(expression.func, (0,) * len(parts))(*parts)
    return expression.func(*parts)
