"""The tree of variables' values, against a dictionary."""

import random

from clweave.hls.frontend.bindings import bind, join, look_up


def assign(tree, plain, numbers, value):
    for number in numbers:
        tree = bind(tree, number, (value,))
    return tree, plain | dict.fromkeys(numbers, (value,))


def test_a_join_asks_in_order_about_just_what_was_assigned_since_the_split():
    numbers = random.Random(1).sample(range(100_000), 500)
    before = assign({}, {}, numbers[10:], "old")
    ours, left = assign(*before, numbers[5:15], "ours")
    theirs, right = assign(*before, [*numbers[:7], *numbers[12:20]], "theirs")
    asked = []
    joined = join(ours, theirs, lambda number, a, b: asked.append(number) or a + b)
    assert asked == sorted(numbers[:20])
    for number in numbers:
        both = left.get(number, ()) + right.get(number, ())
        assert look_up(joined, number) == (both if number in asked else ("old",))
        assert look_up(before[0], number) == before[1].get(number, ())


def test_variables_that_are_dropped_leave_no_trace():
    before, _ = assign({}, {}, range(40), "old")
    inner, _ = assign(before, {}, (40, 5000), "gone")
    assert join(inner, before, lambda *_: ()) is before
