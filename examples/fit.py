"""Fit a classifier with `grad` and `compile`. The thread count changes no bit of the result."""

import hashlib

import numpy as np

import ndfold as nf

SAMPLES, FEATURES, CLASSES, STEPS = 20_000, 16, 4, 40


def logits(model, x):
    return nf.vecdot(nf.layer_norm(x)[:, None, :], model["weight"]) + model["bias"]


def loss(model, x, labels):
    return nf.cross_entropy(logits(model, x), labels) + 1e-4 * nf.sum_of_squares(model["weight"])


@nf.compile
def step(model, x, labels):
    value, gradient = nf.value_and_grad(loss)(model, x, labels)
    rate = 1 / nf.maximum(nf.global_norm(gradient), 0.5)
    return {name: model[name] - rate * gradient[name] for name in model}, value


def fit(threads):
    nf.set_num_threads(threads)
    rng = np.random.default_rng(0)
    labels = rng.integers(CLASSES, size=SAMPLES)
    centres = rng.normal(size=(CLASSES, FEATURES))
    x = (centres[labels] + 1.5 * rng.normal(size=(SAMPLES, FEATURES))).astype(np.float32)
    model = {
        "weight": np.zeros((CLASSES, FEATURES), np.float32),
        "bias": np.zeros(CLASSES, np.float32),
    }
    for _ in range(STEPS):
        model, value = step(model, x, labels)
    accuracy = nf.count_equal(nf.argmax_rows(logits(model, x)), labels) / SAMPLES
    bits = hashlib.sha256(b"".join(part.tobytes() for part in model.values())).hexdigest()[:16]
    print(f"{threads} thread(s): loss {value:.6f}, accuracy {accuracy:.1%}, weights {bits}")


if __name__ == "__main__":
    fit(threads=1)
    fit(threads=2)
