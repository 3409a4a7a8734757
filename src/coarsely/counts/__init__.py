"""Give each value a small code, count the codes, and do arithmetic on the counts."""
