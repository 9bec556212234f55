"""Writing and loading runs."""
