"""A job's nodes, used from Python. trefoil.h states the contract of each call."""

import json
import logging
import math
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import NULL, Lender, Lent, call_with, empty_like
from ._axes import Axes, SiteOrder
from ._errors import InputError, check, converged_or_not

A = TypeVar("A")  # An array of NumPy, CuPy or PyTorch. A result is of the same kind as the argument.
T = TypeVar("T")
Parity = Literal["even", "odd"]
Precision = Literal["double", "single"]
Direction = Literal["x", "y", "z", "t"]
Extents = tuple[int, ...]

_ADJOINT, _GUESS, _GAMMA5 = 1, 2, 4
_SHAPE = np.dtype([("extents", np.intc, (3, 4)), ("sites", np.uintp), ("components", np.intc)], align=True)
_RESULT = np.dtype([("converged", np.intc), ("iterations", np.intc), ("true_residual", np.double)], align=True)
_LEVELS = (logging.INFO, logging.WARNING, logging.DEBUG)  # of notes, warnings and progress
_LOGGER = logging.getLogger("trefoil")
_TWO_ORDERS = "the shape of `%s` fits two orders, and its fifth axis is taken as the direction; to confirm that, %s"
_CLEAR_PLAQUETTE = 0.1  # Six standard errors of the difference between two means over the 486 inner squares of 4^4.


class Communicator(Protocol):
    """As in mpi4py."""

    def py2f(self) -> int: ...


class Random(NamedTuple):
    """Names random numbers, which are the same on every backend and process grid."""

    seed: int
    purpose: str
    step: int = 0


@dataclass(frozen=True)
class Shape:
    """Of a node's fields. Extents are x, y, z, t in every layout, and `sites` are this rank's."""

    global_extents: Extents
    local_extents: Extents
    origin: Extents
    sites: int
    components: int

    @property
    def size(self) -> int:
        return self.sites * self.components


@dataclass(frozen=True)
class Solution(Generic[A]):
    """The lists have an entry for each source or shift."""

    x: A
    converged: list[bool]
    iterations: list[int]
    true_residuals: list[float]


class Eigenpairs(NamedTuple):
    """Ascending; the vectors are [pair][site][component]."""

    values: NDArray[np.complex128]
    vectors: Any


def _log(kind: int, line: bytes) -> None:
    _LOGGER.log(_LEVELS[kind], "%s", line.decode(errors="replace").strip())


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"{value!r} is no JSON value")


