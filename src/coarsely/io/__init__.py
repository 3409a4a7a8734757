"""Data files, the model file and SQL."""
