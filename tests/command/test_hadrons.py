"""The two-point functions of mesons and baryons, and the life of a quark_propagator."""

import cmath
import itertools
import math
import random
import re
import unittest

import wick
from hadron_support import (
    EXTENTS,
    KAPPA,
    MOMENTA,
    MU,
    ORIGIN,
    HadronTest,
    at_time,
    baryons,
    flat,
    hadron_job,
    mesons,
    quark,
    save,
    three_point,
)
from lattice_files import sites
from support import BACKEND, needs_mpi

PAIRS = [["g5", "g5"], ["gtg5", "g5"], ["gx", "gx"], ["gxgy", "1"], ["gz", "gygt"]]
COLD = {"type": "gauge_start", "lattice": EXTENTS, "start": "cold"}
SMEARED = {"type": "point_source", "site": ORIGIN, "smearing": "W"}


def free_propagator(mu, smearing):
    """W S W from ORIGIN, as a sum over the momenta of an antiperiodic time."""
    spin = {x: wick.combination() for x in sites(EXTENTS)}
    for n in sites(EXTENTS):
        p = [2 * math.pi * (n[d] + (d == 3) / 2) / EXTENTS[d] for d in range(4)]
        scalar = 1 - 2 * KAPPA * sum(map(math.cos, p))
        vector = [2 * KAPPA * b for b in (*map(math.sin, p), mu)]
        slashed = [(-1j * b, wick.gamma(name)) for b, name in zip(vector, "xyzt5", strict=True)]
        inverse = wick.combination((scalar, wick.ONE), *slashed)
        hops = sum(2 * math.cos(p[d] - 2 * math.pi * smearing["momentum"][d] / EXTENTS[d]) for d in range(3))
        w = ((1 + smearing["alpha"] * hops) / (1 + 6 * smearing["alpha"])) ** smearing["steps"]
        weight = w * w / (scalar**2 + sum(b * b for b in vector)) / math.prod(EXTENTS)
        for x in spin:
            wave = cmath.exp(1j * sum(p[d] * (x[d] - ORIGIN[d]) for d in range(4)))
            spin[x] = wick.combination((1, spin[x]), (weight * wave, inverse))
    return {x: [[s[i // 3][j // 3] * (i % 3 == j % 3) for j in range(12)] for i in range(12)] for x, s in spin.items()}


def whole_job():
    """It has every kind of contraction."""
    noise = {"type": "z2_source", "time": "random", "dilution": ["spin"], "smearing": "W", "seed_from": "U"}
    loops = {"type": "loops", "operator": "M up", "solver": "solver", "source": {"type": "z2_source"}, "one_end": True}
    return hadron_job(
        mesons(gammas=PAIRS, sink_smearing="W"),
        mesons(quark("up", noise | {"momentum": [1, 0, 0]}), "noisy", gammas=PAIRS, momenta=[[1, 0, 0]]),
        baryons(sink_smearing="W", particles=["proton"]),
        three_point("proton", sink_smearing="W", sink_momentum=[1, 0, 0], conserved=True),
        loops | {"momenta": MOMENTA},
        eta=SMEARED | {"site": "random", "seed": 4},
        noisy=quark("up", noise),
    )


class Correlators(HadronTest):
    def assert_mesons(self, task, first, second):
        for pair, correlator in zip(PAIRS, task["correlators"], strict=True):
            for t in 1, 2:
                wanted = wick.project(
                    lambda x, g=pair: wick.meson(first[x], second[x], *g), EXTENTS, ORIGIN, MOMENTA, t
                )
                self.assert_alike(at_time(correlator, t), wanted)

    def assert_baryon(self, correlator, flavours, propagators):
        terms = wick.baryon_terms(flavours)

        def density(x):
            return wick.baryon(terms, {flavour: s[x] for flavour, s in propagators.items()})

        for t, sign in (1, 1), (2, -1):  # The second lies beyond the boundary.
            wanted = wick.project(density, EXTENTS, ORIGIN, MOMENTA, t)
            self.assert_alike(at_time(correlator, t), [sign * z for z in wanted])

    def test_they_are_the_explicit_wick_contractions(self):
        tasks = mesons(gammas=PAIRS), mesons("up", "down", gammas=PAIRS, basis="physical")
        twisted, rotated, three, *_ = self.results(*tasks, baryons(strange="strange", basis="physical"), *map(save, MU))
        self.assert_mesons(twisted, self.saved("up"), self.saved("strange"))
        s = {name[0]: wick.physical(self.saved(name), mu) for name, mu in MU.items()}
        self.assert_mesons(rotated, s["u"], s["d"])
        for name, flavours in ("proton", "udu"), ("neutron", "dud"), ("delta", "uuu"), ("omega", "sss"):
            with self.subTest(name):
                self.assert_baryon(three[name], flavours, s)

    def test_the_free_field_follows_its_formula(self):
        forward = hadron_job()["nodes"]["W"]
        backward = forward | {"momentum": [-0.4, 0.2, 0]}
        two, three = self.results(
            mesons("up", quark("strange", SMEARED | {"smearing": backward}), gammas=PAIRS[:3])
            | {"sink_smearing": "W", "second_sink_smearing": backward},
            baryons(sink_smearing="W", particles=["proton"]),
            U=COLD,
            eta=SMEARED,
        )
        up, down = (free_propagator(MU[name], forward) for name in ("up", "down"))
        strange = free_propagator(MU["strange"], backward)
        for pair, correlator in zip(PAIRS[:3], two["correlators"], strict=True):
            wanted = wick.project(lambda x, g=pair: wick.meson(up[x], strange[x], *g), EXTENTS, ORIGIN, MOMENTA, 1)
            self.assert_alike(at_time(correlator, 1), wanted)
        self.assert_baryon(three["proton"], "udu", {"u": up, "d": down})

    def test_a_heavy_delta_has_spin_three_halves_alone(self):
        """One hop in time gives S = kappa (1 + gamma_t). Then C is (2 kappa)^3 times the norm of the interpolators."""
        kappa = 1e-4
        heavy = {"type": "twisted_clover", "gauge": "U", "kappa": kappa}
        (task,) = self.results(baryons(momenta=0), U=COLD, **{"M up": heavy, "M down": heavy})
        hop = [[2 * wick.POSITIVE_PARITY[i // 3][j // 3] * (i % 3 == j % 3) for j in range(12)] for i in range(12)]
        unprojected = 0j
        for k, (primed, alpha, value) in itertools.product("xyz", wick.entries(wick.POSITIVE_PARITY)):
            sink, source = (wick.interpolator("uuu", wick.gamma("gtgy" + k), spin).items() for spin in (alpha, primed))
            terms = {(p, q): value * a * b.conjugate() for (p, a), (q, b) in itertools.product(sink, source)}
            unprojected += wick.baryon(terms, {"u": hop})
        self.assertGreater(unprojected.real, 1)
        self.assert_alike([at_time(task["delta"], 1)[0] / kappa**3], [unprojected], 0.01)

    def test_they_are_gauge_invariant(self):
        links = {"type": "stout", "gauge": "U", "rho": 0.1, "directions": "space"}
        job = hadron_job(mesons(gammas="all", sink_smearing="W"), baryons(strange="strange"), eta=SMEARED)
        job["nodes"]["W"]["gauge"] = links
        self.assert_gauge_invariant(job)

    def test_on_a_free_field_with_any_boundary_the_place_of_the_source_does_not_matter(self):
        def results(site):
            tasks = mesons(), baryons(), three_point("meson", conserved=True), three_point("proton")
            job = hadron_job(*tasks, boundary=[0.3, 1, 0, 0.4], U=COLD, eta={"type": "point_source", "site": site})
            job["nodes"]["M strange"]["boundary"] = [-0.2, 0, 0.5, 1]
            return self.succeed(job)["tasks"]

        self.assert_same_arrays(results([3, 1, 1, 3]), results([0, 0, 0, 0]))

    def test_noise_estimates_the_correlator_of_a_point(self):
        def correlators(source, pairs, momentum):
            first = quark("up", source | ({"momentum": momentum} if source["type"] == "z2_source" else {}))
            (task,) = self.results(mesons(first, "strange", gammas=pairs, momenta=[momentum]), U=COLD, eta=source)
            return [at_time(correlator, 1) for correlator in task["correlators"]]

        # A sample has 48 independent numbers or more, so these have errors near 2%.
        for dilution, pairs in ([], PAIRS[:2]), (["spin"], PAIRS[:3]), (["spin", "colour"], PAIRS[:3]):
            noise = {"type": "z2_source", "time": 3, "count": 40, "dilution": dilution}
            point = {"type": "point_source"}
            self.assert_alike(correlators(noise, pairs, [1, 0, 0]), correlators(point, pairs, [1, 0, 0]), 0.08)

    def test_smearing_in_single_is_that_in_double_to_its_rounding(self):
        job = hadron_job(mesons(sink_smearing="W"), eta=SMEARED)
        exact, rough = (self.succeed(job, "--set", f"/nodes/W/precision={p}")["tasks"] for p in ("double", "single"))
        self.assert_same_arrays(rough, exact, 1e-5)

    @needs_mpi
    def test_the_grid_changes_none_of_them(self):
        alone = self.succeed(whole_job())["tasks"]
        self.assert_same_arrays(self.succeed(whole_job(), "--grid", "2,1,1,2", ranks=4)["tasks"], alone)

    def test_the_report_names_its_axes(self):
        (task,) = self.results(mesons(gammas="all", momenta=3))
        self.assertEqual(task["axes"], {"origin": ["direction"], "correlators": ["gammas", "momentum", "t", "complex"]})
        labels = task["coordinates"]
        self.assertEqual([len(set(labels[axis])) for axis in ("gammas", "momentum", "t")], [256, 27, 4])
        self.assertEqual(len(flat(task["correlators"])), 256 * 27 * 4)
        (one,) = self.results(mesons(gammas=[["gxgt", "gy"]], momenta=[[1, -1, 0]]))
        listed = task["correlators"][labels["gammas"].index("gxgt,gy")][labels["momentum"].index("1,-1,0")]
        self.assert_alike(listed, one["correlators"])


class Propagators(HadronTest):
    def test_one_is_solved_once_and_again_when_any_of_its_links_change(self):
        def sweep(gauge):
            return {"type": "heatbath", "gauge": gauge, "beta": 5, "sweeps": 1}

        other = COLD | {"start": "hot", "seed": 5}
        task = mesons("up", "up", sink_smearing="W")
        plain = hadron_job()["nodes"]["W"]
        for changed, computations in ("U", 2), ("V", 2), ("X", 1):
            nodes = {"V": other, "X": other, "W": plain | {"gauge": "X"}}
            nodes["eta"] = SMEARED | {"smearing": plain | {"gauge": "V"}}
            report = self.succeed(hadron_job(task, task, sweep(changed), task, **nodes))
            self.assertEqual(report["nodes"]["/nodes/up"]["computations"], computations)
            self.assertEqual(report["nodes"]["/nodes/solver"]["solves"], 12 * computations)
            before, again, _, after = (entry.get("correlators") for entry in report["tasks"])
            self.assertEqual(again, before)
            self.assertNotEqual(after, before)
            self.assertEqual(after, self.results(sweep(changed), task, **nodes)[1]["correlators"])

    def test_its_memory_is_predicted_and_freed_after_its_last_user(self):
        def memory(*tasks):
            job = hadron_job(*tasks, U=COLD | {"lattice": [4, 4, 4, 4]}, solver={"type": "cg", "tolerance": 0.1})
            for name in MU:
                job["nodes"][name]["batch"] = 1
            figures = self.succeed(job)["memory"]
            self.assert_close([figures["least_bytes"]], [figures["peak_bytes"]], 0.1)
            return figures["peak_bytes"] / (256 * 144 * 16)  # In propagators.

        each = [mesons(name, name, sink_smearing="W") for name in MU]
        self.assertLess(memory(*each), memory(each[0]) + 0.5)
        self.assertGreater(memory(*each, *each), memory(each[0]) + 4)
        memory(baryons(sink_smearing="W"))
        memory(three_point("proton", conserved=True, batch=1))

    def test_several_masses_and_both_signs_of_mu_share_one_multigrid_setup(self):
        tasks = baryons(strange="strange"), three_point("proton", flavour="down")
        multigrid = {"type": "multigrid", "operator": "M up", "levels": [{"block": [2, 2, 2, 2], "vectors": 4}]}
        solver = {"type": "even_odd", "tolerance": 1e-12, "solver": {"type": "gcr", "preconditioner": "mg"}}
        report = self.succeed(hadron_job(*tasks, mg=multigrid, solver=solver))
        self.assert_same_arrays(report["tasks"], self.results(*tasks), 1e-9)
        alone = self.succeed(hadron_job(mesons("up", "up"), mg=multigrid, solver=solver))
        shared, single = (each["nodes"]["/nodes/mg"] for each in (report, alone))
        self.assertEqual(shared["setups"], 1)
        self.assertEqual(shared["levels"][0]["hop_builds"], single["levels"][0]["hop_builds"])

    def test_a_failed_solve_names_its_propagator(self):
        outcome = self.run_job(hadron_job(mesons(), solver={"type": "cg", "max_iterations": 2}))
        self.assertEqual(outcome.status, 3)
        self.assertIn("/nodes/up: source 0", outcome.err)

    def test_a_chain_that_repeats_its_random_numbers_gets_a_warning(self):
        level = {"integrator": "leapfrog", "steps": 1, "terms": [{"type": "gauge_action", "beta": 5}]}
        chain = {"type": "hmc", "gauge": "U", "trajectories": 3, "always_accept_first": 3, "levels": [level]}
        for keys, places in ({}, 1), ({"seed_from": "U"}, 3):
            source = {"type": "point_source", "site": "random"} | keys
            outcome = self.run_job(hadron_job(chain | {"measurements": [{"task": mesons("up", "up")}]}, eta=source))
            history = outcome.report["tasks"][0]["history"]
            self.assertEqual(len({tuple(entry["measurements"][0]["origin"]) for entry in history}), places)
            self.assertEqual(outcome.err.count("the same random numbers"), int(places == 1))


class Faults(HadronTest):
    def test_quarks_that_do_not_fit_are_refused_before_any_work(self):
        noise = {"type": "z2_source", "time": 2}
        doublet = {"type": "twisted_clover_doublet", "gauge": "U", "kappa": 0.1, "mubar": 0.1, "epsbar": 0.1}
        moving = quark("up", noise | {"momentum": [1, 0, 0]})
        twisted = hadron_job(boundary=[0.5, 0, 0, 1])["nodes"]["M up"]
        other_links = hadron_job()["nodes"]["W"] | {"gauge": COLD | {"lattice": [4, 4, 4, 4]}}
        for job, *phrases in [
            (hadron_job(mesons("up", quark("up", {"type": "point_source"}))), "/quarks/1", "is at 0,0,0,0"),
            (hadron_job(mesons("up", quark("up", noise))), "/quarks/1", "give them like sources"),
            (hadron_job(mesons("up", quark("up", noise | {"seed": 1})), eta=noise), "other noise"),
            (hadron_job(mesons(), eta={"type": "z2_source"}), "several time slices"),
            (hadron_job(mesons(gammas=PAIRS), eta=noise), "/gammas/2", 'list "spin"'),
            (hadron_job(mesons(), **{"M up": doublet}), "24 components"),
            (hadron_job(mesons(sink_smearing=other_links)), "/sink_smearing/gauge", "4x4x4x4"),
            (hadron_job(mesons(sink_smearing="W"), boundary=[1, 0, 0, 1]), "periodic in space"),
            (hadron_job(mesons(), boundary=[1, 0, 0, 1], eta=SMEARED), "periodic in space"),
            (hadron_job(mesons(momenta=[[1, 0]])), "/momenta/0", "a list of 3"),
            (hadron_job(mesons(), eta=noise), "/momenta", "momentum [1, 0, 0] at the source"),
            (hadron_job(mesons("up", moving, momenta=[[1, 0, 0]]), eta=noise), "differ by [-1, 0, 0]"),
            (hadron_job(mesons(momenta=0), eta=noise, **{"M up": twisted}), "momentum [0.25, 0, 0]"),
            (hadron_job(three_point("meson", momenta=0, sink_momentum=[0, 1, 0]), eta=noise), "momentum [0, 1, 0]"),
            (hadron_job(baryons(), eta=noise), "not noise"),
            (hadron_job(baryons(particles=["omega"])), "/tasks/0/strange", "the omega needs"),
            (hadron_job({"type": "baryons", "down": "down"}), "no baryon"),
        ]:
            with self.subTest(phrases[-1]):
                self.assert_job_refused(job, *phrases)

    def test_operators_and_smearings_share_one_gauge(self):
        fixed = {"type": "fixed_gauge", "gauge": "U", "condition": "coulomb"}
        smeared = {"type": "ape", "gauge": fixed, "alpha": 0.5}

        def job(task, links, **nodes):
            made = hadron_job(task, F=fixed, **nodes)
            for name, gauge in links.items():
                made["nodes"][name]["gauge"] = gauge
            return made

        for refused in [
            job(mesons(), {"M up": "F"}),
            job(mesons(), {"M up": "F", "M strange": fixed | {"condition": "landau"}}),
            job(mesons("up", "up"), {"M up": "F"}, eta=SMEARED),
            job(baryons(sink_smearing="W"), {"W": smeared}),
            job(three_point("meson", operator="M down"), {"M down": "F"}),
            job(save("up", SMEARED), {"M up": "F"}),
        ]:
            self.assert_job_refused(refused, "the same fixed_gauge")
        source = SMEARED | {"site": "random", "seed_from": "U"}
        alike = job(mesons(sink_smearing="W"), {"W": smeared} | {f"M {name}": "F" for name in MU}, eta=source)
        outcome = self.trefoil("check", self.write_job(alike), "--backend", BACKEND)
        self.assertEqual(outcome.status, 0, outcome.err)

    def test_baryons_with_a_twisted_mass_warn_of_an_unstated_basis(self):
        untwisted = dict.fromkeys(["M up", "M down"], hadron_job()["nodes"]["M up"] | {"mu": 0})
        for job, warnings in [
            (hadron_job(baryons(), three_point("proton"), three_point("meson")), 2),
            (hadron_job(baryons(basis="twisted")), 0),
            (hadron_job(baryons(), **untwisted), 0),
        ]:
            outcome = self.trefoil("check", self.write_job(job), "--backend", BACKEND)
            self.assertEqual((outcome.status, outcome.err.count("/basis: these quarks")), (0, warnings), outcome.err)

    def test_a_name_is_a_gamma_matrix_only_if_it_is_made_of_factors(self):
        generator = random.Random(1)
        pieces = ["1", "gx", "gy", "gz", "gt", "g5"] * 3 + ["g", "5", "G5", " ", "-", "g4", "γ"]
        names = ["".join(generator.choices(pieces, k=generator.randint(1, 4))) for _ in range(80)]
        job = hadron_job(*(mesons(gammas=[[name, "g5"]]) for name in names))
        outcome = self.trefoil("check", self.write_job(job), "--backend", BACKEND)
        refused = {int(n) for n in re.findall(r"/tasks/(\d+)/gammas/0/0: this is no gamma matrix", outcome.err)}
        self.assertEqual(refused, {n for n, name in enumerate(names) if not re.fullmatch("(1|g[xyzt5])+", name)})
        self.assertTrue(10 < len(refused) < 70)


if __name__ == "__main__":
    unittest.main()
