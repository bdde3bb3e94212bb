"""What is claimed, and the ways in which a claim can fail."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Sign: TypeAlias = Literal["=", "!=", "<", "<=", ">", ">="]
SIGNS: dict[Sign, str] = {"=": "=", "!=": r"\ne", "<": "<", "<=": r"\le", ">": ">", ">=": r"\ge"}


@dataclass(frozen=True)
class Relation:
    """An equation or inequality between two scalars or matrices: a claim, or a hypothesis."""

    left: Any
    sign: Sign
    right: Any

    @property
    def gap(self) -> Any:
        """The difference of the sides, taken so that an inequality says it is not negative."""
        if self.sign in ("<", "<="):
            return self.right - self.left
        return self.left - self.right

    @property
    def strict(self) -> bool:
        return self.sign in ("<", ">")


class FalseStep(AssertionError):
    """A step of a derivation is false. The message gives a counterexample."""

    def _render_traceback_(self) -> list[str]:
        """In a notebook the sentence is enough: the fault is in the cell, not in the package."""
        return [str(self)]


class UnprovedStep(FalseStep):
    """A step could not be proved, and no counterexample was found. It may well be true."""
