"""Graph mode and gradients with aliases and in-place operators: as eager calls, or refused."""

import itertools
import operator
import random

import numpy as np
import pytest

import ndfold as nf

X = np.array([1.0, 2.0, 3.0])

# Small whole numbers stay exact, so that NumPy is the oracle for values and for shared memory.
STEPS = [
    lambda xp, x, _: x,
    lambda xp, x, _: x.to_device("cpu"),
    lambda xp, x, _: xp.asarray(x),
    lambda xp, x, _: xp.astype(x, x.dtype, copy=False),
    lambda xp, x, _: xp.real(x),
    lambda xp, x, _: x.T,
    lambda xp, x, _: x[::-1],
    lambda xp, x, _: x.reshape(3, 3),
    lambda xp, x, _: x.T.reshape(-1).reshape(3, 3),
    lambda xp, x, _: x.flatten().reshape(3, 3),
    lambda xp, x, _: x.copy(),
    lambda xp, x, y: (x + y).copy(),
    lambda xp, x, _: (x * 2).T if xp is nf else (x * 2).copy().T,
    lambda xp, x, _: x * 2 if xp is nf else (x * 2).copy(),
    lambda xp, *_: xp.ones((3, 3)),
    lambda xp, *_: xp.asarray([[1.0] * 3] * 3),
    lambda xp, x, _: nf.compile(lambda x: x)(x) if xp is nf else x,
    lambda xp, x, _: nf.compile(lambda x: x.T)(x) if xp is nf else x.T,
]
UPDATES = [lambda _, x, y: operator.iadd(x, y), lambda _, x, y: operator.isub(x, y)]


def random_program(rng):
    """Steps on variables, each of which may overwrite one, so that some names and views die."""
    lines = [
        (
            rng.choice(UPDATES if rng.random() < 0.2 else STEPS),
            *(rng.randrange(4) for _ in range(3)),
        )
        for _ in range(rng.randrange(1, 12))
    ]

    def program(xp, x):
        variables = [x, (x + 1).copy(), xp.zeros((3, 3)), xp.zeros((3, 3))]
        for step, target, a, b in lines:
            variables[target] = step(xp, variables[a], variables[b])
        return variables

    return program, any(step in UPDATES for step, *_ in lines)


def shared_pairs(arrays):
    pairs = itertools.combinations(enumerate(map(np.asarray, arrays)), 2)
    return {(i, j) for (i, a), (j, b) in pairs if np.shares_memory(a, b)}


def total(xp, variables):
    return sum(
        (place + 1) * xp.sum(x * np.arange(9.0).reshape(3, 3)) for place, x in enumerate(variables)
    )


def is_refused(f, x):
    try:
        f(x)
    except ValueError as error:
        if "x = x + y" in str(error):
            return True
        raise
    return False


@pytest.mark.parametrize("seed", range(4))
def test_random_programs(seed):
    start, honoured = np.arange(9.0).reshape(3, 3), 0
    for number in range(400):
        program, updates = random_program(random.Random(f"{seed} {number}"))
        theirs, ours = start.copy(), nf.array(start)
        want = program(np, theirs)
        compiled = nf.compile(lambda x, program=program: program(nf, x))
        if is_refused(compiled, ours):
            assert updates, number
            continue
        honoured += updates
        got = compiled(ours)
        assert [x.tolist() for x in (*got, ours)] == [x.tolist() for x in (*want, theirs)], number
        assert shared_pairs([*got, ours]) <= shared_pairs([*want, theirs]), number

        # The program is linear, so a difference is the gradient.
        at_zero = total(np, program(np, np.zeros((3, 3))))
        slopes = [total(np, program(np, unit.reshape(3, 3))) - at_zero for unit in np.eye(9)]
        gradient = nf.grad(lambda x, program=program: total(nf, program(nf, x)))(start)
        assert gradient.ravel().tolist() == slopes, number
    assert honoured > 50


def in_a_loop(x):
    totals = [nf.zeros(3)]
    for total in totals:
        total += x  # noqa: PLW2901
    return nf.sum(totals[0])


def beside_another_name(x):
    y = x * 2
    alias = y.to("cpu")
    y -= x
    return nf.sum(alias)


def after_its_views_are_gone(x):
    y = x * 0
    y += nf.sum(y[1:])
    y += x
    return nf.sum(y)


