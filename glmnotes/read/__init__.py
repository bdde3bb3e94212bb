"""From arrays, frames and formulas to checked data."""
