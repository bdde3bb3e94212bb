"""Ties for the pages that have no cells. Each module is named for its page, and has `tie(text)`."""
