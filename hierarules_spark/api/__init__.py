"""The public functions and `Result`. Orchestration only."""
