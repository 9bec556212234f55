"""Node ids for the baselines: an ancestor's id is the product's id with the lower bits cleared."""

LEVEL_SHIFTS = (26, 40, 52)  # the lowest bit of each level's code, from product type to department
