"""Conversion of transaction rows to counted baskets of node ids."""
