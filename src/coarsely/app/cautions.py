"""What `coarsely fit` and `coarsely validate` say beside their results, as their pages do."""

from collections.abc import Sequence
from typing import Any

from coarsely.app.terminal import note
from coarsely.points.training import Training
from coarsely.reports.cautions import cautions


def note_cautions(training: Training | None, results: Sequence[Any], shown: str = "") -> None:
    """Print each warning of the page, unless it is in what was already `shown`."""
    for text in cautions(training, results):
        if text not in shown:
            note(f"Warning: {text}")
