"""The methods of `Tensor` that call ops or NumPy. The extension defines the class itself."""

from ndfold._ndfold_core import Tensor
from ndfold._tensor import methods, operators


def complete_class() -> None:
    """Give `Tensor` these methods."""
    for name, member in (methods.MEMBERS | operators.MEMBERS).items():
        setattr(Tensor, name, member)
