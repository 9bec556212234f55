"""The SQL condition `where`, rewritten so that it compares text with explicit casts."""
