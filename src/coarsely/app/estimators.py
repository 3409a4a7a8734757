"""Which estimator `coarsely fit` builds, and which of its parameters each option sets."""

from collections.abc import Mapping
from typing import Any, Literal

import coarsely
from coarsely.core.errors import InputError

ModelName = Literal["scorecard", "calf", "binned-calf"]

_ESTIMATORS = {"scorecard": "Scorecard", "calf": "StandardizedCalf", "binned-calf": "TableCalf"}
_PARAMETERS = {
    "max_rules": ["max_rules", "max_features", "max_columns"],
    "direction": ["directions"],
    "require": ["required"],
    "special": ["special_values"],
}
"""The parameters that an option may set, where they are not named as it is."""


def new_estimator(model: ModelName | None, text: str | None) -> Any:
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
