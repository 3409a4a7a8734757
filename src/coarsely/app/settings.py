"""A command's options as one TOML file, so that a run can be repeated.

A key is an option's name. An option that is written COLUMN=VALUE can also be a table. Paths are
taken from the file's own folder, and options on the command line overrule the file.
"""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from coarsely.core.errors import InputError

_PATHS = {"FILE", "DIR"}
_OF_ONE_RUN = {"settings", "out", "force", "scheduler"}


def _use(context: Context, path: Path | None) -> None:
    if path is None:
        return
    try:
        given = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from error
    options = {_key(option): option for option in context.command.params}
    context.default_map = {}
    for key, value in given.items():
        if (option := options.get(key.replace("_", "-"))) is None or key == "settings":
            raise InputError(f"{path}: {key!r} is not an option. --help lists them.")
        if isinstance(value, dict):
            value = [f"{column}={_text(own)}" for column, own in value.items()]
        if option.multiple:
            value = list(map(_text, value if isinstance(value, list) else [value]))
        elif option.metavar in _PATHS:
            value = path.parent / _text(value)
        elif not getattr(option, "is_flag", False):
            value = _text(value)
        context.default_map[str(option.name)] = value


Settings = Annotated[
    Path | None,
    Option(metavar="FILE", help="Take options from a TOML file.", callback=_use, is_eager=True),
]


def settings_text(context: Context, folder: Path) -> str:
    """Return the options of this run that differ from their defaults, for a file in `folder`."""
    import tomli_w

    chosen = {}
    for option in context.command.params:
        value = context.params[str(option.name)]
        if value in (None, (), [], option.default) or option.name in _OF_ONE_RUN:
            continue
        if option.metavar not in _PATHS:
            chosen[_key(option)] = value
        elif str(value) != "-":
            chosen[_key(option)] = Path(os.path.relpath(value, folder.resolve())).as_posix()
    return tomli_w.dumps(chosen)


def _key(option: Any) -> str:
    return str(option.opts[0]).lstrip("-").lower()


def _text(value: Any) -> str:
    """Write a value as it would be typed, and a list as quoted items between commas."""
    if not isinstance(value, list):
        return str(value)
    return ",".join('"{}"'.format(_text(item).replace('"', '""')) for item in value)
