"""Errors, redaction, formatting and logging. Standard library only."""
