"""How often errbar's intervals hold the true value.

Each scenario samples a large, fixed population with replacement. So the true value is exactly the
metric on that population, which `reference` computes without errbar.
"""
