"""`InvalidArgumentError`: TensorFlow's own once that is imported, and until then a ValueError."""

from ndfold._dialects.tensorflow_errors import invalid_argument_class as _invalid_argument_class


def __getattr__(name: str) -> type[Exception]:
    if name == "InvalidArgumentError":
        return _invalid_argument_class()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
