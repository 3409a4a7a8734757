"""CALF, the point scorecard, and their validation."""
