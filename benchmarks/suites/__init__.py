"""One module for each area of the library. Each has a `cases()` generator."""
