"""States a contract in Amaranth: free inputs, assumptions, assertions and states to reach."""

from collections import defaultdict

from amaranth.hdl import Cat, ClockDomain, Fragment, Module, Mux, Signal, Value


class Bench:
    """One clock, whose first cycle is a reset. After it, every RAM and every register without a
    reset holds any value, as it does after an aborted launch.

    `assume`, `check` and `reach` take a name and a condition. A part's contract states the duties
    of its user through a parameter, which is `assume` for the part alone and `check` in a design.
    """

    def __init__(self):
        self.m, self.inputs = Module(), []
        self.assumed, self.checked, self.goals = (defaultdict(list) for _ in range(3))

    def assume(self, name, condition, when=1):
        self.assumed[name].append(self.wire((when == 0) | (condition != 0)))

    def check(self, name, condition, when=1):
        self.checked[name].append(self.wire((when == 0) | (condition != 0)))

    def reach(self, name, condition):
        self.goals[name].append(self.wire(condition != 0))

    def add(self, part):
        self.m.submodules += part
        return part

    def any(self, shape=1):
        """A value that the checker chooses in each cycle."""
        self.inputs.append(Signal(shape, name=f"any{len(self.inputs)}"))
        return self.inputs[-1]

    def free(self, *signals):
        """Let the checker drive these inputs of a part, or slices of them."""
        for signal in map(Value.cast, signals):
            self.m.d.comb += signal.eq(self.any(len(signal)))

    def fixed(self, shape):
        """A value that the checker chooses once."""
        value = Signal(shape, reset_less=True)
        self.m.d.sync += value.eq(value)
        return value

    def wire(self, value):
        value = Value.cast(value)
        wire = Signal(value.shape())
        self.m.d.comb += wire.eq(value)
        return wire

    def register(self, shape, following, init=0):
        """`following` gives the next value from the present one."""
        register = Signal(shape, init=init)
        self.m.d.sync += register.eq(following(register))
        return register

    def past(self, value, cycles=1):
        """`value` that many cycles ago, and 0 before the start."""
        value = Value.cast(value)
        for _ in range(cycles):
            value = self.register(value.shape(), lambda _, earlier=value: earlier)
        return value

    def kept(self, value, when, init=0):
        """`value` in the last cycle, before this one, of `when`."""
        return self.register(Value.cast(value).shape(), lambda old: Mux(when, value, old), init)

    def ever(self, condition):
        return self.kept(1, condition)

    def count(self, most, up, down=0, init=0):
        """The sum over earlier cycles. It has room to go one past `most`."""
        return self.register(range(most + 2), lambda count: count + up - down, init)

    def at_most(self, name, cycles, waiting, *, counts=1, rule=None):
        """A run of `waiting` has no more than that many cycles that count."""
        waited = self.register(range(cycles + 1), lambda n: Mux(waiting, n + counts, 0))
        (rule or self.check)(name, waited != cycles, when=waiting & counts)

    def steady(self, rule, name, valid, ready, payload=0):
        """An offer stays as it is until it is taken."""
        same = valid & (Value.cast(payload) == self.past(payload))
        rule(f"{name} is steady", same, when=self.past(valid & ~ready))

    def circuit(self, rules, goals):
        """The finished design, with a bit for each of `rules` that is high when it is broken, and
        one for each of `goals`. Both stay low once an assumption has failed."""
        m, self.domain = Module(), ClockDomain("sync", local=True)
        m.domains.sync = self.domain
        m.submodules.bench = bench = Fragment.get(self.m, self)
        m.d.comb += self.domain.rst.eq(resetting := Signal(init=1, reset_less=True))
        m.d.sync += resetting.eq(0)
        self._scramble(bench, resetting)

        legal, spoilt = Signal(), Signal()
        m.d.comb += legal.eq(Cat(*self.assumed.values()).all() & ~spoilt & ~resetting)
        m.d.sync += spoilt.eq(~legal)
        broken, reached = Signal(len(rules), name="broken"), Signal(len(goals), name="reached")
        m.d.comb += [
            broken.eq(Cat(legal & ~Cat(self.checked[name]).all() for name in rules)),
            reached.eq(Cat(legal & Cat(self.goals[name]).any() for name in goals)),
        ]
        return Fragment.get(m, None), broken, reached

    def _scramble(self, fragment, resetting):
        m = Module()
        for statement in fragment.statements.get("sync", ()):
            with m.If(resetting):
                unreset = [signal for signal in statement._lhs_signals() if signal.reset_less]
                m.d.sync += (signal.eq(self.any(len(signal))) for signal in unreset)
        for statements in Fragment.get(m, None).statements.values():
            fragment.add_statements("sync", statements)
        for part, *_ in fragment.subfragments:
            self._scramble(part, resetting)

    def get_memory(self, memory):
        """Amaranth's hook for a platform's own RAM. A clocked read of a word that is being written
        gives any value, as block RAM may."""
        m = Module()
        rows = [Signal(memory.shape, name=f"row{n}", reset_less=True) for n in range(memory.depth)]
        (writer,) = memory.write_ports
        mask = Cat(bit.replicate(len(writer.data) // len(writer.en)) for bit in writer.en)
        for number, row in enumerate(rows):
            with m.If(writer.addr == number):
                m.d.sync += row.eq(row & ~mask | writer.data & mask)
        for reader in memory.read_ports:
            word = Cat(rows).word_select(reader.addr, len(reader.data))
            if reader.domain == "comb":
                m.d.comb += reader.data.eq(word)
                continue
            assert not reader.transparent_for
            output = Signal(memory.shape, reset_less=True)
            collides = writer.en.any() & (writer.addr == reader.addr)
            with m.If(reader.en):
                m.d.sync += output.eq(Mux(collides, self.any(len(word)), word))
            m.d.comb += reader.data.eq(output)
        return m


class Ledger:
    """The words that were pushed and not yet popped, oldest first, in a shift register: it shares
    nothing with the queues under test. There may be at most `most`; at first there are `zeros`."""

    def __init__(self, bench, name, most, *, push, pop, word=0, zeros=0, rule=None):
        word, push, pop = bench.wire(word), bench.wire(push), bench.wire(pop)
        self.count = bench.count(most, push, pop, zeros)
        self.words = [Signal.like(word, name=f"ledger{place}") for place in range(most)]
        self.head, self.any = self.words[0], bench.wire(self.count != 0)
        back = bench.wire(self.count - pop)
        for place, (own, behind) in enumerate(zip(self.words, [*self.words[1:], 0], strict=True)):
            bench.m.d.sync += own.eq(Mux(push & (back == place), word, Mux(pop, behind, own)))
        (rule or bench.check)(f"{name} does not overflow", self.count <= most)


def taken(stream):
    return stream.valid & stream.ready


def delivers(bench, name, ledger, stream):
    """`stream` offers the ledger's words: none is lost, repeated, changed or out of turn."""
    right = ledger.any & (stream.payload == ledger.head) if len(stream.payload) else ledger.any
    bench.check(f"{name} is in order", right, when=stream.valid)
    bench.steady(bench.check, name, stream.valid, stream.ready, stream.payload)
