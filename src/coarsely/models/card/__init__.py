"""The search for a point scorecard."""
