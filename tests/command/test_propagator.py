"""The task propagator, and its sources."""

import cmath
import math
import unittest
from itertools import product

from lattice_files import checksum_xml, dot, fermion_file, payloads, sites, unpack
from support import DATA, EXAMPLES, CommandTest, needs_mpi

SMALL = (4, 2, 2, 4)
KAPPA = 0.13


def propagator_job(gauge, operator=None, **keys):
    return {
        "version": 1,
        "nodes": {
            "M": {"type": "twisted_clover", "gauge": gauge, "kappa": KAPPA, "mu": 0.01, "csw": 1.769}
            | (operator or {}),
            "solver": {"type": "even_odd", "tolerance": 1e-13, "solver": {"type": "cg"}},
        },
        "tasks": [{"type": "propagator", "operator": "M", "solver": "solver", "path": "out", **keys}],
    }


def thermal_job(**keys):
    return propagator_job({"type": "gauge_file", "path": str(EXAMPLES / "hmc_4x4x4x8_f64.ildg")}, **keys)


def small_job(source, operator=None, **keys):
    return propagator_job({"type": "gauge_start", "start": "hot", "lattice": SMALL}, operator, source=source, **keys)


def fields_of(path, bits=64):
    return [unpack(data, bits) for data in payloads(path, "scidac-binary-data")]


def by_site(function, extents):
    return [function(site, component) for site in sites(extents) for component in range(12)]


