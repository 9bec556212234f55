"""Complements and substitutes: pairs of nodes that baskets contain more or less often than expected."""
