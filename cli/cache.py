"""`clweave cache`: what the build cache holds, and a way to empty it."""

from __future__ import annotations

from argparse import SUPPRESS, Namespace
from collections import defaultdict

from clweave.cli.commandline import Parser
from clweave.sim.cache import cache_folder
from clweave.sim.eviction import clear, list_entries, size_limit


def declare(parser: Parser) -> None:
    parser.add_argument("action", nargs="?", choices=("show", "clear"), help="default: show")
    # Another spelling of `clear`.
    parser.add_argument("--clear", action="store_true", help=SUPPRESS)


def execute(arguments: Namespace) -> None:
    root, limit = cache_folder(), size_limit()
    if arguments.clear or arguments.action == "clear":
        print(f"removed {_amount([each.size for each in clear(root)])}")
    kinds: dict[str, list[int]] = defaultdict(list)
    for entry in list_entries(root):
        kinds[entry.path.parent.name].append(entry.size)
    everything = [size for sizes in kinds.values() for size in sizes]
    print(f"{root}: {_amount(everything)} of at most {limit // 10**6:,} MB")
    for kind, sizes in sorted(kinds.items()):
        print(f"  {kind:13}{_amount(sizes)}")


def _amount(sizes: list[int]) -> str:
    return f"{len(sizes):,} {'entry' if len(sizes) == 1 else 'entries'}, {sum(sizes) / 1e6:,.1f} MB"
