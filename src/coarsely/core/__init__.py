"""Errors, kernels, threads, parameter checks, and tables as typed columns."""
