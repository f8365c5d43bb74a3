"""What the lab and drill files have in common: strict tables, durations, addresses and one-line errors."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from .errors import LabError, suggest
from .files import read_text

_SECONDS_IN = {"": 1.0, "ms": 0.001, "s": 1.0, "sec": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_CAUSES = {
    "missing": "missing; add it",
    "tuple_type": "this is a list; put it in square brackets",
    "bool_type": "write true or false, in lower case and without quotes",
    "json_invalid": "not valid JSON; name a file that tanklab wrote",
    "string_pattern_mismatch": "use only letters, digits, hyphens and slashes",
}
_DURATION = re.compile(r"(\d+(?:\.\d+)?|\.\d+)\s*([a-z]*)")


def parse_seconds(value: object) -> object:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(f'{value} is not a duration; write it like "90s", "15min" or "2h"')
    if not isinstance(value, str):
        return value
    match = _DURATION.fullmatch(value.strip().lower())
    if not match or match[2] not in _SECONDS_IN:
        raise ValueError(f'{value!r} is not a duration; write it like "90s", "1.5min" or "2h"')
    return float(match[1]) * _SECONDS_IN[match[2]]


def spoken_duration(seconds: float) -> str:
    if seconds < 120:
        return f"{round(seconds, 1):g} s"
    if seconds < 7200:
        return f"{round(seconds / 60, 1):g} min"
    return f"{round(seconds / 3600, 1):g} h"


def spoken_moment(seconds: float) -> str:
    """A time since the start of a run."""
    return f"{seconds:.1f} s" if seconds < 7200 else f"{seconds / 3600:.2f} h"


class Endpoint(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def _parse_endpoint(value: object) -> object:
    if isinstance(value, Endpoint):
        return value
    match = re.fullmatch(r"([\w.-]+):(\d{1,5})", str(value).strip())
    if not match or int(match[2]) > 65535:
        raise ValueError(f'{value!r} is not an address; write host and port like "127.0.0.1:1502"')
    return Endpoint(match[1], int(match[2]))


Seconds = Annotated[float, BeforeValidator(parse_seconds), Field(ge=0)]
Period = Annotated[float, BeforeValidator(parse_seconds), Field(gt=0)]
Address = Annotated[Endpoint, BeforeValidator(_parse_endpoint), PlainSerializer(str)]
Lowered = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


def known_name(word: str, names: Iterable[str], what: str) -> str:
    """The one of `names` that `word` spells, in any letter case."""
    by_folded = {name.casefold(): name for name in names}
    if word.strip().casefold() not in by_folded:
        raise ValueError(f"unknown {what} {word!r}; {suggest(word, by_folded.values())}")
    return by_folded[word.strip().casefold()]


class Table(BaseModel):
    """A TOML table in which a mistyped key is an error, never a silent default."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        table = {known_name(key, cls.model_fields, "key"): value for key, value in given.items()}
        if len(table) < len(given):
            raise ValueError("a key is given twice in different letter case; keep one")
        for key, value in table.items():
            if isinstance(value, bool) and cls.model_fields[key].annotation is not bool:
                raise ValueError(f"{key} cannot be {str(value).lower()}; give it a value, such as 0 or 1")
        return table


@contextmanager
def errors_of(place: object) -> Iterator[None]:
    """Turn a failed validation into a one-line error that starts with `place`."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f" {key + 1}" if isinstance(key, int) else f".{key}" for key in first["loc"])
        if first["type"] == "value_error":
            cause = str(first["ctx"]["error"])
        elif first["type"] in _CAUSES:
            cause = _CAUSES[first["type"]]
        else:
            cause = f"{first['msg'][0].lower()}{first['msg'][1:]}, not {first['input']!r:.60}"
        raise LabError(f"{place}: {where[1:] + ': ' if where else ''}{cause}") from error
    except ValueError as error:
        raise LabError(f"{place}: {error}") from error


AnyTable = TypeVar("AnyTable", bound=Table)


def load_toml(path: Path, schema: type[AnyTable], context: object = None) -> AnyTable:
    try:
        document = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        cure = "check for text without straight quotes, a capital in true or false, a decimal comma, or a repeated key"
        raise LabError(f"{path}: not valid TOML: {error}; {cure}") from error
    except RecursionError as error:
        raise LabError(f"{path}: brackets are nested too deeply; check the file name") from error
    with errors_of(path):
        return schema.model_validate(document, context=context)


def format_version(newest: int) -> BeforeValidator:
    def check(version: object) -> object:
        if not isinstance(version, int):
            raise ValueError(f"write it as a bare number: format = {newest}")
        if version != newest:
            raise ValueError(f"this tanklab reads format {newest}, not {version!r}; upgrade tanklab")
        return version

    return BeforeValidator(check)
