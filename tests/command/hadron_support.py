"""What the tests of correlators share."""

from lattice_files import Gauge, product, shifted
from support import CommandTest
from wick import read_propagator

EXTENTS = (4, 2, 2, 4)
ORIGIN = (1, 0, 1, 2)
MOMENTA = [[0, 0, 0], [1, 0, 0], [-1, 1, 0], [1, 0, 1]]
KAPPA = 0.12
MU = {"up": 0.3, "down": -0.3, "strange": 0.7}
SOLVER = {"type": "even_odd", "tolerance": 1e-13, "solver": {"type": "cg"}}


def hadron_job(*tasks, boundary=(0, 0, 0, 1), **nodes):
    """The quarks `up`, `down` and `strange` have the operators `M up` and so on, and the source `eta`."""
    common = {
        "U": {"type": "gauge_start", "lattice": EXTENTS, "start": "hot", "seed": 3},
        "W": {"type": "gaussian_smearing", "gauge": "U", "alpha": 0.3, "steps": 3, "momentum": [0.4, 0, 0.1]},
        "eta": {"type": "point_source", "site": ORIGIN},
        "solver": SOLVER,
    }
    for name, mu in MU.items():
        keys = {"gauge": "U", "kappa": KAPPA, "mu": mu, "csw": 1, "boundary": boundary}
        common[f"M {name}"] = {"type": "twisted_clover"} | keys
        common[name] = quark(name)
    return {"version": 1, "nodes": common | nodes, "tasks": list(tasks)}


def quark(flavour, source="eta"):
    return {"type": "quark_propagator", "operator": f"M {flavour}", "solver": "solver", "source": source}


def save(flavour, source="eta", path=None):
    return quark(flavour, source) | {"type": "propagator", "path": path or flavour}


def mesons(*quarks, **keys):
    return {"type": "mesons", "quarks": quarks or ["up", "strange"], "momenta": MOMENTA} | keys


def baryons(**keys):
    return {"type": "baryons", "up": "up", "down": "down", "momenta": MOMENTA} | keys


def three_point(hadron, **keys):
    quarks = {"quarks": ["up", "strange"]} if hadron == "meson" else {"up": "up", "down": "down", "flavour": "up"}
    return {"type": "three_point", "hadron": hadron, "separation": 2, "momenta": MOMENTA} | quarks | keys


def flat(array):
    """The complex numbers of a nested list."""
    if isinstance(array, complex):
        return [array]
    return [complex(*array)] if isinstance(array[0], float) else [z for part in array for z in flat(part)]


def at_time(correlator, t):
    return [complex(*row[t]) for row in correlator]


def arrays_of(tasks):
    return [task[key] for task in tasks for key in task.get("axes", ()) if key != "origin"]


class HadronTest(CommandTest):
    def results(self, *tasks, **nodes):
        return self.succeed(hadron_job(*tasks, **nodes))["tasks"]

    def saved(self, name, extents=EXTENTS):
        return read_propagator(self.folder / name, extents)

    def assert_alike(self, got, wanted, tolerance=1e-10):
        """Relative to the largest number, which is not zero."""
        got, wanted = flat(got), flat(wanted)
        scale = max(map(abs, wanted))
        self.assertGreater(scale, 1e-9)
        self.assertLess(max(abs(a - b) for a, b in zip(got, wanted, strict=True)), tolerance * scale)

    def assert_same_arrays(self, got, wanted, tolerance=1e-10):
        self.assertTrue(arrays_of(wanted))
        for a, b in zip(arrays_of(got), arrays_of(wanted), strict=True):
            self.assert_alike(a, b, tolerance)

    def assert_gauge_invariant(self, job, extents=EXTENTS):
        field = Gauge(extents)

        def rotated(x, d, link):
            beyond = field.links[shifted(x, d, 1, extents)][0]
            return product(product(field.links[x][0], link), [beyond[n % 3 * 3 + n // 3].conjugate() for n in range(9)])

        job["nodes"]["U"] = {"type": "gauge_file", "path": "links"}
        results = []
        for links in field, field.changed(rotated):
            (self.folder / "links").write_bytes(links.ildg())
            results.append(self.succeed(job)["tasks"])
        self.assert_same_arrays(*results)

    def assert_job_refused(self, job, *phrases):
        self.assert_refused(self.run_job(job), *phrases)
