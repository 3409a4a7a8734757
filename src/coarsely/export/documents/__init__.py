"""The documents of the model file. Their fields are the format, so a released one never changes."""
