"""Statistics of windows that slide along an axis."""

__all__: list[str] = []
