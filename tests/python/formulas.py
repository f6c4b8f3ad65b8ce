"""A host program in NumPy, with its own gamma matrices and index arithmetic. Fields are indexed [x][y][z][t]."""

import itertools
from dataclasses import dataclass

import numpy as np
from support import Array, noise

_ONE, _ZERO = np.eye(2), np.zeros((2, 2))
_PAULI = [np.array([[0, 1], [1, 0]]), np.array([[0, -1j], [1j, 0]]), np.array([[1, 0], [0, -1]])]


def _off_diagonal(upper: Array) -> Array:
    return np.block([[_ZERO, upper], [upper.conj().T, _ZERO]])


GAMMAS = {
    "tmlqcd": [_off_diagonal(-1j * sigma) for sigma in _PAULI] + [_off_diagonal(-_ONE)],
    "degrand_rossi": [_off_diagonal(block) for block in (1j * _PAULI[0], -1j * _PAULI[1], 1j * _PAULI[2], _ONE)],
    "ukqcd": [_off_diagonal(1j * sigma) for sigma in _PAULI] + [np.diag([1, 1, -1, -1])],
}


def dagger(u: Array) -> Array:
    return np.asarray(u.conj().swapaxes(-1, -2))


def random_links(extents: tuple[int, ...]) -> Array:
    unitary = np.linalg.qr(noise(*extents, 4, 3, 3, seed=2))[0]
    return np.asarray(unitary / np.linalg.det(unitary)[..., None, None] ** (1 / 3))


def shifted(links: Array, psi: Array, d: int, step: int, theta: float) -> Array:
    """The covariant shift of psi[x][y][z][t][...][colour]."""
    u = links[..., d, :, :].copy()
    u.swapaxes(0, d)[-1] *= np.exp(1j * np.pi * theta)
    if step < 0:
        u = np.roll(dagger(u), 1, d)
    return np.asarray(np.einsum("xyztab,xyzt...b->xyzt...a", u, np.roll(psi, -step, d)))


def slice_sums(field: Array, momenta: list[list[int]]) -> Array:
    """[momentum][t][...]"""
    waves = np.fft.fftn(field, axes=(0, 1, 2))
    return np.array([waves[tuple(np.mod(n, field.shape[:3]))] for n in momenta])


def _loop(links: Array, steps: list[tuple[int, int]]) -> Array:
    product, offset = np.eye(3, dtype=complex), np.zeros(4, int)
    for d, sign in steps:
        offset[d] -= sign < 0
        link = np.roll(links[..., d, :, :], tuple(-offset), (0, 1, 2, 3))
        product = product @ (link if sign > 0 else dagger(link))
        offset[d] += sign > 0
    return product


@dataclass(frozen=True)
class Host:
    """The fields are the keys of a job's `host`."""

    axes: str = "xyzt"
    sites: str = "lexicographic"
    directions: str = "xyzt"
    gamma_basis: str = "tmlqcd"
    normalisation: str = "kappa"
    boundary: str = "last_slice"

    def pack(self, field: Array, parity: int | None = None) -> Array:
        """As the host has it in memory: [site][...]."""
        slowest_first = ["xyzt".index(axis) for axis in reversed(self.axes)]
        odd = (np.indices(field.shape[:4]).sum(0) % 2).transpose(slowest_first).ravel()
        flat = np.moveaxis(field, slowest_first, range(4)).reshape(-1, *field.shape[4:])
        if parity is not None:
            return np.asarray(flat[odd == parity])
        return flat[np.argsort(odd, kind="stable")] if self.sites == "even_odd" else flat

    def pack_links(self, links: Array) -> Array:
        return np.ascontiguousarray(self.pack(links)[:, ["xyzt".index(axis) for axis in self.directions]])

    def own_links(self, links: Array) -> Array:
        signed = links.copy()
        signed[:, :, :, -1, 3] *= -1
        return signed if self.boundary == "signed_links" else links

    def dirac(self, links: Array, psi: Array, theta: tuple[float, ...], kappa: float, mu: float, csw: float) -> Array:
        """On the host's own links, and psi[x][y][z][t][spin][colour]."""
        gamma = GAMMAS[self.gamma_basis]

        def times(spin: Array, colour: Array, field: Array) -> Array:
            return np.asarray(spin @ field @ colour.swapaxes(-1, -2))

        out = psi + 2j * kappa * mu * gamma[3] @ gamma[0] @ gamma[1] @ gamma[2] @ psi
        for d in range(4):
            u = links[..., d, :, :].copy()
            if self.boundary == "spread":
                u *= np.exp(1j * np.pi * theta[d] / links.shape[d])
            elif self.boundary == "last_slice" or d != 3:
                u.swapaxes(0, d)[-1] *= np.exp(1j * np.pi * theta[d])
            out -= kappa * times(np.eye(4) - gamma[d], u, np.roll(psi, -1, d))
            out -= kappa * np.roll(times(np.eye(4) + gamma[d], dagger(u), psi), 1, d)
        for d, e in itertools.combinations(range(4), 2):
            turn = [(d, 1), (e, 1), (d, -1), (e, -1)]
            leaves = np.sum([_loop(links, turn[n:] + turn[:n]) for n in range(4)], axis=0)
            out -= kappa * csw * times(gamma[d] @ gamma[e], (leaves - dagger(leaves)) / 8, psi)
        return np.asarray(out / (2 * kappa) if self.normalisation == "mass" else out)
