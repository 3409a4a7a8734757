"""Information flow between series: transfer entropy, its significance, and networks."""
