"""Contractions as a textbook writes them, with no code of Trefoil's.

A spin matrix is a list of rows. A propagator is {site: S}, with S[3 spin + colour][field of the source].
"""

import cmath
import collections
import functools
import itertools
import math

from lattice_files import payloads, sites, unpack

FACTORS = {
    "x": [[0, 0, 0, -1j], [0, 0, -1j, 0], [0, 1j, 0, 0], [1j, 0, 0, 0]],
    "y": [[0, 0, 0, -1], [0, 0, 1, 0], [0, 1, 0, 0], [-1, 0, 0, 0]],
    "z": [[0, 0, -1j, 0], [0, 0, 0, 1j], [1j, 0, 0, 0], [0, -1j, 0, 0]],
    "t": [[0, 0, -1, 0], [0, 0, 0, -1], [-1, 0, 0, 0], [0, -1, 0, 0]],
    "5": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1, 0], [0, 0, 0, -1]],
}
ONE = [[int(i == j) for j in range(4)] for i in range(4)]
SPIN_PAIRS = list(itertools.product(range(4), repeat=2))


def times(*matrices):
    def product(a, b):
        return [[sum(a[i][k] * b[k][j] for k in range(4)) for j in range(4)] for i in range(4)]

    return functools.reduce(product, matrices, ONE)


def combination(*terms):
    """Of pairs of a number and a matrix."""
    return [[sum(factor * matrix[i][j] for factor, matrix in terms) for j in range(4)] for i in range(4)]


def gamma(name):
    return times(*(FACTORS[letter] for letter in name if letter in FACTORS))


def entries(matrix):
    return [(i, j, matrix[i][j]) for i, j in SPIN_PAIRS if matrix[i][j]]


POSITIVE_PARITY = combination((0.5, ONE), (0.5, gamma("gt")))


def read_propagator(path, extents):
    fields = [unpack(data) for data in payloads(path, "scidac-binary-data")]
    return {x: [[field[12 * n + i] for field in fields] for i in range(12)] for n, x in enumerate(sites(extents))}


def physical(propagator, mu):
    """R S R"""
    r = [(1 + 1j * math.copysign(1, mu) * FACTORS["5"][i // 3][i // 3]) / math.sqrt(2) for i in range(12)]
    return {x: [[r[i] * s[i][j] * r[j] for j in range(12)] for i in range(12)] for x, s in propagator.items()}


def project(density, extents, origin, momenta, t):
    """The sums of density(x) over the slice at the distance t, by momentum."""
    values = {x: density(x) for x in sites(extents) if x[3] == (origin[3] + t) % extents[3]}

    def wave(n, x):
        return cmath.exp(-2j * math.pi * sum(n[d] * (x[d] - origin[d]) / extents[d] for d in range(3)))

    return [sum(wave(n, x) * value for x, value in values.items()) for n in momenta]


def meson(first, second, at_sink, at_source):
    """tr [Gamma S1 Gamma' g5 S2^dagger g5] at one site, for 12 fields."""
    return sum(
        a * b * first[3 * j + c][3 * k + d] * second[3 * i + c][3 * m + d].conjugate()
        for i, j, a in entries(gamma("g5" + at_sink))
        for k, m, b in entries(gamma(at_source + "g5"))
        for c, d in itertools.product(range(3), repeat=2)
    )


def parity(items):
    return (-1) ** sum(a > b for a, b in itertools.combinations(items, 2))


def interpolator(flavours, g, alpha):
    """eps_abc (q1^a G q2^b) q3^c_alpha, as {three Grassmann numbers in rising order: weight}."""
    terms = collections.Counter()
    for colours in itertools.permutations(range(3)):
        for beta, other, value in entries(g):
            quarks = [(f, 3 * s + c) for f, s, c in zip(flavours, (beta, other, alpha), colours, strict=True)]
            terms[tuple(sorted(quarks))] += parity(colours) * parity(quarks) * value
    return terms


def baryon_terms(flavours, projector=POSITIVE_PARITY):
    """{(quarks at the sink, at the source): weight}. Three equal flavours are projected to spin 3/2."""
    parts = [(gamma("gtgyg5"), gamma("gtgyg5"), projector)]
    if len(set(flavours)) == 1:
        parts = [
            (gamma("gtgy" + i), gamma("gtgy" + j), times(projector, combination((i == j, ONE), (-1 / 3, gamma(j + i)))))
            for i, j in itertools.product("xyz", repeat=2)
        ]
    terms = collections.Counter()
    for at_sink, at_source, matrix in parts:
        for primed, alpha, value in entries(matrix):
            pairs = interpolator(flavours, at_sink, alpha).items(), interpolator(flavours, at_source, primed).items()
            for (sink, a), (source, b) in itertools.product(*pairs):
                terms[sink, source] += value * a * b.conjugate()
    return {quarks: weight for quarks, weight in terms.items() if abs(weight) > 1e-12}


def baryon(terms, propagators):
    """By Wick's theorem, each term is a determinant. `propagators` is {flavour: S} at one site."""
    total = 0
    for (sink, source), weight in terms.items():
        (a, b, c), (d, e, f), (g, h, i) = ([propagators[p][m][n] if p == q else 0 for q, n in source] for p, m in sink)
        total += weight * (a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g))
    return total
