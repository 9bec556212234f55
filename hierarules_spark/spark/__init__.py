"""Spark helpers and PySpark workarounds."""
