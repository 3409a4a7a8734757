"""`report`: one HTML page of a fitted model, binner or network, with any results."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from coarsely.binning.base import Binner
from coarsely.core.checks import refuse
from coarsely.core.errors import InputError
from coarsely.export.model_file import model_text
from coarsely.files.writing import write_text
from coarsely.flow.network import InformationNetwork
from coarsely.reports.bins import binner_parts
from coarsely.reports.card import Origin, model_parts
from coarsely.reports.cautions import cautions
from coarsely.reports.flow import flow_page
from coarsely.reports.pages import render
from coarsely.reports.sections import sections_of
from coarsely.validation.frozen import Frozen


def report(obj: Any, path: str | PathLike[str], *results: Any) -> None:
    """Write one HTML file, which needs no network and holds no rows, for a reviewer to read.

    Args:
        obj: A fitted model, a `PointsModel`, a Pipeline that ends in a model, a binner or an
            `InformationNetwork`.
        path: The file to write. It is replaced whole or not at all.
        results: What `validate`, `evaluate`, `drift` or another check returned, or any frames.

    Examples:
        >>> import pathlib, tempfile
        >>> from coarsely import Scorecard, validate
        >>> card = Scorecard().fit([[1], [2]] * 50, [0, 1] * 40 + [1, 0] * 10)
        >>> path = pathlib.Path(tempfile.mkdtemp(), "card.html")
        >>> report(card, path, validate(card, [[1], [2]] * 20, [0, 1] * 15 + [1, 0] * 5))
        >>> "Accuracy on new rows" in path.read_text("utf-8")
        True
    """
    if not isinstance(path, str | PathLike):
        refuse("path", "the file to write, before any results", path)
    write_text(Path(path), page(obj, results, Origin()))


def page(obj: Any, results: Sequence[Any], origin: Origin) -> str:
    """Return the text of the page."""
    if isinstance(obj, InformationNetwork):
        return flow_page(obj, results)
    if isinstance(obj, Binner):
        template, parts, training = "bins.html", binner_parts(obj), None
    else:
        frozen = Frozen.of(obj, "Beside a binner or a network, a report")
        (template, parts), training = model_parts(frozen, origin), frozen.training
    return render(
        template,
        warnings=cautions(training, results),
        sections=[section for result in results for section in sections_of(result)],
        checksum=_checksum(obj, origin.saved),
        **parts,
    )


def _checksum(obj: Any, saved: str | bytes | None) -> str | None:
    try:
        return str(json.loads(saved or model_text(obj))["checksum"])
    except InputError:  # a pipeline with steps that a model file cannot hold
        return None
