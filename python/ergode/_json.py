"""Labels and data as JSON. A value of a type that JSON lacks is an object that names
the type.
"""

import datetime
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

# No variable has this name, which ends in two underscores.
TYPE = "type__"


def _pandas() -> Any:
    return import_module("pandas")


def _timestamp(text: str, unit: str, zone: str | None) -> Any:
    timestamp = _pandas().Timestamp(text).as_unit(unit)
    return timestamp if zone is None else timestamp.tz_convert(zone)


# What makes each type from its parts.
MAKERS: dict[str, Callable[..., Any]] = {
    "tuple": lambda *members: members,
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "timedelta": datetime.timedelta,
    "ticks": lambda ticks, dtype: np.array(ticks, np.int64).astype(dtype)[()],
    "NaT": lambda: _pandas().NaT,
    "Timestamp": _timestamp,
    "Timedelta": lambda ticks: _pandas().Timedelta(ticks),
    "Period": lambda ordinal, frequency: _pandas().Period(
        ordinal=ordinal, freq=frequency
    ),
    "Interval": lambda left, right, closed: _pandas().Interval(left, right, closed),
}


def encoded(value: Any) -> Any:
    """A value of any other type becomes its text."""
    if typed := _pandas_parts(value) or _parts(value):
        return {TYPE: typed[0], "parts": [encoded(part) for part in typed[1:]]}
    match value:
        case np.ndarray() | np.generic():
            return (
                value.tolist()
                if value.dtype.kind in "biufU"
                else encoded(value.tolist())
            )
        case list():
            return [encoded(element) for element in value]
        case dict():
            return {key: encoded(element) for key, element in value.items()}
    return value if isinstance(value, int | float | str | None) else str(value)


def decoded(saved: dict[str, Any]) -> Any:
    """The `object_hook` that undoes `encoded`."""
    return MAKERS[saved[TYPE]](*saved["parts"]) if TYPE in saved else saved


def _parts(value: Any) -> tuple[Any, ...] | None:
    """The name of its maker, and the arguments of that."""
    match value:
        case tuple():
            return "tuple", *value
        case datetime.datetime():
            return "datetime", value.isoformat()
        case datetime.date():
            return "date", value.isoformat()
        case datetime.time():
            return "time", value.isoformat()
        case datetime.timedelta():
            return "timedelta", value.days, value.seconds, value.microseconds
        case np.ndarray() | np.generic() if value.dtype.kind in "mM":
            return "ticks", value.astype(np.int64), value.dtype.name
    return None


def _pandas_parts(value: Any) -> tuple[Any, ...] | None:
    if (pandas := sys.modules.get("pandas")) is None:
        return None
    match value:
        case pandas.Timestamp():
            zone = getattr(value.tzinfo, "key", None) or getattr(
                value.tzinfo, "zone", None
            )
            return "Timestamp", value.isoformat(), value.unit, zone
        case pandas.Timedelta():
            return "Timedelta", value.to_timedelta64()
        case pandas.Period():
            return "Period", value.ordinal, value.freqstr
        case pandas.Interval():
            return "Interval", value.left, value.right, value.closed
    return ("NaT",) if value is pandas.NaT else None
