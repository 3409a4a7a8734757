"""A fitted model or binner as one SELECT, which gives the same results as Python."""

from collections.abc import Sequence
from typing import Any

from sklearn.utils.validation import check_is_fitted

from coarsely.binning.base import Binner
from coarsely.binning.bins import ColumnBins, slot_codes
from coarsely.binning.encodings import ENCODINGS
from coarsely.binning.tables import evidence, slots_in_use
from coarsely.core.checks import check_choice, check_int, refuse
from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_REASONS
from coarsely.data.schema import input_names
from coarsely.export.exported import exported
from coarsely.export.sql.bins import Result, look_up
from coarsely.export.sql.dialects import find_dialect
from coarsely.export.sql.inputs import Inputs
from coarsely.export.sql.query import Query
from coarsely.export.sql.scores import model_results, read_for
from coarsely.export.sql.syntax import case


def to_sql(
    obj: Any,
    table: str = "applicants",
    dialect: str = "duckdb",
    *,
    keep: Sequence[str] = (),
    reasons: int = 0,
) -> str:
    """Return a SELECT that scores, or bins, each row of a table.

    A model gives `score`, which is `points(X)`, and `probability`, which is `risk(X)`. A binner
    gives the columns of `transform`. A row that Python would refuse gets NULL.

    Args:
        obj: A card, a CALF model (also behind a `StandardScaler`) or a fitted binner.
        table: The table or view to read. Dots part a catalog and a schema from its name.
        dialect: "duckdb", "sqlite", "postgres", or any other that sqlglot writes.
        keep: Columns to copy into the result, such as an id.
        reasons: How many reasons a card gives for each row, with the points that each lost.

    Examples:
        >>> import duckdb, polars as pl
        >>> from coarsely import Scorecard
        >>> frame = pl.DataFrame({"age": [20, 60] * 50})
        >>> model = Scorecard().fit(frame, [1, 0] * 40 + [0, 1] * 10)
        >>> database = duckdb.connect().execute("CREATE TABLE applicants AS SELECT 25 AS age")
        >>> age, score, probability = database.execute(to_sql(model, keep=["age"])).fetchone()
        >>> age, round(probability, 2)
        (25, 0.79)
    """
    target, n_reasons = find_dialect(dialect), check_int("reasons", reasons, 0, MAX_REASONS)
    kept = [keep] if isinstance(keep, str) else keep
    if not isinstance(kept, list | tuple) or not all(isinstance(name, str) for name in kept):
        refuse("keep", "a list of column names", keep)
    model = None if isinstance(obj, Binner) else exported(obj, "SQL").model
    if n_reasons and not (model and model.is_card):
        raise InputError("Only a card gives reasons. Ask for none.")
    if model is None:
        check_is_fitted(obj)
    query = Query(target, table, input_names(model.schema if model else obj.schema_))
    results = model_results(query, model, n_reasons) if model else _bin_results(query, obj)
    return query.select(results, list(dict.fromkeys(kept)))


def _bin_results(query: Query, binner: Binner) -> dict[str, str]:
    check_choice("encode", binner.encode, ENCODINGS)
    inputs, encoded = Inputs(query, binner.schema_), []
    for j, bins in enumerate(binner.bins_.columns):
        value = read_for(inputs, j, bins)
        encoded += [look_up(query, value, bins, own) for own in _slot_results(binner, bins)]
    if guard := inputs.guard():
        encoded = [case([(guard, result)]) for result in encoded]
    names = binner.bins_.output_names(list(inputs.names), binner.encode)
    return dict(zip(map(str, names), encoded, strict=True))


def _slot_results(binner: Binner, bins: ColumnBins) -> list[Sequence[Result]]:
    """Return, for each output column that comes of these bins, the result of each slot."""
    if binner.encode == "label":
        return [bins.labels()]
    if binner.encode == "woe":
        if binner.bins_.target.task == "none":
            raise InputError('encode="woe" needs a target. Pass y to fit.')
        return list(evidence(bins, binner.bins_.target)[0].T.tolist())
    codes = slot_codes(bins)
    if binner.encode == "onehot":
        return [(codes == code).astype(int).tolist() for code in codes[slots_in_use(bins)]]
    return [codes.tolist()]
