"""Which document each estimator has, and the documents of scikit-learn's own."""

import importlib
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from coarsely.core.errors import InputError
from coarsely.export.documents import bins, flow, points
from coarsely.export.documents.inputs import Estimator, OnTable
from coarsely.export.documents.values import (
    Json,
    Real,
    TypedArray,
    dump_array,
    dump_value,
    load_array,
    load_value,
    require,
)
from coarsely.points.model import PointsModel


class OnArray(Estimator):
    """One of scikit-learn's estimators."""

    width: int | None = Field(description="The number of input columns.")
    names: list[str] | None = None

    @classmethod
    def state(cls, estimator: Any) -> dict[str, Any]:
        own = vars(estimator)
        return {"width": own.get("n_features_in_"), "names": own.get("feature_names_in_")}

    def restore(self, estimator: Any) -> None:
        if self.width is not None:
            estimator.n_features_in_ = self.width
        if self.names is not None:
            estimator.feature_names_in_ = np.array(self.names, object)


class Scaling(OnArray):
    """A StandardScaler."""

    means: list[Real] | None
    variances: list[Real] | None
    scales: list[Real] | None
    rows: Any = Field(description="The rows seen, or a list of those in each column.")

    @classmethod
    def state(cls, estimator: Any) -> dict[str, Any]:
        own = {"means": estimator.mean_, "variances": estimator.var_, "scales": estimator.scale_}
        return (
            super().state(estimator)
            | own
            | {"rows": np.asarray(estimator.n_samples_seen_).tolist()}
        )

    def restore(self, estimator: Any) -> None:
        super().restore(estimator)
        needed = [self.means] * bool(estimator.with_mean) + [self.scales] * bool(estimator.with_std)
        require(all(len(part or ()) == self.width for part in needed), "a scaler does not fit")
        estimator.mean_, estimator.var_, estimator.scale_, estimator.n_samples_seen_ = (
            np.array(part, float) if isinstance(part, list) else part
            for part in (self.means, self.variances, self.scales, self.rows)
        )


class OneVsRest(OnArray):
    """A model for each class against the rest."""

    classes: TypedArray
    labelling: str = Field(description="binary, multiclass or multilabel-indicator.")
    sparse_labels: bool
    models: list[dict[str, Any]]

    @classmethod
    def state(cls, estimator: Any) -> dict[str, Any]:
        return super().state(estimator) | {
            "classes": dump_array(estimator.classes_),
            "labelling": estimator.label_binarizer_.y_type_,
            "sparse_labels": estimator.label_binarizer_.sparse_input_,
            "models": list(map(to_json, estimator.estimators_)),
        }

    def restore(self, estimator: Any) -> None:
        from sklearn.preprocessing import LabelBinarizer

        super().restore(estimator)
        labels = estimator.label_binarizer_ = LabelBinarizer(sparse_output=True)
        labels.y_type_, labels.sparse_input_ = self.labelling, self.sparse_labels
        labels.classes_ = estimator.classes_ = load_array(dict(self.classes))
        estimator.estimators_ = list(map(from_json, self.models))
        fitted = [model for model in estimator.estimators_ if hasattr(model, "classes_")]
        is_pair = len(labels.classes_) == 2 and self.labelling == "binary"
        require(len(fitted) == len(self.models) == len(labels.classes_) - is_pair, "a model lacks")
        require(hasattr(estimator.estimator, "fit"), "the wrapped model is not an estimator")


class Kind(NamedTuple):
    document: type[Estimator]
    methods: list[str]
    module: str = "coarsely"


_BINNERS = [
    "Chi2",
    "EqualFrequency",
    "EqualWidth",
    "Isotonic",
    "KMeans",
    "Manual",
    "Optimal",
    "Tree",
]
_ENTROPIES = [
    f"{measure}{quantity}Entropy"
    for measure in ("Discrete", "Gaussian", "KSG")
    for quantity in ("Transfer", "PartialTransfer", "Self")
]

