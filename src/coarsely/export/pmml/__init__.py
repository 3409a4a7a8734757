"""A fitted model as PMML 4.4."""
