"""The warnings at the top of a model's page. The commands print the same ones."""

from collections.abc import Iterable
from typing import Any

from coarsely.points.printing import leak_text
from coarsely.points.training import Training

_CHANCE = "Luck alone can give such an AUC on so many rows: the model may be no better than chance."


def cautions(training: Training | None, results: Iterable[Any]) -> list[str]:
    """A result that is a text says why there is no such result."""
    found = [leak_text(training.leaks)] if training and training.leaks else []
    for result in results:
        if isinstance(result, str):
            found.append(result)
        if not getattr(result, "has_signal", True):
            # The other checks begin with their verdict.
            found.append(_CHANCE if hasattr(result, "fold_aucs") else str(result).splitlines()[0])
        if isinstance(own := getattr(result, "warnings", None), list | tuple):
            found += own
    return list(dict.fromkeys(found))
