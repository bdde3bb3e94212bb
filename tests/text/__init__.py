"""Compares the book's text with what its cells proved and computed. See docs/writing.md."""