def of_a_list(x):
    total = nf.asarray([0.0, 0.0, 0.0])
    total += x
    return nf.sum(total)


def held_by_a_cycle(x):
    cycle = [nf.zeros(3)]
    cycle.append(cycle)
    cycle[0] += x
    return nf.sum(cycle[0])


@pytest.mark.parametrize(
    "f", [in_a_loop, beside_another_name, after_its_views_are_gone, of_a_list, held_by_a_cycle]
)
def test_every_name_sees_an_update(f):
    assert nf.compile(f)(X) == 6
    assert nf.grad(f)(X).tolist() == [1, 1, 1]


def test_an_update_keeps_the_dtype():
    def f(x):
        total = x.astype(nf.float32)
        total += x / 3
        return total

    assert nf.compile(f)(X).tobytes() == (X + X / 3).astype("f4").tobytes()


@pytest.mark.parametrize(
    "make",
    [
        lambda x: (x, x),
        lambda x: ((y := x + 1), y[0]),
        lambda x: ((y := x + 1)[::-1], y),
        lambda _: ((y := nf.zeros(5))[:3], y),
        lambda _: ((y := nf.zeros(3)), np.asarray(y)),
        lambda _: (nf.asarray(y := np.zeros(3)), y),
        lambda _: (nf.asarray((y := np.zeros(5))[:3]), y),
        lambda _: (nf.broadcast_to(nf.zeros(3), (3,)), None),
    ],
)
def test_an_update_that_another_array_would_see_is_refused(make):
    def f(x):
        target, _other = make(x)
        target += x
        return nf.sum(target)

    for transform in (nf.compile, nf.grad):
        with pytest.raises(ValueError, match=r"x = x \+ y"):
            transform(f)(X)


def test_a_tensor_from_outside_is_refused_and_left_as_it_was():
    state = {"total": nf.ones(3)}

    def f(x):
        state["total"] += x
        return nf.sum(x)

    with pytest.raises(ValueError, match="outlives"):
        nf.compile(f)(X)
    assert state["total"].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    "f",
    [
        lambda x: (x.copy(), x.copy()[::-1]),
        lambda x: (x * 2, (x * 2).reshape(2, 2, 1)),
        lambda x: (x.T.reshape(-1), x.T.reshape(-1)),
        lambda x: ((y := (x * 2).T), y.reshape(-1)),
        lambda x: (nf.minmax(x, 0)[1], nf.minmax(x, 0)[1][:]),
        lambda x: nf.grad(lambda a, b: nf.sum(a + b), (0, 1))(x, x),
    ],
)
def test_results_are_as_separate_as_eager_ones(f):
    assert not np.shares_memory(*nf.compile(f)(np.eye(2)))


def test_results_that_are_views_of_one_another_stay_so():
    whole, part, same = nf.compile(lambda x: ((y := x * 2), y[1:], y))(X)
    whole[1] = 7
    assert (part[0], same[1]) == (7, 7)


@pytest.mark.parametrize("transform", [nf.compile, nf.grad])
@pytest.mark.parametrize("write", [lambda w: w.__imul__(10), lambda w: w.__setitem__(0, 9)])
def test_an_argument_is_not_written_under_another_name(transform, write):
    w = nf.ones(2)

    def f(x):
        total = nf.sum(x * x)
        write(w)
        return total

    with pytest.raises(ValueError, match="memory of its arguments"):
        transform(f)(w)
    assert w.tolist() == [1, 1]


def test_a_counter_from_outside_counts_or_is_refused():
    steps = nf.zeros(1)

    def f(x):
        steps[0] += 1
        own = nf.ones(3)
        own += 1
        return nf.sum(x * steps[0] * own)

    assert [nf.grad(f)(X)[0] for _ in range(2)] == [2, 4]
    for compiled in (nf.compile(f), nf.compile(nf.grad(f))):
        with pytest.raises(ValueError, match="outlives"):
            compiled(X)


def test_a_constant_may_be_built_in_place():
    def f(x):
        table = nf.zeros(3)
        table[1:] += 1
        total = nf.zeros(3)
        total += 1
        total += x
        return table, table[:1], total

    assert [y.tolist() for y in nf.compile(f)(X)] == [[0, 1, 1], [0], [2, 3, 4]]
