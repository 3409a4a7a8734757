"""The classic bank scorecard: a logistic regression on the weight of evidence of bins."""
