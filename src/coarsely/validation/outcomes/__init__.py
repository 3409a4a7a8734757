"""Validation and cross-validation of the models of an amount and of a time to event."""
