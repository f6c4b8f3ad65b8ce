"""The shapes that an array of a field may have. An array of the right size in another order would be scrambled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import accumulate, permutations
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_AXES = 8
_REORDER = "reorder its axes, or describe its sites with the host's keys `axes` and `sites`"


def _strides(shape: Sequence[int]) -> set[int]:
    return {1, *accumulate(reversed(shape), mul)}


@dataclass(frozen=True)
class Axes:
    """Of one field, from the slowest. An array may join neighbouring axes, and may do nothing else with them."""

    outer: tuple[int, ...]
    inner: tuple[int, ...] = ()  # Of a site.
    names: str = "[...]"
    remedy: str = "reorder its axes"
    ordered_site: bool = True  # Otherwise a site's numbers may have any shape.
    direction_first: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.outer + self.inner)

    @property
    def by_link(self) -> tuple[int, ...]:
        """The shape of new links or momenta, whose sites are joined."""
        if self.direction_first:
            return (4, math.prod(self.outer[1:]), *self.inner)
        return (math.prod(self.outer), *self.inner)

    def admit(self, shape: Sequence[int]) -> bool:
        """The axes before those of one field make a batch."""
        site = math.prod(self.inner)
        strides = {n for n in _strides(shape) if n < self.size and (self.ordered_site or site % n != 0)}
        if not strides <= _strides(self.outer + self.inner):
            return False
        # An extent of 4 can pass for the four directions, so those must not be joined to only some of the sites.
        if max(strides, default=1) <= site:
            return True
        if self.direction_first:
            return self.size // 4 in strides
        return site in strides or not any(1 < n < site for n in strides)

    def admit_reordered(self, shape: Sequence[int]) -> bool:
        """Whether it has the axes of a field, in whichever order."""
        own = [n for axis, n in enumerate(shape) if n > 1 and math.prod(shape[axis:]) <= self.size]
        return len(own) <= _MOST_AXES and any(map(self.admit, set(permutations(own))))


@dataclass(frozen=True)
class SiteOrder:
    """The keys of a job's `host` that order its arrays."""

    axes: str = "xyzt"
    sites: str = "lexicographic"
    directions: str = "xyzt"
    direction_first: bool = False
    flavour_first: bool = False
    momenta: str = "gell_mann"

    @classmethod
    def of(cls, host: Mapping[str, Any]) -> "SiteOrder":
        return cls(**{key.name: host[key.name] for key in fields(cls)})

    def _sites(self, extents: Sequence[int], sites: int | None = None) -> tuple[tuple[int, ...], str]:
        *slow, fast = (extents["xyzt".index(axis)] for axis in reversed(self.axes))
        names = "[" + "][".join(reversed(self.axes))
        if sites not in (None, math.prod(extents)):
            return (*slow, fast // 2), names + "/2]"
        if self.sites == "even_odd":
            return (2, *slow, fast // 2), f"[parity]{names}/2]"
        return (*slow, fast), names + "]"

    def field(self, extents: Sequence[int], sites: int, components: int, *, spinors: bool = True) -> Axes:
        outer, names = self._sites(extents, sites)
        if components == 24 and self.flavour_first:
            parities = len(outer) - 4
            names = names.replace("[parity]", "[parity][flavour]") if parities else "[flavour]" + names
            return Axes((*outer[:parities], 2, *outer[parities:]), (2, 2, 3), names + "[spin][colour]", _REORDER)
        if components % 12 != 0 or not spinors:
            return Axes(outer, (components,), names + "[component]", _REORDER, ordered_site=False)
        flavours, name = ((components // 12,), "[flavour]") if components > 12 else ((), "")
        return Axes(outer, (*flavours, 2, 2, 3), f"{names}{name}[spin][colour]", _REORDER)

    def links(self, extents: Sequence[int]) -> Axes:
        outer, names = self._sites(extents)
        if self.direction_first:
            return Axes((4, *outer), (3, 3), f"[direction]{names}[row][column]", _REORDER, direction_first=True)
        return Axes(outer, (4, 3, 3), names + "[direction][row][column]", f"{_REORDER}, or pass `direction_first=True`")

    def forces(self, extents: Sequence[int]) -> Axes:
        outer, names = self._sites(extents)
        reals = 8 if self.momenta == "gell_mann" else 10
        if self.direction_first:
            return Axes((4, *outer), (reals,), f"[direction]{names}[a]", _REORDER, direction_first=True)
        return Axes(outer, (4, reals), names + "[direction][a]", _REORDER)

    def field_shape(self, extents: Sequence[int], sites: int, components: int) -> tuple[int, ...]:
        """That of a new field."""
        if components != 24 or not self.flavour_first:
            return (sites, components)
        return (2, 2, sites // 2, 12) if sites == math.prod(extents) and self.sites == "even_odd" else (2, sites, 12)

    def inner_plaquette(self, links: NDArray[Any]) -> float:
        """Of lexicographic links [.][.][.][.][direction][row][column], without the squares that leave the array."""
        along = [links[..., self.directions.index(axis), :, :] for axis in reversed(self.axes)]
        inside = (slice(-1),) * 4

        def path(d: int, e: int) -> NDArray[Any]:
            return np.asarray((along[d] @ np.roll(along[e], -1, d))[inside])

        return float(3 * np.mean([(path(d, e) * path(e, d).conj()).real for d in range(4) for e in range(d)]))
