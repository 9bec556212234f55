"""Ragged arrays, hashing and the JIT decorator."""
