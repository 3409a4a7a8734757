from .core.errors import CoarselyWarning as CoarselyWarning
from .core.errors import InputError as InputError
from .core.errors import LimitError as LimitError
from .core.errors import ParameterError as ParameterError
from .plots.dispatch import plot as plot
