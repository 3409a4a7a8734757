"""Transfer entropy, its significance, and networks of series."""
