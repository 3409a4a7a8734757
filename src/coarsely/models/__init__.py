"""The searches that build a points model, and their scikit-learn estimators."""
