"""The course of a search, on made-up designs whose best points are known."""

import itertools
import math
import random

from clweave.cli.explore.designs import Design, picks, trade_offs
from clweave.cli.explore.search import Plan, Search
from clweave.cli.explore.tasks import Point, Result, Step
from clweave.hls.manifest import Area

COUNTS = (1, 2, 4, 8, 16)


class World:
    """A kernel that memory limits to `bandwidth` work-items a cycle."""

    def __init__(self, share=0.05, bandwidth=4, shares_from=2, most_lanes=16):
        self.share, self.bandwidth = share, bandwidth
        self.shares_from, self.most_lanes = shares_from, most_lanes
        self.tasks, self.overrides = [], {}

    def __call__(self, tasks):
        self.tasks += tasks
        shuffled = random.Random(len(self.tasks)).sample(list(tasks), len(tasks))
        return {task: self.overrides.get(task) or self.result(*task) for task in shuffled}

    def result(self, step, point, seed):
        lanes, units = min(point.lanes, self.most_lanes), point.compute_units
        sharing = min(point.ii // self.shares_from * 2, 4) or 1
        load = 0.1 + self.share * units * (0.5 + lanes / sharing)
        size = {"area": Area(luts=round(1e4 * load)), "size": load, "load": load}
        if step is Step.ESTIMATE:
            return Result(**size, hopeless=load > 1.3, clock_mhz=100, built=(lanes, units))
        if step is Step.ROUTE:
            fmax = 70 + 20 * seed
            return Result(**size, clock_mhz=min(fmax, 100), fmax_mhz=fmax)
        rate = min(lanes * units / point.ii, self.bandwidth)
        return Result(cycles=math.ceil(1600 / rate), buffers={"out": "right"})

    def points(self, step):
        return [task.point for task in self.tasks if task.step is step]

    def search(self, values=(), **settings):
        values = dict.fromkeys(Point._fields, COUNTS) | dict(values)
        settings = {"clock_mhz": 100, "routes": 0, "seeds": 3} | settings
        search = Search(Plan(values=values, **settings), self)
        search.explore()
        assert len(set(self.tasks)) == len(self.tasks)
        return search


def front(search):
    return [each.point for each in trade_offs(d for d in search.designs.values() if d.fits)]


def test_it_finds_what_an_exhaustive_search_does_with_far_fewer_builds():
    for share, bandwidth, shares_from in itertools.product((0.02, 0.2, 1.2), (1, 4), (2, 8)):
        quick, full = (World(share, bandwidth, shares_from) for _ in range(2))
        best = [world.search(exhaustive=world is full) for world in (quick, full)]
        figures = [
            [(search.designs[p].cycles, search.designs[p].size) for p in front(search)]
            for search in best
        ]
        assert figures[0] == figures[1] and figures[0]
        if share < 0.1:
            assert len(quick.points(Step.MEASURE)) < len(full.points(Step.MEASURE)) / 3


def test_nothing_hopeless_is_built_and_nothing_larger_is_compiled():
    world = World(share=0.39, bandwidth=100)
    search = world.search({"ii": (1,)}, exhaustive=True)
    assert world.points(Step.MEASURE) == [Point(1, 1, 1), Point(1, 2, 1), Point(2, 1, 1)]
    assert search.designs[Point(4, 1, 1)].note == "does not fit"
    assert Point(8, 1, 1) not in search.designs and front(search) == [Point(1, 1, 1)]


def test_an_interval_that_saves_nothing_is_passed_over():
    world = World(shares_from=8)
    search = world.search({"lanes": (1,), "compute_units": (1,)})
    assert search.designs[Point(ii=4)].note == "no smaller than with II 1"
    assert [point.ii for point in world.points(Step.MEASURE)] == [1, 8, 16]


def test_lanes_that_are_not_granted_are_built_once():
    world = World(most_lanes=1)
    search = world.search({"lanes": (4, 8, 16), "compute_units": (1,), "ii": (1,)})
    assert world.points(Step.MEASURE) == front(search) == [Point(4, 1, 1)]
    assert "cannot use" in search.designs[Point(8, 1, 1)].note


def test_seeds_are_tried_until_the_clock_is_met():
    world = World()
    search = world.search(routes=2)
    fastest = picks(trade_offs(search.designs.values()))["fastest"]
    assert list(fastest.routes) == [1, 2] and (fastest.seed, fastest.figures.clock_mhz) == (2, 100)
    assert len(set(world.points(Step.ROUTE))) == 2


def test_an_exhaustive_search_keeps_the_best_seed():
    search = World().search(dict.fromkeys(Point._fields, (1,)), routes=1, exhaustive=True)
    assert search.designs[Point()].seed == 3


def test_a_design_that_the_router_refuses_makes_way_for_another():
    world = World(bandwidth=2)
    for point, seed in (Point(), 1), *((Point(2, 1, 1), seed) for seed in (1, 2, 3)):
        world.overrides[Step.ROUTE, point, seed] = Result(hopeless=True)
    search = world.search({"ii": (1,)}, routes=9)
    assert search.designs[Point(2, 1, 1)].note == "does not fit" and not search.problems
    assert front(search) == [Point(1, 1, 1), Point(1, 2, 1)] and search.designs[Point(1, 2, 1)].seed


def test_a_failed_route_leaves_the_estimate():
    world = World()
    world.overrides[Step.ROUTE, Point(), 1] = Result(problem="no nextpnr", passing=True)
    search = world.search(dict.fromkeys(Point._fields, (1,)), routes=1, seeds=1)
    assert search.problems == ["no nextpnr"] and front(search) == [Point()]


def test_a_wrong_result_is_never_recommended():
    world = World()
    world.overrides[Step.MEASURE, Point(2, 1, 1), 0] = Result(cycles=1, buffers={"out": "wrong"})
    search = world.search()
    assert Point(2, 1, 1) not in front(search)
    assert "--lanes=2 --compute-units=1 --ii=1, out differs" in search.problems[0]
    world.tasks.clear()
    assert front(world.search(check=False))[-1] == Point(2, 1, 1)


def test_only_a_refusal_at_the_start_is_a_problem():
    for point, problems in (Point(), ["too wide\nsource"]), (Point(lanes=2), []):
        world = World()
        world.overrides[Step.ESTIMATE, point, 0] = Result(problem="too wide\nsource")
        search = world.search()
        assert search.problems == problems and search.designs[point].note == "too wide"


def test_trade_offs_need_a_real_gain():
    designs = [
        Design(Point(lanes), Result(area=Area(), size=load, clock_mhz=mhz), cycles)
        for lanes, (load, mhz, cycles) in enumerate(
            [(0.1, 100, 1000), (0.2, 100, 995), (0.3, 100, 200), (0.4, 50, 110), (0.9, 100, 100)]
        )
    ]
    best = trade_offs(designs)
    assert [each.point.lanes for each in best] == [0, 2, 4]
    assert {name: each.point.lanes for name, each in picks(best).items()} == {
        "fastest": 4,
        "balanced": 2,
        "smallest": 0,
    }
