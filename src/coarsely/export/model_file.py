"""Save a fitted object as strict, versioned JSON, and load it without running any code."""

import hashlib
import json
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic.json_schema import models_json_schema

from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_MODEL_BYTES, check_limit
from coarsely.export.documents import version_1
from coarsely.export.documents.estimators import KINDS, from_json, is_fitted, read_document, to_json
from coarsely.export.documents.points import Points
from coarsely.export.documents.values import Json, require
from coarsely.files.writing import write_text
from coarsely.points.training import Fitted

Result = TypeVar("Result")

FORMAT = "coarsely model"
VERSION = 2
_LINE_WIDTH = 100


def save(obj: Any, path: str | PathLike[str]) -> None:
    """Write a fitted estimator to a JSON file, which is replaced whole or not at all.

    Args:
        obj: A `PointsModel`, any fitted estimator, a `Pipeline` of them and `StandardScaler`, or a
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
    write_text(Path(path), model_text(obj))


def load(path: str | PathLike[str]) -> Any:
    """Return the estimator in a file that `save` or `coarsely fit` wrote.

    Raises:
        InputError: If the file is cut short, edited, of another kind or from a newer release.
    """
    return _read(Path(path), _estimator)


def load_points(path: Path) -> Fitted | None:
    """Return a card or a CALF model as a value, without scikit-learn. Other kinds give None."""

    def build(model: Json) -> Fitted | None:
        document = read_document(model)
        return document.fitted() if isinstance(document, Points) else None

    return _read(path, build)


def model_text(obj: Any) -> str:
    content = {"format": FORMAT, "version": VERSION, "model": to_json(obj)}
    if not is_fitted(obj):
        raise InputError(f"This {type(obj).__name__} is not fitted. Call fit, then save.")
    _built(content, _estimator)  # a file that would not load must not replace one that does
    text = _pretty(content | {"checksum": checksum(content)}) + "\n"
    text = text.encode(errors="backslashreplace").decode()
    _check_size(len(text.encode()))
    return text


def json_schema() -> Json:
    """Return the JSON Schema of the file."""
    documents = [(kind.document, "validation") for kind in KINDS.values()]
    references, definitions = models_json_schema(documents)  # type: ignore[arg-type]
    kinds = [
        reference | {"properties": {"kind": {"const": name}}}
        for name, reference in zip(KINDS, references.values(), strict=True)
    ]
    keys = {"format": {"const": FORMAT}, "version": {"const": VERSION}, "model": {"oneOf": kinds}}
    keys["checksum"] = {"type": "string", "pattern": "^[0-9a-f]{64}$"}
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": FORMAT}
    return head | {"type": "object", "properties": keys, "required": list(keys)} | definitions


def _read(path: Path, build: Callable[[Json], Result]) -> Result:
    try:
        _check_size(path.stat().st_size)
        with path.open("rb") as stream:
            return _built(_verified(stream.read(MAX_MODEL_BYTES)), build)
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


def _estimator(model: Json) -> Any:
    estimator = from_json(model)
    require(is_fitted(estimator), "it is not fitted")
    return estimator


def _built(content: Json, build: Callable[[Json], Result]) -> Result:
    try:
        require(content["version"] in (1, VERSION), "its version is not known")
        return build(version_1.upgraded(content) if content["version"] == 1 else content["model"])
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
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
    raise InputError(f"The model is not valid ({cause[:300]}). Fit it again.")


def _pretty(data: Json, margin: str = "") -> str:
    """Indent JSON, but keep short things and lists of plain values on one line."""
    line = json.dumps(data, ensure_ascii=False, allow_nan=False)
    items = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    nested = isinstance(data, dict) or any(isinstance(item, dict | list) for item in items)
    if not nested or len(margin + line) <= _LINE_WIDTH - 12:
        return line
    inner = margin + "  "
    keys = [f"{json.dumps(key)}: " for key in data] if isinstance(data, dict) else [""] * len(data)
    lines = (inner + key + _pretty(item, inner) for key, item in zip(keys, items, strict=True))
    return line[0] + "\n" + ",\n".join(lines) + "\n" + margin + line[-1]
