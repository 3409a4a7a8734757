"""Users' text inside the summaries that models and results print."""


def printable(name: str) -> str:
    """Return a name as it is, or quoted if it holds line breaks or terminal controls."""
    return name if name.isprintable() else repr(name)
