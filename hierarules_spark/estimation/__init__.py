"""Estimates the size of a result by sampling baskets and itemsets."""
