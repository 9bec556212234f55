"""Read-only operations on a run."""
