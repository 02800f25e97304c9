"""The exception that TensorFlow's kernels raise for a bad argument."""

import sys


class InvalidArgumentError(ValueError):
    """Stands in for `tf.errors.InvalidArgumentError` while TensorFlow is not imported."""

    def __init__(self, node_def: object, op: object, message: str) -> None:
        super().__init__(message)
        self.node_def, self.op, self.message = node_def, op, message

    def __reduce__(self) -> tuple[type, tuple[object, object, str]]:
        return type(self), (self.node_def, self.op, self.message)


def invalid_argument_class() -> type[Exception]:
    """TensorFlow's own, if that is imported."""
    errors = getattr(sys.modules.get("tensorflow"), "errors", None)
    return getattr(errors, "InvalidArgumentError", InvalidArgumentError)


def invalid_argument(message: str) -> Exception:
    """The extension calls this for an error of that kind."""
    return invalid_argument_class()(None, None, message)
