"""The settings of the whole process. The mode says how a `Cell` runs."""

from typing import Any

__all__ = ["GRAPH_MODE", "PYNATIVE_MODE", "get_context", "set_context"]

GRAPH_MODE = 0
PYNATIVE_MODE = 1

_CHOICES: dict[str, tuple[Any, ...]] = {
    "mode": (GRAPH_MODE, PYNATIVE_MODE),
    "device_target": ("CPU",),
}
_settings: dict[str, Any] = {"mode": PYNATIVE_MODE, "device_target": "CPU"}


def set_context(**settings: Any) -> None:
    """Set `mode`, or `device_target`, which can only be "CPU"."""
    for key, value in settings.items():
        choices = _choices("set_context", key)
        if type(value) is not type(choices[0]):
            raise TypeError(f"set_context: {key} must be one of {choices}, got {value!r}")
        if value not in choices:
            raise ValueError(f"set_context: {key} must be one of {choices}, got {value!r}")
    _settings.update(settings)


def get_context(attr_key: str) -> Any:
    """The value of a setting."""
    _choices("get_context", attr_key)
    return _settings[attr_key]


def _choices(caller: str, key: str) -> tuple[Any, ...]:
    if key not in _CHOICES:
        raise ValueError(f"{caller}: the settings are {' and '.join(_CHOICES)}, got {key!r}")
    return _CHOICES[key]
