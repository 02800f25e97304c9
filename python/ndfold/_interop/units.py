"""Quantities, as of pint, Astropy and unyt."""

from typing import Any

UNIT_ATTRIBUTES = ("units", "unit")


def refuse_unit(x: object) -> None:
    """Refuse what has a unit. One that is only text, as a file's is, is a remark."""
    for name in UNIT_ATTRIBUTES:
        unit = own_attribute(x, name)
        if unit is not None and not isinstance(unit, str):
            raise TypeError(
                f"a {type(x).__name__} would lose its unit ({unit}); convert the operands to units "
                "that agree, pass their magnitudes, and give the result its unit"
            )


def own_attribute(x: object, name: str) -> Any:
    """An attribute or None, but not one that `__getattr__` makes up, as a table's does."""
    try:
        return object.__getattribute__(x, name)
    except AttributeError:
        return None
