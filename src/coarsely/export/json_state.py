"""An estimator as JSON: its parameters, and the fitted state that its class annotates.

The annotations are the schema. They say which classes a file may build, so a file never does.
"""

import dataclasses
import functools
import importlib
import operator
import types
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    TypeAdapter,
    create_model,
)

from coarsely.core.errors import InputError
from coarsely.core.types import Array
from coarsely.export.consistency import check_consistent
from coarsely.export.json_values import (
    Json,
    Strict,
    dump_array,
    dump_value,
    load_array,
    load_value,
)

_OWN_CLASSES = [
    *["Chi2Binning", "EqualFrequencyBinning", "EqualWidthBinning", "IsotonicBinning"],
    *["KMeansBinning", "ManualBinning", "OptimalBinning", "TreeBinning", "Chi2Selector"],
    *["Calf", "CalfCV", "TableCalf", "TextCalf", "Scorecard", "InformationNetwork"],
    *["DiscreteTransferEntropy", "DiscretePartialTransferEntropy", "DiscreteSelfEntropy"],
]
MODULES = dict.fromkeys(_OWN_CLASSES, "coarsely") | {
    "Pipeline": "sklearn.pipeline",
    "StandardScaler": "sklearn.preprocessing",
    "LabelBinarizer": "sklearn.preprocessing",
    "OneVsRestClassifier": "sklearn.multiclass",
}
"""Every class that a file can hold, and where it comes from."""

_INPUT = {"n_features_in_": int | None, "feature_names_in_": Array | None}
_SCIKIT_LEARN_STATE: dict[str, dict[str, Any]] = {
    "Pipeline": {},
    "StandardScaler": _INPUT
    | dict.fromkeys(["mean_", "var_", "scale_"], Array | None)
    | {"n_samples_seen_": int | float | Array},
    "LabelBinarizer": {"classes_": Array, "y_type_": str, "sparse_input_": bool},
    "OneVsRestClassifier": _INPUT
    | {"estimators_": list[Any], "classes_": Array, "label_binarizer_": Any},
}


class _StoredEstimator(Strict):
    name: str = Field(alias="class")
    parameters: dict[str, Any]
    fitted: dict[str, Any] | None
    output: Literal["default", "pandas", "polars"] = "default"


def dump_estimator(estimator: Any) -> Json:
    name = type(estimator).__name__
    if name not in MODULES or type(estimator) is not _find_class(name):
        raise InputError(
            f"A {name} cannot be saved. A model file holds coarsely's estimators, alone or with "
            "scikit-learn's Pipeline, StandardScaler and OneVsRestClassifier."
        )
    parameters = estimator.get_params(deep=False)
    parameters.pop("memory", None)
    fields = _state_types(name)
    state = {field: dump_state(getattr(estimator, field, None)) for field in fields}
    stored = {
        "class": name,
        "parameters": {key: dump_value(value, _parameter) for key, value in parameters.items()},
        "fitted": state if any(field in vars(estimator) for field in fields) else None,
    }
    # scikit-learn has no public way to ask what set_output was told.
    output = getattr(estimator, "_sklearn_output_config", {}).get("transform")
    return stored | ({"output": output} if output else {})


def load_estimator(data: Json) -> Any:
    stored = _StoredEstimator.model_validate(data)
    if stored.name not in MODULES:
        raise ValueError(f"{stored.name!r} is not a class that a model file can hold")
    parameters = {
        key: load_value(value, load_estimator) for key, value in stored.parameters.items()
    }
    if "memory" in parameters:  # a Pipeline would unpickle what it finds there
        raise ValueError("a Pipeline's memory cannot be restored")
    estimator = _find_class(stored.name)(**parameters)
    if stored.fitted is not None:
        for field, value in _state_reader(stored.name).validate_python(stored.fitted).items():
            if value is not None or field not in _INPUT:
                setattr(estimator, field, value)
        check_consistent(estimator)
    if stored.output != "default":
        estimator.set_output(transform=stored.output)
    return estimator


