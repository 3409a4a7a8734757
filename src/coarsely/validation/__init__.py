"""How far a model can be trusted: resampling, checks against noise, and drift."""
