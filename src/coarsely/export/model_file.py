"""Save a fitted object as strict, versioned JSON, and load it without running any code."""

import hashlib
import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import TypeAdapter, ValidationError

from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_MODEL_BYTES, check_limit
from coarsely.export.json_state import dump_estimator, dump_state, load_estimator, stored_type
from coarsely.export.json_values import Json, Strict
from coarsely.files.options import Habits
from coarsely.files.writing import write_text

FORMAT = "coarsely model"
VERSION = 1
_LINE_WIDTH = 100


@dataclass(frozen=True)
class Origin:
    """What `coarsely fit` knows of the file that it read."""

    target: str
    habits: Habits


class Saved(NamedTuple):
    model: Any
    origin: Origin | None = None


class _Document(Strict):
    format: Literal["coarsely model"]
    version: Literal[1]
    origin: dict[str, Any] | None
    model: dict[str, Any]


def save(obj: Any, path: str | PathLike[str]) -> None:
    """Write a fitted estimator to a JSON file, which is replaced whole or not at all.

    Args:
        obj: Any fitted estimator of coarsely, a `Pipeline` of them and `StandardScaler`, or a
            `OneVsRestClassifier` of one.
        path: The file to write.

    Examples:
        >>> import pathlib, tempfile
        >>> from coarsely import Calf, load
        >>> path = pathlib.Path(tempfile.mkdtemp(), "model.json")
        >>> save(Calf().fit([[-2], [-1], [1], [2]], ["no", "no", "yes", "yes"]), path)
        >>> load(path).predict([[3]]).tolist()
        ['yes']
    """
    write_text(Path(path), model_text(Saved(obj)))


def load(path: str | PathLike[str]) -> Any:
    """Return the estimator in a file that `save` or `coarsely fit` wrote.

    Raises:
        InputError: If the file is cut short, edited, of another kind or from a newer release.
    """
    return read_model(Path(path)).model


def model_text(saved: Saved) -> str:
    content = {
        "format": FORMAT,
        "version": VERSION,
        "origin": dump_state(saved.origin),
        "model": dump_estimator(saved.model),
    }
    if not _is_fitted(saved.model):
        raise InputError(f"This {type(saved.model).__name__} is not fitted. Call fit, then save.")
    _build(content)  # a file that would not load must not replace one that does
    text = _pretty(content | {"checksum": checksum(content)}) + "\n"
    text = text.encode(errors="backslashreplace").decode()
    _check_size(len(text.encode()))
    return text


def read_model(path: Path) -> Saved:
    try:
        _check_size(path.stat().st_size)
        with path.open("rb") as stream:
            return _build(_verified(stream.read(MAX_MODEL_BYTES)))
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


def checksum(content: Json) -> str:
    """Return the SHA-256 of the content as compact ASCII JSON, so that layout does not count."""
    compact = json.dumps(content, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(compact.encode()).hexdigest()


def _check_size(n_bytes: int) -> None:
    remedy = "Models are far smaller. Leave out local values, or use fewer columns or bins."
    check_limit("The model file's size in bytes", n_bytes, MAX_MODEL_BYTES, remedy)


def _verified(raw: bytes) -> Json:
    foreign = "This is not a model file. Give one that coarsely fit or coarsely.save wrote."
    try:
        content = json.loads(raw)
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            raise InputError(foreign)
        stated, actual = content.pop("checksum", None), checksum(content)
    except (ValueError, RecursionError) as error:
        if isinstance(error, InputError) or FORMAT.encode() not in raw[:100]:
            raise InputError(foreign) from None
        raise InputError(
            f"The model file is cut short or damaged ({error}). Copy it again, or fit again."
        ) from None
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"The model file has version {version}, and this release reads up to {VERSION}. "
            "Upgrade coarsely."
        )
    if stated != actual:
        raise InputError(
            "The model file was changed after it was saved: its checksum does not match. Restore "
            "the original, or fit again."
        )
    return content


def _build(content: Json) -> Saved:
    try:
        document = _Document.model_validate(content)
        origin = TypeAdapter(stored_type(Origin | None)).validate_python(document.origin)
        model = load_estimator(document.model)
        if _is_fitted(model):
            return Saved(model, origin)
        cause = "it is not fitted"
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
        cause = f"{place}: {first['msg']}"
    # Constructors meet values of any shape here, and each has its own way to fail.
    except (
        ValueError,
        TypeError,
        LookupError,
        ArithmeticError,
        AttributeError,
        RecursionError,
    ) as error:
        cause = str(error)
    raise InputError(f"The model is not valid ({cause[:300]}). Fit it again.")


def _is_fitted(model: Any) -> bool:
    if hasattr(model, "steps"):
        return all(step in (None, "passthrough") or _is_fitted(step) for _, step in model.steps)
    return any(name.endswith("_") for name in vars(model))


def _pretty(data: Json, margin: str = "") -> str:
    """Indent JSON, but keep short things and lists of plain values on one line."""
    line = json.dumps(data, ensure_ascii=False, allow_nan=False)
    items = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    nested = isinstance(data, dict) or any(isinstance(item, dict | list) for item in items)
    if not nested or len(margin + line) <= _LINE_WIDTH - 20:
        return line
    inner = margin + "  "
    keys = [f"{json.dumps(key)}: " for key in data] if isinstance(data, dict) else [""] * len(data)
    lines = (inner + key + _pretty(item, inner) for key, item in zip(keys, items, strict=True))
    return line[0] + "\n" + ",\n".join(lines) + "\n" + margin + line[-1]
