"""What a generated program has chosen so far, and what may be used at one point of it."""

import random
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tests.fuzz.generator.datatypes import INTEGERS, WIDTHS, Array, Number, Record


class Program:
    """Each named choice has a random bias for the whole program.

    So a kernel does a few things often, and they meet, instead of everything once.
    `biases` fixes some: 0 rules a choice out. `budget` counts statements.

    `parameters` has, for each of the kernel's, a function from a launch's quantities to the word
    for its argument. `opening` is for declarations in its outermost block. `more_statements` and
    `more_values` weigh the forms that only some programs have. `crowd` bounds a group's size.
    """

    def __init__(self, seed, budget, biases):
        self.seed, self.budget, self.rng = seed, budget, random.Random(seed)
        self._biases = defaultdict(lambda: self.rng.choice((0.02, 0.3, 1, 1, 4)), biases)
        self._names, self.barriers = 0, self.has("barriers", 0.25)
        self.definitions, self.functions, self.records = [], [], []
        self.parameters, self.opening, self.options, self.exact = {}, [], [], True
        self.more_statements, self.more_values, self.lone, self.crowd = {}, {}, False, 1
        scalars = dict.fromkeys(INTEGERS, 1) | {"int": 3, "uint": 2}
        self.scalars = [self.choose(scalars) for _ in range(3)]
        if self.has("floats", 0.4):
            self.scalars += [self.choose({"float": 12, "double": 2, "half": 1})] * 2
        self.widths = [1, 1]
        if self.has("vectors", 0.35):
            self.widths += self.rng.choices(WIDTHS, (6, 5, 6, 1, 0.3), k=2)
        for _ in range(self.rng.randint(1, 2) * self.has("records", 0.3)):
            self.records.append(self._union() if self.rng.random() < 0.35 else self._struct())
            self.define(self.records[-1].definition())

    def choose(self, weights):
        """A key of `weights`, or one of a sequence. A key is a name or a function."""
        weights = weights if isinstance(weights, dict) else dict.fromkeys(weights, 1)
        biased = [w * self._biases[getattr(k, "__name__", k)] for k, w in weights.items()]
        return self.rng.choices(list(weights), biased)[0]

    def has(self, feature, chance):
        return self._biases[feature] > 0 if feature in self._biases else self.rng.random() < chance

    def fresh(self, stem):
        self._names += 1
        return f"{stem}{self._names}"

    def define(self, text):
        if text not in self.definitions:
            self.definitions.append(text)

    def relax(self, option):
        """The results stay exact only if the program has no floats but those of an idiom."""
        self.options.append(option)
        self.exact &= not any(Number(each).is_float for each in self.scalars)

    def number(self):
        return Number(self.rng.choice(self.scalars), self.rng.choice(self.widths))

    def integer(self):
        return Number(self.rng.choice(self.scalars[:3]))

    def any_type(self):
        rng = self.rng
        type = rng.choice(self.records) if self.records and rng.random() < 0.4 else self.number()
        while type.size <= 32 and self.choose({"single": 3, "array": 1}) == "array":
            type = Array(type, rng.choice((2, 3, 4, 4, 5, 8)))
        return type

    def _struct(self):
        members = [self.any_type() for _ in range(self.rng.randint(1, 3))]
        members = tuple(each if each.size <= 32 else self.integer() for each in members)
        # A member of a packed struct that is no number would have unaligned parts.
        packed = all(isinstance(each, Number) for each in members) and self.rng.random() < 0.3
        return Record(self.fresh("Struct"), members, packed=packed)

    def _union(self):
        size, members = self.rng.choice((4, 8, 8, 16)), []
        for scalar in self.rng.choice(INTEGERS[:6]), *self.rng.sample(self.scalars, 2):
            count = size // Number(scalar).size
            if count == 1 or (count and self.rng.random() < 0.4):
                members.append(Number(scalar, count))
            elif count:
                members.append(Array(Number(scalar), count))
        return Record(self.fresh("Union"), tuple(members), union=True)


class Term(NamedTuple):
    """An integer from 0 to `most`. A launch may give it a lower bound, by the name `limit`."""

    text: str
    most: int
    limit: str = ""
    uniform: bool = False


@dataclass(frozen=True)
class Place:
    """An object or a part of one. Others may read the bits of one that is `punned`."""

    text: str
    type: object
    space: str = "private"
    writable: bool = True
    punned: bool = False
    addressable: bool = True


@dataclass(eq=False)
class Buffer:
    """Either an input, or memory of which each work-item owns `slots` elements.

    `layout` gives the index of a work-item's slot. An input is made just long enough for its
    `reaches`, each of which is a list of terms with factors, and a constant.
    """

    name: str
    type: object
    space: str
    slots: int = 0
    layout: str = ""
    readable: bool = True
    volatile: bool = False
    reaches: list = field(default_factory=list)


@dataclass(frozen=True)
class Scope:
    """`together`: the whole group is here, so a barrier may be.

    `exits` holds jumps, each with whether the whole group must take it. Memory in a space that is
    `frozen` is written by nobody, so anybody's slots can be read. `trips` bounds how often a
    work-item comes here. `pointers` has, for each, its target and the scope that declared it.
    """

    program: Program
    variables: tuple[Place, ...] = ()
    buffers: tuple[Buffer, ...] = ()
    counters: tuple[Term, ...] = ()
    sizes: tuple[Term, ...] = ()
    ids: tuple[Term, ...] = ()
    pointers: tuple = ()
    exits: tuple[tuple[str, bool], ...] = ()
    frozen: tuple[str, ...] = ()
    sums: tuple[tuple[Place, str], ...] = ()
    together: bool = False
    depth: int = 0
    trips: int = 1

    @property
    def rng(self):
        return self.program.rng

    def choose(self, weights):
        return self.program.choose(weights)

    def plus(self, **additions):
        return replace(self, **{k: (*getattr(self, k), new) for k, new in additions.items()})

    def diverged(self):
        return replace(self, together=False, exits=tuple(e for e in self.exits if not e[1]))
