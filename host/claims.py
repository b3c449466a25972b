"""What a command needs to itself. Those that get in each other's way run one after the other."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

Owner = TypeVar("Owner")


@dataclass(frozen=True)
class Claim:
    """On a range of `resource`, or all of it. Claims of one `party` never conflict."""

    resource: Hashable
    exclusive: bool = True
    start: int = 0
    end: int = 1
    party: object = None

    def conflicts_with(self, other: Claim) -> bool:
        allied = self.party is not None and self.party is other.party
        overlaps = self.start < other.end and other.start < self.end
        return overlaps and (self.exclusive or other.exclusive) and not allied

    def supersedes(self, other: Claim) -> bool:
        """Whether all that conflicts with `other` conflicts with this one too."""
        covers = self.start <= other.start and other.end <= self.end
        return covers and self.exclusive and self.party is None


class Claims(Generic[Owner]):
    """The claims of the commands that are ready or running."""

    def __init__(self) -> None:
        self._held: dict[Hashable, list[tuple[Claim, Owner]]] = {}

    def take(self, owner: Owner, claims: Iterable[Claim]) -> list[Owner]:
        """Returns those that `owner` must wait for. They wait in turn for any that are left out."""
        ahead: dict[Owner, None] = {}
        for claim in claims:
            held = self._held.setdefault(claim.resource, [])
            ahead |= {by: None for each, by in held if by != owner and claim.conflicts_with(each)}
            held[:] = [*(pair for pair in held if not claim.supersedes(pair[0])), (claim, owner)]
        return list(ahead)

    def give_up(self, owner: Owner, claims: Iterable[Claim]) -> None:
        for claim in claims:
            if rest := [pair for pair in self._held.pop(claim.resource, ()) if pair[1] != owner]:
                self._held[claim.resource] = rest