KINDS = {
    "card": Kind(
        points.Card,
        ["Scorecard", "ScorecardRegressor", "SurvivalScorecard", "TableCalf", "WoeScorecard"],
    ),
    "calf": Kind(points.Calf, ["Calf", "CalfCV", "CalfRegressor", "StandardizedCalf", "TextCalf"]),
    "binning": Kind(bins.Binning, [f"{name}Binning" for name in _BINNERS]),
    "screening": Kind(bins.Screening, ["Chi2Selector"]),
    "entropy": Kind(flow.Entropy, _ENTROPIES),
    "network": Kind(flow.Network, ["InformationNetwork"]),
    "pipeline": Kind(Estimator, ["Pipeline"], "sklearn.pipeline"),
    "scaling": Kind(Scaling, ["StandardScaler"], "sklearn.preprocessing"),
    "one-vs-rest": Kind(OneVsRest, ["OneVsRestClassifier"], "sklearn.multiclass"),
}
"""Everything that a file can hold. Methods go by their public names, which never change."""

UNFITTED = "unfitted"
KIND_OF = {method: name for name, kind in KINDS.items() for method in kind.methods}


def to_json(obj: Any) -> Json:
    """Return the document of an estimator, or of a `PointsModel` by itself."""
    if isinstance(obj, PointsModel):
        kind, document = ("card", points.Card) if obj.is_card else ("calf", points.Calf)
        return _dumped(document, kind=kind, method=None, settings={}, **document.fields_of(obj))
    method = type(obj).__name__
    if method not in KIND_OF or type(obj) is not _find_class(method):
        raise InputError(
            f"A {method} cannot be saved. A model file holds coarsely's estimators, alone or with "
            "scikit-learn's Pipeline, StandardScaler and OneVsRestClassifier."
        )
    parameters = obj.get_params(deep=False)
    parameters.pop("memory", None)
    head = {
        "method": method,
        "settings": {key: dump_value(value, _setting) for key, value in parameters.items()},
        # scikit-learn has no public way to ask what set_output was told.
        "output": getattr(obj, "_sklearn_output_config", {}).get("transform", "default"),
    }
    if not is_fitted(obj):
        return _dumped(Estimator, kind=UNFITTED, **head)
    own = KINDS[KIND_OF[method]].document
    if _takes_weights(own):
        head |= {"weighting": obj.weighting_, "design_effect": obj.design_effect_}
    return _dumped(own, kind=KIND_OF[method], **head, **own.state(obj))


def read_document(data: Json) -> Estimator:
    kind, method = data["kind"], data["method"]
    is_value = method is None and kind in ("card", "calf")
    known = is_value or (method in KIND_OF and kind in (KIND_OF[method], UNFITTED))
    require(known, f"{method!r} is not a method that a {kind!r} can have")
    document = Estimator if kind == UNFITTED else KINDS[kind].document
    return document.model_validate(data, strict=True, from_attributes=False)


def from_json(data: Json) -> Any:
    document = read_document(data)
    if document.method is None:
        assert isinstance(document, points.Points)
        return document.fitted().model
    require("memory" not in document.settings, "a Pipeline would unpickle what is in its memory")
    settings = {key: load_value(value, from_json) for key, value in document.settings.items()}
    estimator = _find_class(document.method)(**settings)
    document.restore(estimator)
    if isinstance(document, OnTable) and _takes_weights(type(document)):
        estimator.weighting_, estimator.design_effect_ = document.weighting, document.design_effect
    if document.output != "default":
        estimator.set_output(transform=document.output)
    return estimator


def is_fitted(obj: Any) -> bool:
    if "steps" in vars(obj):
        return all(step in (None, "passthrough") or is_fitted(step) for _, step in obj.steps)
    return isinstance(obj, PointsModel) or any(name.endswith("_") for name in vars(obj))


def _takes_weights(document: type[Estimator]) -> bool:
    return issubclass(document, OnTable) and document not in (flow.Entropy, flow.Network)


def _dumped(document: type[Estimator], **fields: Any) -> Json:
    return document.model_validate(fields).model_dump(exclude_defaults=True)


def _find_class(method: str) -> Any:
    return getattr(importlib.import_module(KINDS[KIND_OF[method]].module), method)


def _setting(value: Any) -> Json:
    """Splitters and random generators serve only in fitting, which then refuses this text."""
    if hasattr(value, "fit"):
        return to_json(value)
    if hasattr(value, "__array__"):
        return dump_value(np.asarray(value), _setting)
    return f"<a {type(value).__name__}, which a model file does not keep>"
