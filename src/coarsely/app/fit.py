"""`coarsely fit`: from a file to a model, its held-out accuracy, a model file and a report."""

from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Context, Option

from coarsely.app import bin_options
from coarsely.app.card import ReasonCodes
from coarsely.app.estimators import (
    BaselineName,
    ModelName,
)
from coarsely.app.options import (
    Drop,
    File,
    Groups,
    Positive,
    Target,
    Time,
    Weight,
    WeightingChoice,
    reads_table,
)
from coarsely.app.settings import Settings

if TYPE_CHECKING:
    from coarsely.files.options import ReadOptions

MODEL_NAME, REPORT_NAME, SETTINGS_NAME = "model.json", "report.html", "fit.toml"


def _count(text: str) -> Any:
    return Option(min=1, metavar="N", help=text)


def _number(text: str) -> Any:
    return Option(metavar="NUMBER", help=text)


@reads_table
def fit(
    context: Context,
    file: File,
    target: Target,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The folder for the model, its report and fit.toml."),
    ] = None,
    settings: Settings = None,
    positive: Positive = None,
    time: Time = None,
    horizon: Annotated[
        list[float] | None, Option(metavar="T", help="With --time, give risks by then. Repeatable.")
    ] = None,
    amount: Annotated[
        bool, Option("--amount", help="The target is an amount, even if it has few values.")
    ] = False,
    drop: Drop = None,
    weight: Weight = None,
    weighting: WeightingChoice = "auto",
    groups: Groups = None,
    model: Annotated[
        ModelName | None,
        Option(help="Points for rules (the default) or for all bins (woe), or a sum of columns."),
    ] = None,
    text: Annotated[
        str | None, Option(metavar="COLUMN", help="Choose words from this column, with CALF.")
    ] = None,
    max_rules: Annotated[int | None, _count("The most rules, columns or words.")] = None,
    max_points: Annotated[int | None, _count("The most points for a scorecard's rule.")] = None,
    rules: Annotated[
        Path | None, Option(metavar="FILE", help="Your own lines, as a card prints them.")
    ] = None,
    max_conditions: Annotated[int | None, _count("2 lets a line join two conditions.")] = None,
    require: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Put a column on the card. Repeatable.")
    ] = None,
    direction: bin_options.Direction = None,
    special: bin_options.Special = None,
    order: bin_options.Order = None,
    unknown: Annotated[
        Literal["neutral", "worst", "error"] | None,
        Option(help="What a value earns that training gave no evidence about."),
    ] = None,
    pdo: Annotated[float | None, _number("Points to double the odds, on a credit scale.")] = None,
    base_score: Annotated[
        float | None, _number("The score at the base odds. Default: 600.")
    ] = None,
    base_odds: Annotated[float | None, _number("The odds against the event there: 50.")] = None,
    reason_codes: ReasonCodes = None,
    bins: Annotated[
        Path | None, Option(metavar="FILE", help="For woe, the bins that coarsely bin saved.")
    ] = None,
    min_iv: Annotated[float | None, _number("For woe, a column's least IV: 0.02.")] = None,
    max_correlation: Annotated[float | None, _number("For woe, between two columns: 0.7.")] = None,
    alpha: Annotated[float | None, _number("For woe, the level that a column needs: 0.3.")] = None,
    penalty: Annotated[float | None, _number("For woe, the ridge penalty: 4.")] = None,
    objective: Annotated[
        Literal["auc", "t"] | None, Option(help="What CALF raises: the AUC, or Welch's t.")
    ] = None,
    repeats: Annotated[
        int | None, Option(min=1, metavar="N", help="Rounds of folds. Default: until it is steady.")
    ] = None,
    baseline: Annotated[
        BaselineName | None, Option(help="Compare with another model on the same folds.")
    ] = None,
    permutations: Annotated[int | None, _count("Test the model against shuffled labels.")] = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Build a model that adds up by hand, print it, and save it."""
    options = SimpleNamespace(**locals())
    from coarsely.app.fitting import fit_and_report

    fit_and_report(options)
