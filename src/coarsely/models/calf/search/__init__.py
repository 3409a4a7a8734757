"""The exact best-first search behind CALF: one driver, and an objective for each kind of data."""
