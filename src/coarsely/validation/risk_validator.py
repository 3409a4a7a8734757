"""From counts of new rows to the validation of a model of risk."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.types import Floats, Ints
from coarsely.data.categories import level_text
from coarsely.data.events import Event
from coarsely.data.schema import listing
from coarsely.data.weighting import WeightingOption
from coarsely.validation.drift import SCORE
from coarsely.validation.frozen import Frozen
from coarsely.validation.intervals import IS_EVENT, Calibration, Estimate, Sample
from coarsely.validation.risk_figures import risk_figures
from coarsely.validation.risk_result import Validation
from coarsely.validation.tally import Counter, NewRows, Tally, as_sample
from coarsely.validation.thresholds import ScoreCounts, cut_off_text, ratio, threshold_risk

_MOST_BANDS, _BAND_ROWS = 10, 20
_TOLERATED = 1.1
"""A ratio of observed to expected, or a slope, within this factor of 1 gets no warning."""


class RiskValidator:
    """Validates a model whose link gives the risk of an event."""

    def __init__(self, frozen: Frozen, weighting: WeightingOption, threshold: float | None) -> None:
        self._model, self._training, self._counter = frozen.model, frozen.training, Counter(frozen)
        self._weighting = weighting
        self._threshold = None if threshold is None else threshold_risk(frozen.model, threshold)

    def count(self, rows: NewRows) -> Tally:
        return self._counter(rows)

    def result(self, counts: Tally, library: str | None) -> Validation:
        model, (tally, kind) = self._model, counts.weighed(self._weighting)
        sample = as_sample(tally.cells, model.direction)
        require_both_classes(sample, model.event)
        scores = ScoreCounts(model.link(sample.totals), sample.counts, sample.totals)
        mean_risk = self._mean_risk(sample)
        threshold = mean_risk if self._threshold is None else self._threshold
        estimates, (calibration, gains) = self._figures(sample, threshold), _bands(sample, scores)
        tables: dict[str, Mapping[str, Any]] = {"gains": gains}
        if (bands := self._counter.bands) is not None:
            tables["drift"] = bands.compare(tally.binned.sum(axis=0), sample.size())
        if tally.has_by:
            tables["by"] = self._by_level(tally, threshold)
        return Validation(
            estimates=estimates,
            n_rows=round(sample.rows.sum()),
            n_events=round(sample.rows[:, 1].sum()),
            n_groups=None if sample.members is None else int(sample.n_units),
            weighting=kind,
            mean_risk=mean_risk,
            threshold=threshold,
            cut_off=cut_off_text(model, threshold, is_mean=self._threshold is None),
            scores=scores,
            calibration=calibration,
            tables=tables,
            model_warnings=(
                *self._seen_before(sample),
                *_accuracy_warnings(estimates, mean_risk),
                *_drift_warnings(tables.get("drift")),
            ),
            level_warnings=tuple(_level_warnings(tables.get("by"))),
            library=library,
        )

    def _mean_risk(self, sample: Sample) -> float:
        weights = sample.counts.sum(axis=1)
        return float(weights / weights.sum() @ self._model.link(sample.totals))

    def _figures(self, sample: Sample, threshold: float) -> dict[str, Estimate]:
        link = self._model.logistic
        flagged = (link(sample.totals) >= threshold)[:, None].astype(float)
        return risk_figures(sample, link.log_odds(sample.totals)) | {
            "approval_rate": sample.mean(1 - flagged),
            "sensitivity": sample.mean(flagged, IS_EVENT),
            "specificity": sample.mean(1 - flagged, 1 - IS_EVENT),
        }

    def _by_level(self, tally: Tally, threshold: float) -> dict[str, Any]:
        rows = []
        for level, cells, binned in tally.by_level():
            sample = as_sample(cells, self._model.direction)
            row = {
                "level": level,
                "rows": round(sample.rows.sum()),
                "events": round(sample.rows[:, 1].sum()),
                "mean_risk": self._mean_risk(sample),
            }
            for name, (value, low, high) in self._figures(sample, threshold).items():
                row |= {name: value, f"{name}_low": low, f"{name}_high": high}
            if (bands := self._counter.bands) is not None:
                shifts = bands.compare(binned, sample.size())
                row |= {"psi": shifts["psi"][0], "shift": shifts["shift"][0]}
                worst = int(np.argmax([-1, *shifts["psi"][1:]]))
                row |= {"most_shifted": shifts["column"][worst], "its_psi": shifts["psi"][worst]}
            rows.append(row | {"note": _lack(sample)})
        columns: dict[str, Any] = {key: [row[key] for row in rows] for key in rows[0]}
        approvals, notes = np.array(columns["approval_rate"]), columns.pop("note")
        return columns | {"approval_ratio": ratio(approvals, approvals.max()), "note": notes}

    def _seen_before(self, sample: Sample) -> Iterator[str]:
        seen, rising = self._training, slice(None, None, self._model.direction)
        if seen is None or len(seen.totals) < 3 or len(seen.totals) != len(sample.totals):
            return
        if np.allclose(seen.counts, sample.counts[rising], rtol=1e-9):
            yield (
                "These look like the rows that the model was fitted on, so the figures flatter it. "
                "Validate it on other rows."
            )


def require_both_classes(sample: Sample, event: Event) -> None:
    for seen, has in zip(sample.counts.sum(axis=0), ("Every", "No"), strict=True):
        if not seen:
            raise InputError(
                f"The new rows have only one class. {has} row has the event, {event}, so risks "
                "cannot be compared with outcomes. Give rows of both classes, or measure drift, "
                "which needs no labels."
            )


def _band_starts(weights: Floats, n_bands: int) -> Ints:
    """Cut nearest to each quantile. Where ties leave bands over, halve the heaviest that can be.

    Common totals among the safe rows then take no detail from the riskiest tenth.
    """
    before = np.append(0, weights.cumsum())
    quantiles = np.linspace(0, before[-1], n_bands + 1)
    ends = np.unique([0, *(np.abs(before - each).argmin() for each in quantiles), len(weights)])
    while len(ends) <= min(n_bands, len(weights)):
        band = np.where(np.diff(ends) > 1, np.diff(before[ends]), -1).argmax()
        start, stop = ends[band : band + 2]
        gaps = np.abs(before[start + 1 : stop] - (before[start] + before[stop]) / 2)
        ends = np.insert(ends, band + 1, start + 1 + gaps.argmin())
    return ends[:-1]


def _bands(sample: Sample, scores: ScoreCounts) -> tuple[Calibration, dict[str, Any]]:
    """Cut the totals into bands of equal weight, as nearly as ties allow."""
    weights: Floats = sample.counts.sum(axis=1)
    n_bands = int(np.clip(sample.rows.sum() // _BAND_ROWS, 2, _MOST_BANDS))
    starts = _band_starts(weights, n_bands)
    stops = np.append(starts[1:], len(weights))
    rates = [sample.event_rate(slice(*ends)) for ends in zip(starts, stops, strict=True)]
    observed, low, high = np.array(rates).T
    rows = np.add.reduceat(sample.rows, starts).round().astype(np.int64)
    predicted = np.add.reduceat(weights * scores.risks, starts) / np.add.reduceat(weights, starts)
    ends = np.sort([sample.totals[starts], sample.totals[stops - 1]], axis=0)
    reached, everyone = scores.flagged[starts], scores.flagged[0]
    gains = {
        "lowest_total": ends[0],
        "highest_total": ends[1],
        "rows": rows.sum(axis=1),
        "events": rows[:, 1],
        "mean_risk": predicted,
        "event_rate": observed,
        "event_rate_low": low,
        "event_rate_high": high,
        "lift": observed * everyone.sum() / everyone[1],
        "cumulative_rows": reached.sum(axis=1) / everyone.sum(),
        "cumulative_events": reached[:, 1] / everyone[1],
    }
    calibration = Calibration(rows.sum(axis=1), predicted, observed, low, high)
    return calibration, {name: values[::-1].copy() for name, values in gains.items()}


def _accuracy_warnings(estimates: Mapping[str, Estimate], mean_risk: float) -> Iterator[str]:
    auc, slope = estimates["auc"], estimates["calibration_slope"]
    if np.isnan(auc.low):
        yield "All rows are of one group, so no figure has an interval."
    elif auc.low <= 0.5:
        yield "The AUC's interval reaches 0.5 or less, so the model may be no better than chance."
    if side := _side_of_one(estimates["observed_over_expected"]):
        yield (
            f"The risks are too {'low' if side > 0 else 'high'}: they average {mean_risk:.2%}, and "
            f"the event rate is {estimates['event_rate'].value:.2%}. Recalibrate the model."
        )
    if (side := _side_of_one(slope)) and auc.low > 0.5:
        yield (
            f"The risks are too {'close together' if side > 0 else 'far apart'}: the calibration "
            f"slope is {slope.value:.2f}. Recalibrate the model."
        )


def _side_of_one(estimate: Estimate) -> int:
    """Return 1 or -1 if a figure is above or below 1, both surely and by enough to matter."""
    value, low, high = estimate
    return int(low > 1 and value > _TOLERATED) - int(high < 1 and value < 1 / _TOLERATED)


def _drift_warnings(drift: Mapping[str, Any] | None) -> Iterator[str]:
    pairs = zip(drift["column"], drift["shift"], strict=True) if drift else ()
    shifted = [name for name, shift in pairs if shift == "large"]
    if shifted[:1] == [SCORE]:
        shifted.pop(0)
        yield "The totals have shifted far from those of training."
    if shifted:
        yield f"These columns have shifted far from training: {listing(shifted)}."


def _lack(sample: Sample) -> str:
    """Say why a level lacks some figures, if it does."""
    has_others, has_events = sample.counts.sum(axis=0)
    if not (has_others and has_events):
        return "only events" if has_events else "no events"
    return "only one group" if sample.n_units < 2 else ""


def _level_warnings(by: Mapping[str, Any] | None) -> Iterator[str]:
    lacking: dict[str, list[Any]] = {}
    for level, note in zip(by["level"], by["note"], strict=True) if by else ():
        if note:
            lacking.setdefault(note, []).append(level_name(level))
    for note, levels in lacking.items():
        absent = "intervals" if "group" in note else "AUC, KS, calibration slope or intercept"
        subject = "The level {} has" if len(levels) == 1 else "The levels {} have"
        yield f"{subject.format(listing(levels))} {note}, and so no {absent}."


def level_name(level: Any) -> str:
    return "(missing)" if level is None else level_text(level)
