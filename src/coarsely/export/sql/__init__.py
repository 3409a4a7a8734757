"""A fitted model or binner as a query."""
