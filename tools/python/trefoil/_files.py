"""Gauge and propagator files as arrays."""

import dataclasses
import os
from typing import Any, NamedTuple

from ._context import Communicator, Context, Shape


class Contents(NamedTuple):
    """`values` are [site][direction][row][column] for links, and [field][site][component] for fermions."""

    values: Any
    shape: Shape
    info: dict[str, Any]  # As `trefoil info` reports it.


def read(path: str | os.PathLike[str], *, comm: Communicator | None = None, **options: Any) -> Contents:
    """Verifies a file, and returns this rank's sites of it. The further arguments are those of a Context."""
    with Context({"version": 1}, comm=comm, **options) as context:
        info = context.run_task({"type": "file_info", "path": path})
        if "components" not in info:
            context.set("/nodes/U", {"type": "gauge_file", "path": path})
            return Contents(context.links("U"), context.shape("U"), info)
        context.set("/nodes/U", {"type": "gauge_start", "lattice": info["lattice"]})
        context.set("/nodes/file", {"type": "file_source", "path": path})
        shape = dataclasses.replace(context.shape("U"), components=info["components"])
        return Contents(context.source("file", "U", components=shape.components), shape, info)
