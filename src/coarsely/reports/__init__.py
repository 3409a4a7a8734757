"""HTML pages from fitted objects and results."""