def _json(value: object) -> str:
    try:
        return json.dumps(value, default=_plain, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot write this as JSON: {error}") from None


def _choice(name: str, value: str, choices: Sequence[str]) -> int:
    if value not in choices:
        raise InputError(f"`{name}` is {value!r}; use {' or '.join(choices)}")
    return choices.index(value)


def _flags(adjoint: bool, gamma5: bool) -> int:
    return _ADJOINT * adjoint | _GAMMA5 * gamma5


def _raw(array: NDArray[Any]) -> _core.Loan:
    return _core.lend_writable(array.view(np.uint8))


class Context:
    """A job, checked and built, with its files read. Keyword arguments are keys of its `host`, such as `backend`.

    Without `comm`, it uses this process alone. The last axes of an array hold one field, and those before them make
    a batch. Arrays may be in single precision, and `precision` is that of the fields that calls return. Calls
    release the GIL, take turns, and speak to the logger "trefoil".
    """

    def __init__(
        self, job: Mapping[str, Any], *, comm: Communicator | None = None, precision: Precision = "double", **host: Any
    ) -> None:
        if not isinstance(job, Mapping):
            raise InputError(f"the job is a {type(job).__name__}; give a dict, as json.load returns")
        if host:
            job = {**job, "host": {**job.get("host", {}), **host}}
        single = _choice("precision", precision, ("double", "single"))
        self._complex, self._real = ("complex64", "float32") if single else ("complex128", "float64")
        self._lock = threading.RLock()
        self._closed = self._busy = False
        self._core = _core.Context()
        check(self._core.create(_json(job), None if comm is None else comm.py2f(), _log))
        report = self.report()
        self.backend: str = report["backend"]
        self.ranks: int = report["ranks"]
        self._lender = Lender(self.backend, self._core.stream())
        self._order = SiteOrder.of(report["host"])

    def close(self) -> None:
        """Frees the context's memory now."""
        with self._lock:
            if not self._closed:
                self._call(self._core.destroy)
            self._closed = True

    def __enter__(self) -> "Context":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, function: Callable[..., T], *arguments: object) -> T:
        with self._lock:
            if self._closed:
                raise InputError("the context is closed")
            if self._busy:
                raise InputError("the context is in the middle of a call; a handler of signals or logs cannot use it")
            try:
                self._busy = True
                return call_with(function, arguments)
            finally:
                self._busy = False

    def _number(self, function: Callable[..., int], *arguments: object) -> float:
        value = np.zeros(1)
        check(self._call(function, *arguments, _raw(value)))
        return float(value[0])

    def set(self, pointer: str, value: object) -> None:
        """Changes the job, as in set("/nodes/M/mu", 0.02). Links, pseudofermions and multigrid vectors stay."""
        self._change(self._core.set, pointer, _json(value))

    def remove(self, pointer: str) -> None:
        """Removes a node that nothing uses, or returns a key to its default."""
        self._change(self._core.remove, pointer)

    def _change(self, function: Callable[..., int], pointer: str, *value: str) -> None:
        with self._lock:
            check(self._call(function, pointer, *value))
            if pointer.startswith("/host/"):
                self._order = SiteOrder.of(self.report()["host"])

    def run(self) -> dict[str, Any]:
        """Runs the tasks on the links as they are, and returns the report."""
        check(self._call(self._core.run), self.report)
        return self.report()

    def run_task(self, task: Mapping[str, Any]) -> dict[str, Any]:
        """Runs one task of any type on the nodes as they are, and returns its results. The job's own tasks stay."""
        status, text = self._call(self._core.run_task, _json(task))
        check(status, lambda: json.loads(text))
        return dict(json.loads(text))

    def report(self) -> dict[str, Any]:
        status, text = self._call(self._core.report)
        check(status)
        return dict(json.loads(text))

    def shape(self, node: str) -> Shape:
        """Of a gauge field's links, an operator's fields, or a force term's pseudofermion."""
        found = np.zeros(1, _SHAPE)
        check(self._call(self._core.get_shape, node, _raw(found)))
        whole, local, origin = map(tuple, found["extents"][0].tolist())
        return Shape(whole, local, origin, int(found["sites"][0]), int(found["components"][0]))

    def _axes(self, node: str) -> Axes:
        shape = self.shape(node)
        return self._order.field(shape.local_extents, shape.sites, shape.components)

    def _new_shape(self, node: str) -> tuple[int, ...]:
        shape = self.shape(node)
        return self._order.field_shape(shape.local_extents, shape.sites, shape.components)

    @contextmanager
    def _link_axes(self, gauge: str, direction_first: bool | None) -> Iterator[Axes]:
        """Unless it is None, `direction_first` stands for the host's key meanwhile."""
        with self._lock:
            usual = self._order.direction_first
            differs = direction_first is not None and bool(direction_first) != usual
            if differs:
                self.set("/host/direction_first", not usual)
            try:
                yield self._order.links(self.shape(gauge).local_extents)
            finally:
                if differs:
                    self.set("/host/direction_first", usual)

    def _doubt_order(self, links: Any) -> None:
        """On 4^4 sites the shape does not tell where the direction is, but the plaquette of a smooth field does."""
        if isinstance(links, np.ndarray):
            as_given, other = map(self._order.inner_plaquette, (links, np.moveaxis(links, 0, 4)))
            if other > as_given + _CLEAR_PLAQUETTE:
                raise InputError(
                    f"`links` has the plaquette {as_given:.2f}, and {other:.2f} if its first axis is the direction; "
                    "say which it is with `direction_first`"
                )
            if as_given > other + _CLEAR_PLAQUETTE:
                return
        _LOGGER.warning(_TWO_ORDERS, "links", "pass `direction_first=False`")

    def set_links(self, gauge: str, links: Any, *, direction_first: bool | None = None) -> None:
        """Takes [site][direction][row][column], or with `direction_first` [direction][site][row][column]."""
        with self._link_axes(gauge, direction_first) as axes:
            loan = self._lender.read(links, "links", axes)
            if direction_first is None and not axes.direction_first and loan.shape == [4, 4, 4, 4, 4, 3, 3]:
                self._doubt_order(links)
            check(self._call(self._core.set_links, gauge, loan))

    def links(self, gauge: str, *, out: Any = None, direction_first: bool | None = None) -> Any:
        """In either order of `set_links`."""
        with self._link_axes(gauge, direction_first) as axes:
            out = np.empty(axes.by_link, self._complex) if out is None else out
            check(self._call(self._core.get_links, gauge, self._lender.write(out, "out", axes)))
        return out

    def _operands(self, axes: Axes, given: A, name: str, out: A | None) -> tuple[int, _core.Loan, Lent, A]:
        loan = self._lender.read(given, name, axes, None)
        count = math.prod(loan.shape) // axes.size
        result: A = empty_like(given, loan.shape, self._complex) if out is None else out
        return count, loan, self._lender.write(result, "out", axes, count), result

    def _solution(self, function: Callable[..., int], x: A, count: int, *arguments: object) -> Solution[A]:
        results = np.zeros(count, _RESULT)
        status = self._call(function, *arguments, _raw(results))
        converged = results["converged"].astype(bool).tolist()
        solution = Solution(x, converged, results["iterations"].tolist(), results["true_residual"].tolist())
        check(status, lambda: solution)
        return solution

    def apply(self, op: str, x: A, *, adjoint: bool = False, gamma5: bool = False, out: A | None = None) -> A:
        count, fields, images, result = self._operands(self._axes(op), x, "x", out)
        check(self._call(self._core.apply, op, _flags(adjoint, gamma5), count, fields, images))
        return result

    def solve(
        self,
        solver: str,
        op: str,
        b: A,
        *,
        adjoint: bool = False,
        gamma5: bool = False,
        out: A | None = None,
        guess: bool = False,
    ) -> Solution[A]:
        """Solves A x = b. With `guess`, it starts from what `out` holds."""
        if guess and out is None:
            raise InputError("`guess` needs `out`, which holds the guess")
        count, sources, solutions, x = self._operands(self._axes(op), b, "b", out)
        flags = _flags(adjoint, gamma5) | _GUESS * guess
        return self._solution(self._core.solve, x, count, solver, op, flags, count, sources, solutions)

    def solve_shifts(self, solver: str, op: str, shifts: Sequence[float], b: A, *, out: A | None = None) -> Solution[A]:
        """Solves (A + shifts[i]) x[i] = b, for one source and a positive A."""
        axes, count = self._axes(op), len(shifts)
        values = self._lender.read(list(shifts), "shifts", Axes((count,)), dtype="float64")
        source = self._lender.read(b, "b", axes)
        x: A = empty_like(b, [count, *source.shape], self._complex) if out is None else out
        solutions = self._lender.write(x, "out", axes, count)
        return self._solution(self._core.solve_shifts, x, count, solver, op, count, values, source, solutions)

    def eigensolve(self, eigensolver: str, op: str, *, like: Any = None) -> Eigenpairs:
        """The vectors are NumPy's, or of the same kind as the array `like`."""
        found = np.zeros(1, np.intc)
        status = self._call(self._core.eigensolve, eigensolver, op, 0, NULL, NULL, _raw(found))
        count = int(found[0])
        fields = empty_like(like, (count, *self._new_shape(op)), self._complex)
        pairs = Eigenpairs(np.empty(count, np.complex128), fields)
        if converged_or_not(status) and count > 0:  # The context has kept them.
            vectors = self._lender.write(pairs.vectors, "like", self._axes(op), count)
            status = self._call(self._core.eigensolve, eigensolver, op, count, _raw(pairs.values), vectors, _raw(found))
        check(status, lambda: pairs)
        return pairs

    def multigrid(self, node: str, request: Literal["update", "refresh", "reset"]) -> None:
        """Asks for better or for new vectors; "update" does now what is due."""
        check(self._call(self._core.multigrid, node, _choice("request", request, ("update", "refresh", "reset"))))

    def _site_axes(self, node: str, components: int) -> Axes:
        if components < 1:
            raise InputError(f"`components` is {components}; give 1 or more")
        extents = self.shape(node).local_extents
        return self._order.field(extents, math.prod(extents), components, spinors=False)

    def source(
        self, source: str, node: str, *, components: int = 12, numbers: range | None = None, like: Any = None
    ) -> Any:
        """The [field][site][component] of a source or a quark propagator on the lattice of `node`: all, or a range."""
        total = np.zeros(1, np.intc)
        check(self._call(self._core.get_source, source, node, components, 0, 0, NULL, _raw(total)))
        numbers = range(total[0]) if numbers is None else numbers
        if len(numbers) == 0 or numbers.step != 1:
            raise InputError(f"`numbers` is {numbers}; give a range with the step 1 that is not empty")
        axes, count = self._site_axes(node, components), len(numbers)
        one = self._order.field_shape(self.shape(node).local_extents, axes.size // components, components)
        fields = empty_like(like, (count, *one), self._complex)
        loan = self._lender.write(fields, "like", axes, count)
        check(self._call(self._core.get_source, source, node, components, numbers[0], count, loan, _raw(total)))
        return fields

    def smear(self, smearing: str, node: str, x: A, *, components: int = 12, out: A | None = None) -> A:
        """Applies a node of the kind `smearing` to fields on the lattice of `node`."""
        count, fields, smeared, result = self._operands(self._site_axes(node, components), x, "x", out)
        check(self._call(self._core.smear, smearing, node, components, count, fields, smeared))
        return result

    def shift(
        self,
        gauge: str,
        x: A,
        direction: Direction,
        step: int = 1,
        *,
        theta: float = 0,
        components: int = 12,
        out: A | None = None,
    ) -> A:
        """U_d(n) x(n + d), or U_d(n - d)^dagger x(n - d) for the step -1. The colour is a site's fastest index.

        Across the boundary, x(n + L) = exp(i pi theta) x(n); so `theta` is 1 for an antiperiodic field.
        """
        axes = self._site_axes(gauge, components)
        count, fields, moved, result = self._operands(axes, x, "x", out)
        if fields.shape[-1] % 3 != 0:
            raise InputError(f"`x` has the shape {tuple(fields.shape)}; make the colour its last axis")
        d = _choice("direction", direction, ("x", "y", "z", "t"))
        check(self._call(self._core.shift, gauge, d, step, theta, components, count, fields, moved))
        return result

    def slice_sums(self, node: str, x: Any, momenta: Sequence[Sequence[int]] | None = None) -> NDArray[np.complex128]:
        """Sums x[site][...] over the space of the whole lattice, and returns [t][...] on every rank.

        With `momenta` n, it returns [momentum][t][...] of the sums with exp(-2 pi i sum_d n_d x_d / L_d).
        """
        shape, lattice = tuple(np.shape(x)), self.shape(node)
        sites = math.prod(lattice.local_extents)
        rest = next((shape[n:] for n in range(len(shape) + 1) if math.prod(shape[:n]) == sites), None)
        if rest is None or 0 in rest:
            raise InputError(f"`x` has the shape {shape}; its first axes must hold this rank's {sites} sites")
        waves = np.array([[0, 0, 0]] if momenta is None else momenta, dtype=object)
        if waves.shape[1:] != (3,) or not all(abs(n) < 2**31 and n == int(n) for n in waves.flat):
            raise InputError(f"`momenta` is {momenta}; give a list of [x, y, z] in integers")
        if math.prod(rest) == 24 and self._order.flavour_first:
            raise InputError("with `flavour_first`, 24 components make a doublet; sum each flavour by itself")
        loan = self._lender.read(x, "x", self._site_axes(node, math.prod(rest)))
        sums = np.empty((len(waves), lattice.global_extents[3], *rest), np.complex128)
        integers = _raw(np.ascontiguousarray(waves, np.intc))
        check(self._call(self._core.slice_sums, node, math.prod(rest), loan, len(waves), integers, _raw(sums)))
        return sums.reshape(sums.shape[1:]) if momenta is None else sums

    def _momenta(self, node: str, momenta: Any) -> Lent:
        axes = self._order.forces(self.shape(node).local_extents)
        loan = self._lender.write(momenta, "momenta", axes, dtype="float64")
        if loan.shape[:-1] == [4, 4, 4, 4, 4] and not axes.direction_first:
            _LOGGER.warning(_TWO_ORDERS, "momenta", f"give the shape {axes.by_link}")
        return loan

    def draw_momenta(self, gauge: str, random: Random, *, out: Any = None) -> Any:
        """Returns the real [site][direction][a], or what the host's layout has for that."""
        if out is None:
            out = np.empty(self._order.forces(self.shape(gauge).local_extents).by_link, self._real)
        check(self._call(self._core.draw_momenta, gauge, tuple(random), self._momenta(gauge, out)))
        return out

    def heatbath(self, term: str, gauge: str, random: Random) -> float:
        """Draws the term's pseudofermion, if it has one, and returns its action."""
        return self._number(self._core.heatbath, term, gauge, tuple(random))

    def set_pseudofermion(self, term: str, phi: Any) -> None:
        check(self._call(self._core.set_pseudofermion, term, self._lender.read(phi, "phi", self._axes(term))))

    def pseudofermion(self, term: str, *, out: Any = None) -> Any:
        out = np.empty(self._new_shape(term), self._complex) if out is None else out
        check(self._call(self._core.get_pseudofermion, term, self._lender.write(out, "out", self._axes(term))))
        return out

    def action(self, term: str, gauge: str) -> float:
        return self._number(self._core.action, term, gauge)

    def add_force(self, term: str, gauge: str, coefficient: float, momenta: Any) -> None:
        """momenta += coefficient dS/dw"""
        check(self._call(self._core.add_force, term, gauge, coefficient, self._momenta(gauge, momenta)))

    def _weighted(self, op: str, coefficients: Sequence[float], **batches: Any) -> tuple[object, ...]:
        """The count, the coefficients and the batches, of which None is NULL."""
        count, axes = len(coefficients), self._axes(op)
        weights = self._lender.read(list(coefficients), "coefficients", Axes((count,)), dtype="float64")
        loans = (NULL if x is None else self._lender.read(x, name, axes, count) for name, x in batches.items())
        return count, weights, *loans

    def add_solution_force(
        self,
        op: str,
        coefficients: Sequence[float],
        x: Any,
        momenta: Any,
        *,
        adjoint: bool = False,
        gamma5: bool = False,
        phi: Any = None,
        trace_log: float = 0,
    ) -> None:
        """Adds the forces of phi^dagger x, for x = (A^dagger A + shift)^-1 phi and a Schur complement A.

        With `phi` or `trace_log`, this is trefoil_add_determinant_force.
        """
        arguments = *self._weighted(op, coefficients, x=x, phi=phi), trace_log, self._momenta(op, momenta)
        check(self._call(self._core.add_determinant_force, op, _flags(adjoint, gamma5), *arguments))

    def add_pair_force(
        self,
        op: str,
        coefficients: Sequence[float],
        left: Any,
        right: Any,
        momenta: Any,
        *,
        adjoint: bool = False,
        gamma5: bool = False,
    ) -> None:
        """Adds the forces of Re left^dagger A right, for a Dirac operator or its Schur complement A."""
        arguments = *self._weighted(op, coefficients, left=left, right=right), self._momenta(op, momenta)
        check(self._call(self._core.add_pair_force, op, _flags(adjoint, gamma5), *arguments))

    def trace_log(self, op: str, parity: Parity = "even") -> float:
        """log |det A_pp|, of the site-local blocks on one parity."""
        return self._number(self._core.trace_log, op, _choice("parity", parity, ("even", "odd")))

    def add_trace_log_force(self, op: str, coefficient: float, momenta: Any, parity: Parity = "even") -> None:
        part = _choice("parity", parity, ("even", "odd"))
        check(self._call(self._core.add_trace_log_force, op, part, coefficient, self._momenta(op, momenta)))


def run(job: Mapping[str, Any], *, comm: Communicator | None = None, **host: Any) -> dict[str, Any]:
    """Runs a job, and returns its report. The arguments are those of a Context."""
    with Context(job, comm=comm, **host) as context:
        return context.run()