def dump_state(value: Any) -> Json:
    """Return JSON for a value whose type is annotated, and so need not be spelled out."""
    if dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        kind: Any = type(value)
        fields = {name: dump_state(getattr(value, name)) for name in _field_types(kind)}
        return {"class": kind.__name__} | fields
    if isinstance(value, np.ndarray):
        return dump_array(value, dump_estimator)
    if isinstance(value, tuple | list):
        return list(map(dump_state, value))
    if isinstance(value, Mapping):
        return [dump_state(pair) for pair in value.items()]
    return dump_value(value, dump_estimator)


def stored_type(annotation: Any) -> Any:
    """Return a type by which pydantic checks what `dump_state` wrote, and builds the value."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is NDArray:  # from NumPy 2.5, an alias that subscripting does not expand
        return stored_type(np.ndarray[Any, np.dtype[arguments[0]]])  # type: ignore[valid-type]
    if origin is np.ndarray or annotation is np.ndarray:
        dtype = get_args(arguments[1])[0] if arguments else Any
        return Annotated[Any, PlainValidator(functools.partial(_array_of, dtype))]
    if origin in (Union, types.UnionType):
        return functools.reduce(operator.or_, map(stored_type, arguments))
    if origin in (tuple, list):
        return origin[tuple(each if each is ... else stored_type(each) for each in arguments)]
    if origin in (dict, Mapping):
        return Annotated[stored_type(list[tuple[*arguments]]), AfterValidator(dict)]  # type: ignore[valid-type]
    if origin is Literal or annotation is types.NoneType:
        return annotation
    if dataclasses.is_dataclass(annotation) or hasattr(annotation, "_fields"):
        name, build = annotation.__name__, annotation
        record = _record(name, {"class": Literal[name]} | _field_types(annotation))
        return Annotated[record, AfterValidator(lambda got: got.pop("class") and build(**got))]
    free = functools.partial(load_value, other=load_estimator)
    if annotation is float:
        return Annotated[StrictFloat, BeforeValidator(free)]
    if annotation is Any or annotation is object:
        return Annotated[Any, PlainValidator(free)]
    if hasattr(annotation, "get_params"):
        return Annotated[Any, PlainValidator(functools.partial(_estimator_of, annotation))]
    return {bool: StrictBool, int: StrictInt, str: StrictStr}[annotation]


def _record(name: str, fields: dict[str, Any]) -> Any:
    """Return a type for an object with exactly these fields, which validates to a dict."""
    declared: dict[str, Any] = {
        f"field{i}": (stored_type(annotation), Field(alias=field))
        for i, (field, annotation) in enumerate(fields.items())
    }
    model = create_model(name, __config__=ConfigDict(extra="forbid"), **declared)
    return Annotated[
        model, AfterValidator(lambda got: dict(zip(fields, vars(got).values(), strict=True)))
    ]


@functools.cache
def _state_reader(name: str) -> TypeAdapter[dict[str, Any]]:
    return TypeAdapter(_record(name, _state_types(name)))


@functools.cache
def _state_types(name: str) -> dict[str, Any]:
    if name in _SCIKIT_LEARN_STATE:
        return _SCIKIT_LEARN_STATE[name]
    hints = get_type_hints(_find_class(name))
    return {field: hints[field] for field in hints if field[-1] == "_" and field[0] != "_"}


@functools.cache
def _field_types(record: Any) -> dict[str, Any]:
    hints = get_type_hints(record)
    names = getattr(record, "_fields", None) or [
        f.name for f in dataclasses.fields(record) if f.init
    ]
    return {name: hints[name] for name in names}


def _find_class(name: str) -> Any:
    return getattr(importlib.import_module(MODULES[name]), name)


def _array_of(dtype: Any, data: Json) -> Array:
    array = load_array(data, load_estimator)
    if dtype is not Any and array.dtype != dtype:
        raise ValueError(f"the dtype must be {np.dtype(dtype)}, not {array.dtype}")
    return array


def _estimator_of(kind: type, data: Json) -> Any:
    estimator = load_estimator(data)
    if not isinstance(estimator, kind) or data["fitted"] is None:
        raise ValueError(f"it must be a fitted {kind.__name__}")
    return estimator


def _parameter(value: Any) -> Json:
    """Splitters and random generators serve only in fitting, which then refuses this text."""
    if hasattr(value, "fit"):
        return dump_estimator(value)
    if hasattr(value, "__array__"):
        return dump_value(np.asarray(value), _parameter)
    return f"<a {type(value).__name__}, which a model file does not keep>"
