"""What a fitted model turns into: the model file, and code for other systems."""
