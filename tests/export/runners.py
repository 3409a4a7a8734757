"""Run an exported Python module, and a PMML document in a real engine."""

import functools
import shutil

import pytest

from coarsely import to_pmml, to_python


def python_score(model):
    """Return the `score` function of a model's exported module."""
    module = {}
    exec(compile(to_python(model), "exported.py", "exec"), module)
    return module["score"]


@functools.cache
def _java():
    if not shutil.which("java"):
        pytest.skip("the PMML engine needs Java")
    import jpmml_evaluator

    return jpmml_evaluator.make_backend("py4j")  # a process of its own, which ends with this one


def pmml_results(model, frame):
    """Return a dict of results for each row of a polars frame. A refused row has no score."""
    import jpmml_evaluator
    import pandas as pd

    evaluator = jpmml_evaluator.make_evaluator(to_pmml(model).encode(), backend=_java()).verify()
    columns = {}
    for name in (field.getName() for field in evaluator.getInputFields()):
        values = frame[name].to_list()
        if frame[name].dtype.is_temporal():
            values = [value and value.isoformat() for value in values]
        columns[name] = pd.Series(values, dtype=object)
    results = evaluator.evaluateAll(pd.DataFrame(columns or {"x": [0] * len(frame)}), parallelism=1)
    return results.astype(object).where(results.notna(), None).to_dict("records")
