"""Links, families, and the formulas for one observation that follow from them.

Read `families` and `links`, then `derivation`, which is the mathematics, and `formulas`, which
evaluates it. The other modules keep those formulas accurate in floats, or work out what a user's
own link or variance function leaves unsaid. Exact work needs only SymPy and NumPy.
"""
