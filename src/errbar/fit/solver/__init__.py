"""The solver: Newton's method, inside the method of multipliers wherever there is a kink.

`design` conditions the features, `smoothing` replaces each loss by a smooth one that lies below
it, `direction` solves Newton's equations, and `newton` takes the steps and judges the gap.
"""
