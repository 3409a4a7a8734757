"""Turn a file of version 1 into one of version 2. Both are plain JSON, and neither changes."""

from typing import Any

from coarsely.export.documents.values import NOT_FINITE, Json, require


def upgraded(content: Json) -> Json:
    """Return the model of a version 1 file, which scores as `coarsely score` did."""
    model, origin = _estimator(content["model"]), content["origin"]
    if origin is not None:
        habits, inputs = origin["habits"], {each["name"]: each for each in model["inputs"]}
        model["outcome"]["target"] = origin["target"]
        model["notation"] = {
            key: habits[key] for key in ("decimal", "dates", "missing", "separator")
        }
        for name, unit in habits["units"]:
            inputs.get(name, {})["unit"] = unit
        for name in habits["codes"]:  # NA was a level there, if only a rare one
            if "NA" not in (levels := inputs.get(name, {}).get("levels", [])):
                levels.append("NA")
    return model


def _estimator(old: Json) -> Json:
    method, state = old["class"], old["fitted"]
    settings = {key: _setting(value) for key, value in old["parameters"].items()}
    if method == "InformationNetwork":  # it had one search, on the series as they were
        settings |= {"estimator": "discrete", "season": None, "detrend": "none"}
    new = {"method": method, "settings": settings, "output": old.get("output", "default")}
    if method == "Pipeline" or state is None:
        return {"kind": "pipeline" if method == "Pipeline" else "unfitted", **new}
    if "schema_" in state:
        pairs = zip(state["schema_"]["names"], state["schema_"]["kinds"], strict=True)
        new["inputs"] = [{"name": name, "kind": kind} for name, kind in pairs]
        new["named"] = state["schema_"]["named"]
    else:
        new |= {"width": state["n_features_in_"], "names": _list(state["feature_names_in_"])}
    if "slope_" in state:
        new["outcome"] = {"classes": state["classes_"], "event": 1}
        new["link"] = {
            "function": "logistic",
            "slope": state["slope_"],
            "intercept": state["intercept_"],
        }
        new["higher_is_safer"] = state["slope_"] < 0
        return new | (_card if "card_" in state else _calf)(state, new["inputs"])
    return new | _other(state)


def _setting(value: Json) -> Json:
    if isinstance(value, dict):
        return _estimator(value) if "class" in value else {k: _setting(v) for k, v in value.items()}
    return list(map(_setting, value)) if isinstance(value, list) else value


def _card(state: Json, inputs: list[Json]) -> Json:
    card, sign = state["card_"], -1 if state["slope_"] < 0 else 1
    bins = {inputs[j]["name"]: _bins(own) for j, own in card["bins"]}
    for j, own in card["bins"]:
        if "groups" in own:
            inputs[j]["levels"] = sorted({*own["specials"]}.union(*own["groups"]))
    rules, points = [], {name: [0] * len(own["counts"]) for name, own in bins.items()}
    for rule in card["rules"]:
        name, slots = rule["column"], sorted(rule["slots"])
        condition = {"column": name, **_condition(bins[name], slots)}
        rules.append({"conditions": [condition], "points": rule["points"], "step": rule["step"]})
        for slot in slots:
            points[name][slot] += rule["points"]
    used = list(dict.fromkeys(rule["column"] for rule in card["rules"]))
    seen = {
        name: [n for n, row in zip(points[name], bins[name]["counts"], strict=True) if any(row)]
        for name in used
    }
    training = {
        "columns": [{"column": name, "bins": bins[name]} for name in used],
        "totals": _list(state["totals_"]),
        "counts": list(map(list, zip(*map(_list, state["total_counts_"]), strict=True))),
        "left_out": [{"column": name, "why": why} for name, why in state["left_out_"]],
        "leaks": state["leaks_"],
    }
    return {
        "kind": "card",
        "offset": card["base_points"],
        "rules": rules,
        "baselines": [
            {"column": name, "points": min(seen[name], key=sign.__mul__)} for name in used
        ],
        "training": training,
        "library": state["library_"],
    }


