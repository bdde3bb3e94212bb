"""From the values of a formula's expressions to the columns of X, and their names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import combinations, product
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms.contrasts import Contrasts, CustomContrasts, TreatmentContrasts

from ..define.symbols import Array
from ..display import listed
from ..model.blocks import ALL
from ..model.design import Design
from ..model.factors import Codes, Effect, design_of
from .expressions import Expression
from .syntax import Term


@dataclass(frozen=True)
class Numbers:
    """An expression that gives numbers: one column, or several, as a spline does."""

    columns: list[str]

    def width(self, full: bool) -> int:
        return len(self.columns)

    def names(self, full: bool) -> list[str]:
        return self.columns


@dataclass(frozen=True)
class Factor:
    """An expression that gives levels, and the contrasts that turn them into columns."""

    label: str
    levels: pd.Index
    contrasts: Contrasts = field(default_factory=TreatmentContrasts)
    is_boolean: bool = False

    def width(self, full: bool) -> int:
        """The number of columns: one for each level if `full`, and otherwise one fewer."""
        if isinstance(self.contrasts, CustomContrasts):
            return int(self.contrasts.contrasts.shape[1])
        return len(self.levels) if full else len(self.levels) - 1

    def names(self, full: bool) -> list[str]:
        if self.is_boolean:  # the column for True is the variable itself
            return [f"{self.label}[False]", self.label] if full else [self.label]
        levels = self.levels.tolist()
        form = self.contrasts.get_factor_format(levels, reduced_rank=not full)
        suffixes = self.contrasts.get_coding_column_names(levels, reduced_rank=not full)
        return [form.format(name=self.label, field=suffix) for suffix in suffixes]

    def coding(self, full: bool) -> Array:
        """The value of each column at each level, with a row for each level."""
        if self.contrasts == TreatmentContrasts():  # the usual case, and slow in formulaic
            indicators = np.eye(len(self.levels))
            return indicators if full else indicators[:, 1:]
        try:
            coding = self.contrasts.get_coding_matrix(self.levels.tolist(), reduced_rank=not full)
        except ValueError as error:
            raise ValueError(
                f"The contrasts of {self.label} do not suit its levels, "
                f"{listed(map(repr, self.levels.tolist()))}. {error}"
            ) from None
        return np.asarray(coding, dtype=float)


@dataclass(frozen=True)
class Piece:
    """A term, or a part of one, with the factors in it that have a column for every level."""

    term: Term
    full: frozenset[Expression]


@dataclass(frozen=True)
class Encoding:
    """The columns of X that some terms make."""

    terms: list[Term]
    variables: Mapping[Expression, Numbers | Factor]

    @cached_property
    def pieces(self) -> list[Piece]:
        """Code each term so that it adds to the earlier terms just what they do not span.

        With a column for every level, a:b spans four things: a constant, the contrasts of a, the
        contrasts of b, and their products. Those that no earlier term gave are this term's. The
        method is patsy's: see "Redundancy and categorical factors" in its manual.
        """
        spanned: set[frozenset[Expression]] = set()
        found = []
        for term in self.terms:
            factors = [name for name in term if isinstance(self.variables[name], Factor)]
            pieces: list[Piece] = []
            for size in range(len(factors) + 1):
                for chosen in combinations(factors, size):
                    part = tuple(name for name in term if name in chosen or name not in factors)
                    if frozenset(part) not in spanned:
                        spanned.add(frozenset(part))
                        pieces = _joined(pieces, Piece(part, frozenset()))
            found += [piece for piece in pieces if self._width(piece)]
        return found

    def width(self) -> int:
        """The number of columns, counted without making any."""
        return sum(map(self._width, self.pieces))

    def _width(self, piece: Piece) -> int:
        return prod(variable.width(full) for variable, full in self._members(piece))

    def _members(self, piece: Piece) -> list[tuple[Numbers | Factor, bool]]:
        return [(self.variables[name], name in piece.full) for name in piece.term]

    def names(self) -> list[str]:
        """The name of each column. In an interaction the first variable changes fastest."""
        names = []
        for piece in self.pieces:
            each = [variable.names(full) for variable, full in self._members(piece)]
            names += [":".join(parts[::-1]) or "Intercept" for parts in product(*each[::-1])]
        return names

    def design(self, values: Mapping[Expression, Array], count: int) -> Design:
        """X, from the level codes of each factor and the columns of each other variable."""
        codes = {
            name: Codes(values[name], len(variable.levels))
            for name, variable in self.variables.items()
            if isinstance(variable, Factor)
        }
        effects, width = [], 0
        for piece in self.pieces:
            effects += self._effects(piece, values, codes, first=width)
            width += self._width(piece)
        return design_of(effects, (count, width))

    def _effects(
        self,
        piece: Piece,
        values: Mapping[Expression, Array],
        codes: Mapping[Expression, Codes],
        first: int,
    ) -> list[Effect]:
        """A piece's effects: one for each choice of a column from each of its numeric variables."""
        members = self._members(piece)
        factors = tuple(codes[name] for name in piece.term if name in codes)
        contrasts = tuple(v.coding(full) for v, full in members if isinstance(v, Factor))
        # The piece's places in X, from `first` on, with an axis for each variable.
        widths = [variable.width(full) for variable, full in members]
        places = first + np.arange(prod(widths)).reshape(widths, order="F")
        choices: list[Any] = [
            [ALL] if name in codes else range(width)
            for name, width in zip(piece.term, widths, strict=True)
        ]
        effects = []
        for choice in product(*choices):
            chosen = zip(piece.term, choice, strict=True)
            numbers = [values[name][:, j] for name, j in chosen if name not in codes]
            number = reduce(np.multiply, numbers) if numbers else None
            effects.append(Effect(factors, contrasts, number, places[choice].ravel("F")))
        return effects


def _joined(pieces: list[Piece], new: Piece) -> list[Piece]:
    """Add a piece. If another lacks just one of its factors, the two are that factor in full."""
    for old in pieces:
        extra = frozenset(new.term) - frozenset(old.term)
        if len(extra) == 1 and len(old.term) + 1 == len(new.term) and old.full == new.full:
            others = [piece for piece in pieces if piece is not old]
            return _joined(others, Piece(new.term, new.full | extra))
    return [*pieces, new]
