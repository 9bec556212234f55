"""Runs FP-growth on Spark and builds the support table."""
