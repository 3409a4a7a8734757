"""What coarsely raises. Each message names the column or parameter, the cause and the remedy."""


class InputError(ValueError):
    """The data, or a file, cannot be used as given."""


class ParameterError(InputError):
    """A parameter has a value that is not allowed."""


class LimitError(InputError):
    """The work asked for is past one of the stated limits."""


class CoarselyWarning(UserWarning):
    """The result stands, but should be read with care."""
