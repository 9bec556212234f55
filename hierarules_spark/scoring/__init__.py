"""Applying a run to new baskets."""
