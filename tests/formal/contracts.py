"""The contracts of a loop's parts. `user` assumes, or checks, what each asks of those around it."""

from amaranth.hdl import Cat, Mux

from clweave.hls.network import queues
from tests.formal.bench import Ledger, delivers, taken


def position(b, size, step):
    """How many tokens of the present group have made their `step`."""
    return b.register(size.shape(), lambda n: Mux(step, Mux(n + 1 == size, 0, n + 1), n))


def header(b, part, user, threads, slots, group):
    """Return the number of threads inside, and of slots in use."""
    admits, resumes = b.wire(part.start & part.first), b.wire(part.start & ~part.first)
    inside = b.count(threads, admits, part.decided)
    user("only a valid token starts", part.valid, when=part.start)
    user("only a thread inside goes on", inside, when=resumes)
    user("only a thread inside leaves", inside | admits, when=part.decided)
    b.steady(user, "a waiting thread", part.waiting, admits)

    size, unfreed = part.size if group else 1, 0
    credit = inside + size <= threads
    b.check("thread credits are not overdrawn", inside <= threads)
    b.check("only a waiting thread is admitted", part.waiting, when=part.valid & part.first)
    if slots:
        unfreed = b.count(slots, admits, part.freed)
        credit &= unfreed + size <= slots
        user("only a slot that was left is freed", unfreed > inside, when=part.freed)
        b.check("slot credits are not overdrawn", unfreed <= slots)
        number = b.register(part.slot.shape(), lambda number: number + admits)
        b.check("slots are numbered in turn", part.slot == number)

    between = 1
    if group:
        between = position(b, size, part.start) == 0
        user("the size has settled", b.past(1), when=part.start)
        b.check("groups stay whole", part.first == b.kept(part.first, part.start), when=~between)
        b.check("a group goes on to its end", part.valid, when=~between & ~part.first)
    may_admit = b.wire(between & part.waiting & credit)
    b.at_most("credit admits a thread", 2 if group else 0, may_admit & ~(part.valid & part.first))
    goes_on = part.valid & ~part.first
    b.check("else a thread may go on", goes_on, when=between & ~may_admit & (inside != 0))
    return inside, unfreed


def back_edge(b, part, user, threads, distance, preset):
    """Return the words that it holds."""
    most, ahead = max(threads, distance), distance if distance > 1 or preset is not None else 0
    word = part.input if preset is None else Mux(part.last, preset, part.input)
    moves = {"push": part.write, "pop": part.read, "word": word}
    words = Ledger(b, "a back edge", most, **moves, zeros=ahead, rule=user)
    unclaimed = b.count(most, part.notice, part.claim, ahead)
    user("a back edge does not overflow", unclaimed <= most)
    user("only an available word is claimed", part.available, when=part.claim)
    deep = most > queues.SHALLOW_DEPTH
    if deep:
        user("a deep edge has no lead", (part.notice == part.write) & (part.read == part.claim))
    else:
        unwritten = b.count(most, part.notice, part.write)
        unread = b.count(most, part.claim, part.read)
        user("notice comes first", unwritten | part.notice, when=part.write)
        user("a claim comes first", unread | part.claim, when=part.read)
        user("a word is written before it is read", words.any, when=part.read)
        user("a back edge does not overflow", (unwritten <= most) & (unread <= most))

    b.check("only an announced word is available", unclaimed, when=part.available)
    b.steady(b.check, "an available word", part.available, part.claim)
    b.at_most("a word is available in time", 2 * deep, (unclaimed != 0) & ~part.available)
    if len(part.output):
        meaningless = b.register(range(ahead + 1), lambda n: n - (part.read & n.any()), ahead)
        meant = part.read & (meaningless == 0)
        b.check("a back edge is in order", part.output == words.head, when=meant)
        if preset is not None:
            b.check("a back edge starts preset", part.output == preset, when=part.read & ~meant)
    return words


def reorder_buffer(b, part, user, slots, issue):
    """`issue` hands out the next slot. Return which slots are filled."""
    head = b.register(part.slot.shape(), lambda head: head + part.freed)
    outstanding = b.count(slots, issue, part.freed)
    fills = [part.fill & (part.slot[:-1] == slot) for slot in range(slots)]
    frees = [part.freed & (head[:-1] == slot) for slot in range(slots)]
    filled = b.register(slots, lambda filled: (filled | Cat(fills)) & ~Cat(frees))
    word = Cat(b.kept(part.data, fill) for fill in fills).word_select(head[:-1], len(part.data))
    is_open = (part.slot - head)[: len(head)] < outstanding + issue
    user("no more slots are handed out than there are", outstanding <= slots)
    user("only an open slot is filled", part.ready & is_open, when=part.fill)
    user("a slot is filled once", (filled & Cat(fills)) == 0)

    present = b.wire(filled.bit_select(head[:-1], 1))
    b.check("only a filled slot is freed", present, when=part.freed)
    b.at_most("a slot is freed in time", 1, present & ~part.freed & ~part.output.valid)
    if slots <= queues.SHALLOW_DEPTH:
        b.check("a slot is freed as its word leaves", part.freed == taken(part.output))
        b.check("an exit is in order", present & (part.output.payload == word), part.output.valid)
        b.steady(b.check, "an exit", part.output.valid, part.output.ready, part.output.payload)
    else:
        behind = Ledger(b, "the exit", 2, push=part.freed, pop=taken(part.output), word=word)
        delivers(b, "an exit", behind, part.output)
        b.at_most("a word leaves in time", 1, behind.any & ~part.output.valid)
    return filled
