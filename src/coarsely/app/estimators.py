"""Which estimator `coarsely fit` builds, and which of its parameters each option sets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import coarsely
from coarsely.core.errors import InputError

BaselineName = Literal["logistic", "boosting"]
ModelName = Literal["scorecard", "woe", "calf", "binned-calf"]

_ESTIMATORS = {
    "scorecard": "Scorecard",
    "woe": "WoeScorecard",
    "calf": "StandardizedCalf",
    "binned-calf": "TableCalf",
}
_PARAMETERS = {
    "max_rules": ["max_rules", "max_features", "max_columns"],
    "bins": ["binning"],
    "horizon": ["horizons"],
    "direction": ["directions"],
    "require": ["required"],
    "special": ["special_values"],
}
"""The parameters that an option may set, where they are not named as it is."""


def new_estimator(model: ModelName | None, text: str | None, time: str | None = None) -> Any:
    if time is not None:
        if text is not None or model not in (None, "scorecard"):
            raise InputError("--time builds a scorecard. Leave out --model and --text.")
        return coarsely.SurvivalScorecard()
    if text is None:
        return getattr(coarsely, _ESTIMATORS[model or "scorecard"])()
    if model not in (None, "calf"):
        raise InputError(f"--text builds a CALF model. Leave out --model {model}.")
    return coarsely.TextCalf()


def set_options(estimator: Any, options: Mapping[str, Any]) -> None:
    """Set the parameter of each option that was given, and refuse one that does not apply."""
    known = estimator.get_params(deep=False)
    for option, value in options.items():
        own = [name for name in _PARAMETERS.get(option, [option]) if name in known]
        if value is not None and not own:
            raise InputError(
                f"--{option.replace('_', '-')} does not apply to this kind of model, a "
                f"{type(estimator).__name__}. Leave it out, or choose another --model."
            )
        if value is not None:
            estimator.set_params(**{own[0]: value})


def unfitted(estimator: Any) -> Any:
    """Copy a fitted estimator's settings, and hold it to the way in which it took its weights."""
    from sklearn.base import clone

    return clone(estimator).set_params(weighting=estimator.weighting_ or "auto")


def baseline_model(name: BaselineName | None, text: str | None) -> Any:
    """Return a usual rival, behind a binner so that it takes categories and gaps."""
    if name is None:
        return None
    if text is not None:
        raise InputError("--baseline takes a table of columns. Leave out --text, or --baseline.")
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    from coarsely import EqualFrequencyBinning, OptimalBinning

    if name == "logistic":
        return make_pipeline(OptimalBinning(encode="woe"), LogisticRegression(max_iter=1000))
    return make_pipeline(EqualFrequencyBinning(64), HistGradientBoostingClassifier(random_state=0))


def load_bins(path: Path) -> Any:
    from coarsely.binning.base import Binner

    if not isinstance(binner := coarsely.load(path), Binner):
        raise InputError(f"{path} holds no bins. Give --bins a file that coarsely bin --out wrote.")
    return binner
