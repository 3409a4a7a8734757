"""The one intake: the schema, and tables, targets and weights from any library."""