def _condition(bins: Json, slots: list[int]) -> Json:
    """A rule listed its slots: the bins, then the special values, then missing."""
    specials, last = bins["specials"], len(bins["counts"]) - 1
    if slots == [last]:
        return {"test": "missing"}
    require(slots[0] >= 0 and slots[-1] < last, "a rule's bins are out of range")
    if "groups" in bins:
        groups, negated = [*bins["groups"], *([each] for each in specials)], bins["other"] in slots
        levels = [level for i, own in enumerate(groups) if (i in slots) != negated for level in own]
        return {"test": "not in" if negated else "in", "levels": sorted(levels)}
    ends = [None, *bins["edges"][1:-1], None]
    if slots[0] >= len(ends) - 1:
        return {"test": "equals", "values": [specials[slot - len(ends) + 1] for slot in slots]}
    require(slots[-1] - slots[0] == len(slots) - 1, "a rule's bins are not a run")
    low, high = ends[slots[0]], ends[slots[-1] + 1]

    def is_inside(special: Any) -> bool:
        value = NOT_FINITE.get(special, special)
        return bool((low is None or low <= value) and (high is None or value < high))

    return {
        "test": "interval",
        "at_least": low,
        "below": high,
        "but_not": [*filter(is_inside, specials)],
    }


def _calf(state: Json, inputs: list[Json]) -> Json:
    weights = _list(state["weights_"])
    training = {"auc": _list(state["auc_"]), "statistic": _list(state["statistic_"])}
    if "words_" in state:
        triples = zip(state["words_"], weights, _list(state["idf_"]), strict=True)
        words = [{"word": word, "weight": weight, "idf": idf} for word, weight, idf in triples]
        return {"kind": "calf", "words": words, "training": training}
    pairs = zip(_list(state["feature_index_"]), weights, strict=True)
    terms = [{"column": inputs[j]["name"], "weight": weight} for j, weight in pairs]
    if "trials_" in state:
        training |= {"trials": _records(state["trials_"]), "chosen_trial": state["best_index_"]}
        scalings = _list(state["center_"]), _list(state["scale_"])
        for term, center, scale in zip(terms, *scalings, strict=True):
            term |= {"center": center, "scale": scale}
    return {"kind": "calf", "terms": terms, "training": training}


def _other(state: Json) -> Json:
    if "bins_" in state:
        target, guide = state["bins_"]["target"], state["guidance_"]
        return {
            "kind": "binning",
            "bins": list(map(_bins, state["bins_"]["columns"])),
            "target": target["task"],
            "classes": target["classes"],
            "guidance": guide and {"name": guide[0], "position": guide[1]},
            "library": state["library_"],
        }
    if "tests_" in state:
        return {
            "kind": "screening",
            "tests": _records(state["tests_"]),
            "adjusted_p": _list(state["adjusted_p_"]),
            "selected": _list(state["support_"]),
            "library": state["library_"],
        }
    if "edges_" in state:
        return {
            "kind": "network",
            "windows": state["n_windows_"],
            "edges": [
                {key.removesuffix("_transfer_entropy"): value for key, value in edge.items()}
                for edge in _records(state["edges_"])
            ],
        }
    if "n_windows_" in state:
        entropy = "self_entropy_" if "self_entropy_" in state else "transfer_entropy_"
        return {
            "kind": "entropy",
            "windows": state["n_windows_"],
            "estimate": _number(state[entropy]),
            "effective": _number(state[f"effective_{entropy}"]),
            "p_value": _number(state["p_value_"]),
            "null_distribution": _list(state["null_distribution_"]),
            "local_values": _list(state["local_values_"]),
        }
    if "estimators_" in state:
        labels = state["label_binarizer_"]["fitted"]
        return {
            "kind": "one-vs-rest",
            "classes": state["classes_"],
            "labelling": labels["y_type_"],
            "sparse_labels": labels["sparse_input_"],
            "models": list(map(_estimator, state["estimators_"])),
        }
    names = {"means": "mean_", "variances": "var_", "scales": "scale_", "rows": "n_samples_seen_"}
    return {"kind": "scaling"} | {key: _list(state[own]) for key, own in names.items()}


def _bins(old: Json) -> Json:
    return {key: _list(value) for key, value in old.items() if key not in ("class", "kind")}


def _records(old: list[Json]) -> list[Json]:
    return [{key: _number(value) for key, value in each.items() if key != "class"} for each in old]


def _list(value: Json) -> Json:
    return value["values"] if isinstance(value, dict) else value


def _number(value: Json) -> Json:
    return value["float"] if isinstance(value, dict) else value
