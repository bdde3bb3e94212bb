"""The limits that the reference states are the package's own."""

from glmnotes.model import exact
from glmnotes.read import inputs


def tie(text):
    text.numbers(inputs.MOST_COLUMNS, exact.MOST_ENTRIES)
