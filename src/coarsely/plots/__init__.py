"""Figures drawn from fitted objects and results."""