class Propagator(CommandTest):
    def solve(self, job, *words, bits=64, **options):
        self.succeed(job, *words, **options)
        return fields_of(self.folder / "out", bits)

    def sources(self, source, *words, **options):
        """With a tiny kappa, M is 1 and the solutions are the sources."""
        return self.solve(small_job(source, {"kappa": 1e-18}), *words, **options)

    def assert_fields(self, got, wanted, tolerance):
        """In relative norm."""
        for a, b in zip(got, wanted, strict=True):
            difference = [x - y for x, y in zip(a, b, strict=True)]
            self.assertLessEqual(abs(dot(difference, difference) / dot(b, b)) ** 0.5, tolerance)

    def test_it_equals_the_files_of_tmlqcd(self):
        ours = self.solve(thermal_job(convention="tmlqcd"))
        self.assert_fields(ours, fields_of(DATA / "prop_4x4x4x8_twisted_12sources_f64.lime"), 1e-10)
        self.assert_fields(ours[:1], fields_of(DATA / "prop_4x4x4x8_twisted_source0_f32.lime", 32), 1e-7)
        self.assertEqual(payloads(self.folder / "out", "propagator-type"), [b"DiracFermion_Sink"])
        self.assertEqual(len(payloads(self.folder / "out", "etmc-propagator-format")), 12)

    def test_the_conventions_differ_by_two_kappa_and_the_phases_of_sink_and_source(self):
        theta, origin = [0.5, 0, -0.3, 1], [3, 1, 1, 2]
        source = {"type": "point_source", "site": origin}
        ours = self.solve(small_job(source, {"boundary": theta}))
        theirs = self.solve(small_job(source, {"boundary": theta}, convention="tmlqcd"))

        def factor(site, _):
            return cmath.rect(2 * KAPPA, sum(math.pi * theta[d] * (origin[d] - site[d]) / SMALL[d] for d in range(4)))

        factors = by_site(factor, SMALL)
        self.assert_fields(theirs, [[f * z for f, z in zip(factors, psi, strict=True)] for psi in ours], 1e-11)

    def test_chroma_and_usqcd_hold_the_propagator_in_the_basis_of_degrand_and_rossi(self):
        """tmLQCD's S becomes gamma_y G S gamma_y, where (gamma_y psi)_s = sign_s psi_(3 - s)."""
        extents, sign = (4, 4, 4, 8), (-1, 1, 1, -1)
        stored = fields_of(DATA / "prop_4x4x4x8_twisted_12sources_f64.lime")

        def element(n, sink_spin, source_spin, sink_colour, source_colour):
            factor = cmath.rect(sign[sink_spin] * sign[source_spin], math.pi * (n // 64) / extents[3])
            return factor * stored[3 * (3 - source_spin) + source_colour][12 * n + 3 * (3 - sink_spin) + sink_colour]

        matrices = [element(*index) for index in product(range(512), range(4), range(4), range(3), range(3))]
        self.assert_fields(self.solve(thermal_job(convention="chroma", batch=5)), [matrices], 1e-10)
        (about,) = payloads(self.folder / "out", "scidac-private-record-xml")
        self.assertIn(b"<spins>4</spins><typesize>2304</typesize><datacount>1<", about)

        pairs = self.solve(thermal_job(convention="usqcd"))
        sinks = list(product(range(512), range(4), range(3)))
        columns = [[element(n, r, s, b, c) for n, r, b in sinks] for s, c in product(range(4), range(3))]
        self.assert_fields(pairs[1::2], columns, 1e-10)
        self.assert_fields(pairs[::2], [[float(i == n) for i in range(len(sinks))] for n in range(12)], 0)
        self.assertIn(b"<spin>3</spin><color>1</color>", payloads(self.folder / "out", "scidac-record-xml")[21])

    @needs_mpi
    def test_the_grid_changes_neither_of_them(self):
        for convention in "chroma", "usqcd":
            job = small_job({"type": "wall_source", "time": 3}, convention=convention)
            self.assert_fields(self.solve(job, "--grid", "2,1,1,2", ranks=4), self.solve(job), 1e-11)

    def test_each_record_has_its_checksum_in_either_precision(self):
        source = {"type": "z2_source", "count": 3}
        exact = self.solve(small_job(source))
        self.assert_fields(self.solve(small_job(source, precision="single", batch=2), bits=32), exact, 1e-7)
        out = self.folder / "out"
        for data, xml in zip(payloads(out, "scidac-binary-data"), payloads(out, "scidac-checksum"), strict=True):
            self.assertIn(checksum_xml(data, SMALL), xml)

    def test_point_and_wall_sources(self):
        for source, support in [
            ({"type": "point_source", "site": [3, 0, 1, 2]}, lambda site: site == (3, 0, 1, 2)),
            ({"type": "wall_source", "time": 3}, lambda site: site[3] == 3),
        ]:
            wanted = [
                [complex(support(site) and c == n) for site in sites(SMALL) for c in range(12)] for n in range(12)
            ]
            self.assert_fields(self.sources(source), wanted, 1e-13)

    def test_noise_has_unit_modulus_and_independent_signs(self):
        noise = self.sources({"type": "z2_source", "count": 2}) + self.sources({"type": "z2_source", "seed": 1})
        parts = [[math.sqrt(2) * getattr(z, part) for z in field] for field in noise for part in ("real", "imag")]
        for n, signs in enumerate(parts):
            self.assert_close([abs(sign) for sign in signs], [1] * len(signs), 1e-12)
            for others in [*parts[:n], [1] * len(signs), signs[1:] + signs[:1], signs[12:] + signs[:12]]:
                self.assertLess(abs(dot(signs, others)), 5 * math.sqrt(len(signs)))

        on_slice = by_site(lambda site, _: site[3] == 1, SMALL)
        wanted = [z * inside for z, inside in zip(noise[0], on_slice, strict=True)]
        self.assert_fields(self.sources({"type": "z2_source", "time": 1}), [wanted], 1e-13)

    def test_sources_from_a_file(self):
        fields = [by_site(lambda x, c, n=n: complex(x[0] + 4 * x[1] - c, n + x[2] - 2 * x[3]), SMALL) for n in range(2)]
        for bits in 32, 64:
            (self.folder / "in").write_bytes(fermion_file(fields, SMALL, bits))
            self.assert_fields(self.sources({"type": "file_source", "path": "in"}), fields, 1e-13)
        (self.folder / "out").rename(self.folder / "ours")
        self.assert_fields(self.sources({"type": "file_source", "path": "ours"}), fields, 1e-13)

    @needs_mpi
    def test_the_grid_changes_no_source_and_no_solution(self):
        (self.folder / "in").write_bytes(fermion_file([by_site(lambda x, c: x[0] + 1j * c * x[3], SMALL)], SMALL))
        for source in [
            {"type": "z2_source", "count": 2},
            {"type": "point_source", "site": [3, 1, 0, 2]},
            {"type": "file_source", "path": "in"},
        ]:
            job = small_job(source, convention="tmlqcd")
            self.assert_fields(self.solve(job, "--grid", "2,1,1,2", ranks=4), self.solve(job), 1e-11)

    def test_bad_sources_are_refused_before_any_work(self):
        def refused(source, *phrases):
            self.assert_refused(self.run_job(small_job(source)), *phrases)

        refused({"type": "point_source", "site": [0, 2, 0, 0]}, "/tasks/0/source/site", "y = 2 is outside")
        refused({"type": "wall_source", "time": 4}, "/tasks/0/source/time")
        refused({"type": "z2_source", "time": 4}, "/tasks/0/source/time")
        refused({"type": "file_source", "path": str(EXAMPLES / "hmc_4x4x4x8_f64.ildg")}, "no fermion fields")
        refused({"type": "file_source", "path": str(DATA / "prop_4x4x4x8_twisted_source0_f32.lime")}, "4x4x4x8")

        ones = by_site(lambda *_: 1, SMALL)
        good = fermion_file([ones, ones], SMALL)
        for contents, cause in [
            (good[:-1000] + b"\1" + good[-999:], "field 1: wrong checksum"),
            (good[:-1000], "truncated"),
            (fermion_file([[math.nan, *ones[1:]]], SMALL), "NaN"),
        ]:
            (self.folder / "in").write_bytes(contents)
            refused({"type": "file_source", "path": "in"}, cause)

    def test_bad_tasks_are_refused_before_any_work(self):
        job = thermal_job(path="absent/out")
        self.assert_refused(self.run_job(job), "/tasks/0/path")
        job = small_job({"type": "z2_source", "count": 3}, convention="chroma")
        self.assert_refused(self.run_job(job), "/tasks/0/convention", "12 sources")
        job = thermal_job(convention="tmlqcd")
        job["tasks"][0] |= {"operator": {"type": "normal", "operator": "M"}, "solver": {"type": "cg"}}
        self.assert_refused(self.run_job(job), "/tasks/0/convention")
        job["tasks"][0]["operator"]["type"] = "schur"
        self.assert_refused(self.run_job(job), "/tasks/0/operator", "all sites")

    def test_an_unconverged_solve_leaves_the_old_file_and_nothing_else(self):
        (self.folder / "out").write_text("old")
        outcome = self.run_job(small_job({"type": "z2_source"}), "--set", "/nodes/solver/solver/max_iterations=2")
        self.assertEqual(outcome.status, 3, outcome.err)
        self.assertNotIn("path", outcome.report["tasks"][0])
        self.assertEqual((self.folder / "out").read_text(), "old")
        self.assertEqual({path.name for path in self.folder.iterdir()}, {"job.json", "report.json", "out"})


if __name__ == "__main__":
    unittest.main()
