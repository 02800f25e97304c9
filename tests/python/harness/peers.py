"""How arrays and gradients are had in TensorFlow and Paddle. Each class imports its framework."""

import ml_dtypes
import numpy as np
import pytest


class TensorFlow:
    def __init__(self):
        self.module = pytest.importorskip("tensorflow")
        self.tensor_type = self.module.Tensor

    def from_numpy(self, x):
        return self.module.constant(x)

    def to_numpy(self, x):
        return np.asarray(x.numpy())

    def from_dtype(self, dtype):
        return self.module.as_dtype(dtype)

    def gradient(self, function, x):
        """Of the sum of `function(x)`."""
        with self.module.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return tape.gradient(y, x)


class Paddle:
    def __init__(self):
        self.module = pytest.importorskip("paddle")
        self.tensor_type = self.module.Tensor

    def from_numpy(self, x):
        if x.dtype == ml_dtypes.bfloat16:
            return self.module.to_tensor(x.astype(np.float32)).astype("bfloat16")
        return self.module.to_tensor(x)

    def to_numpy(self, x):
        is_bfloat16 = x.dtype == self.module.bfloat16
        return x.numpy().view(ml_dtypes.bfloat16) if is_bfloat16 else x.numpy()

    def from_dtype(self, dtype):
        return getattr(self.module, dtype.name)

    def gradient(self, function, x):
        """Of the sum of `function(x)`."""
        x.stop_gradient = False
        return self.module.grad(function(x).sum(), x, create_graph=False)[0]
