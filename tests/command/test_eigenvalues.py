"""The tasks eigenvalues and save_eigenvectors, and deflation from a file."""

import itertools
import json
import math
import unittest

from support import DATA, CommandTest, needs_mpi, pion_job

LOWEST = json.loads((DATA / "tmlqcd_values.json").read_text())["cases"][0]["eigenvalues"]
NORMAL = {"type": "normal", "operator": "M"}
SCHUR_NORMAL = {"type": "normal", "operator": {"type": "schur", "operator": "M"}}
KAPPA, MU, EXTENTS = 0.12, 0.05, [2, 2, 4, 4]


def eigenvalue_job(operator=NORMAL, **eigensolver):
    job = pion_job()
    job["nodes"]["modes"] = {"type": "lanczos", "count": 8} | eigensolver
    job["tasks"] = [{"type": "eigenvalues", "operator": operator, "eigensolver": "modes"}]
    return job


def free_job(operator=NORMAL, **eigensolver):
    job = eigenvalue_job(operator, **eigensolver)
    job["nodes"]["U"] = {"type": "gauge_start", "lattice": EXTENTS}
    job["nodes"]["M"] = {"type": "twisted_clover", "gauge": "U", "kappa": KAPPA, "mu": MU}
    return job


def free_spectrum():
    """Of M on unit links, ascending in modulus. M is normal there, so M^dagger M has their squared moduli."""
    values = []
    for n in itertools.product(*map(range, EXTENTS)):
        p = [math.pi * (2 * n[d] + (d == 3)) / EXTENTS[d] for d in range(4)]
        real = 1 - 2 * KAPPA * sum(map(math.cos, p))
        imaginary = 2 * KAPPA * math.hypot(MU, *map(math.sin, p))
        values += 6 * [complex(real, imaginary), complex(real, -imaginary)]
    return sorted(values, key=abs)


class Eigenvalues(CommandTest):
    def eigenvalues(self, job, *words, **options):
        task = self.succeed(job, *words, **options)["tasks"][0]
        self.assertEqual(len(task["residuals"]), len(task["eigenvalues"]))
        self.assertLessEqual(max(task["residuals"]), 1e-10)
        return task["eigenvalues"]

    def test_every_method_finds_the_values_of_tmlqcd(self):
        for keys in [{}, {"block": 3, "chebyshev": 15}, {"precision": "half", "chebyshev": 15}, {"type": "arnoldi"}]:
            with self.subTest(keys):
                self.assert_close(self.eigenvalues(eigenvalue_job(**keys)), LOWEST, 1e-11)

    def test_the_polynomial_finds_its_window_and_shortens_the_search(self):
        plain = self.succeed(eigenvalue_job())["nodes"]["/nodes/modes"]
        report = self.succeed(eigenvalue_job(chebyshev=99))
        fast = report["nodes"]["/nodes/modes"]
        self.assertLess(3 * fast["iterations"], plain["iterations"])
        self.assertEqual(plain["operator_applications"], plain["iterations"] + 8)
        (highest,) = self.eigenvalues(eigenvalue_job(end="highest", count=1))
        low, high = fast["chebyshev"]["window"]
        self.assertTrue(LOWEST[-1] < low < highest / 10 and highest < high < 1.5 * highest, (low, high))
        self.assertTrue(0.9 * highest < report["tasks"][0]["operator_norm"] <= highest)

    def test_blocks_find_every_copy_of_the_free_fields_eigenvalues(self):
        wanted = [abs(z) ** 2 for z in free_spectrum()]
        for keys in [
            {"block": 24, "chebyshev": 15},
            {"block": 8, "end": "highest"},
            {"block": 2, "chebyshev": 15, "end": "highest"},
            {"block": 6, "precision": "single"},
        ]:
            with self.subTest(keys):
                got = self.eigenvalues(free_job(count=30, **keys))
                self.assert_close(got, wanted[-30:] if "end" in keys else wanted[:30], 1e-12)

    def test_complex_eigenvalues_are_pairs(self):
        got = [complex(*pair) for pair in self.eigenvalues(free_job("M", type="arnoldi", count=25, block=4))]
        self.assert_close([abs(z) for z in got], [abs(z) for z in free_spectrum()[:25]], 1e-9)
        lowest = sorted(free_spectrum()[:24], key=lambda z: z.imag)
        self.assert_close(sorted(got[:24], key=lambda z: z.imag), lowest, 1e-9)

        (pair,) = self.eigenvalues(free_job("M", type="arnoldi", count=1, order="real_part", end="highest"))
        self.assert_close(pair[:1], [max(z.real for z in free_spectrum())], 1e-9)

    def test_partial_convergence_reports_what_has_converged(self):
        outcome = self.run_job(eigenvalue_job(max_restarts=32))
        self.assertEqual(outcome.status, 3)
        self.assertIn("`max_restarts`", outcome.err)
        task = outcome.report["tasks"][0]
        self.assertIn(len(task["eigenvalues"]), range(1, 8))
        self.assertLessEqual(max(task["residuals"]), 1e-10)
        for value in task["eigenvalues"]:
            self.assertLess(min(abs(value - wanted) for wanted in LOWEST), 1e-13)

    def test_a_tolerance_beyond_the_precision_is_named(self):
        outcome = self.run_job(eigenvalue_job(count=1, tolerance=1e-18))
        self.assertEqual(outcome.status, 3)
        self.assertIn("beyond double precision", outcome.err)
        self.assertEqual(outcome.report["tasks"][0]["eigenvalues"], [])

    def test_check_refuses_what_cannot_work(self):
        for job, phrases in [
            (eigenvalue_job("M"), ["/nodes/modes", "Hermitian", "use arnoldi", "normal"]),
            (eigenvalue_job(basis=9), ["/nodes/modes/basis", "10 or more"]),
            (free_job(basis=768), ["/nodes/modes/basis", "767 or less"]),
            (free_job(count=766), ["/nodes/modes/count", "768"]),
        ]:
            self.assert_refused(self.trefoil("check", self.write_job(job)), *phrases)

    @needs_mpi
    def test_two_ranks_find_the_same(self):
        self.assert_close(self.eigenvalues(eigenvalue_job(chebyshev=15), "--grid", "1,1,1,2", ranks=2), LOWEST, 1e-11)


class Files(CommandTest):
    def save(self, operator, *words, ranks=1, **eigensolver):
        job = eigenvalue_job(operator, **({"chebyshev": 15} | eigensolver))
        job["tasks"].append(job["tasks"][0] | {"type": "save_eigenvectors", "path": "modes.lime"})
        report = self.succeed(job, *words, ranks=ranks)
        self.assertEqual(report["nodes"]["/nodes/modes"]["solves"], 1)
        return report["tasks"][0]["eigenvalues"]

    def loading(self, operator):
        job = eigenvalue_job(operator)
        job["nodes"]["modes"] = {"type": "eigenvector_file", "path": "modes.lime"}
        return job

    def test_another_backend_reads_what_was_saved(self):
        saved = self.save(NORMAL)
        self.assertEqual(self.succeed(self.loading(NORMAL), backend="reference")["tasks"][0]["eigenvalues"], saved)

    def test_complex_eigenvalues_are_saved(self):
        job = free_job("M", type="arnoldi", count=2)
        job["tasks"].append(job["tasks"][0] | {"type": "save_eigenvectors", "path": "modes.lime"})
        saved = self.succeed(job)["tasks"][0]["eigenvalues"]
        job["nodes"]["modes"] = self.loading("M")["nodes"]["modes"]
        del job["tasks"][1]
        self.assertEqual(self.succeed(job)["tasks"][0]["eigenvalues"], saved)

    @needs_mpi
    def test_any_grid_reads_vectors_of_one_parity(self):
        saved = self.save(SCHUR_NORMAL, "--grid", "2,1,1,1", ranks=2)
        for words, ranks in [([], 1), (["--grid", "1,1,1,2"], 2)]:
            report = self.succeed(self.loading(SCHUR_NORMAL), *words, ranks=ranks)
            self.assertEqual(report["tasks"][0]["eigenvalues"], saved)

    def test_saved_vectors_deflate_an_even_odd_solve(self):
        self.save(SCHUR_NORMAL, count=24)
        job = self.loading(SCHUR_NORMAL)
        deflated = {"type": "deflated", "eigensolver": "modes", "solver": {"type": "cg"}}
        job["tasks"] = [
            {"type": "pion_correlator", "operator": "M", "solver": {"type": "even_odd", "solver": solver}}
            for solver in [deflated, deflated["solver"]]
        ]
        fast, plain = self.succeed(job)["tasks"]
        self.assert_close(fast["correlator"], plain["correlator"], 1e-8)
        self.assertLess(max(s["iterations"] for s in fast["solves"]), min(s["iterations"] for s in plain["solves"]))

    def test_two_tasks_share_one_search(self):
        job = eigenvalue_job(SCHUR_NORMAL)
        deflated = {"type": "deflated", "eigensolver": "modes", "solver": {"type": "cg"}}
        job["tasks"] = 2 * [{"type": "pcac", "operator": "M", "solver": {"type": "even_odd", "solver": deflated}}]
        self.assertEqual(self.succeed(job)["nodes"]["/nodes/modes"]["solves"], 1)

    def test_a_file_for_another_field_or_operator_is_refused(self):
        self.save(NORMAL, count=2)
        self.assert_refused(self.run_job(self.loading(SCHUR_NORMAL)), "modes.lime", "another operator", "odd sites")
        for change in ["/nodes/M/mu=0.010001", f"/nodes/U/path={DATA / 'hmc_4x4x4x8_f32.ildg'}"]:
            outcome = self.run_job(self.loading(NORMAL), "--set", change)
            self.assertEqual(outcome.status, 2)
            self.assertIn("modes.lime: it was made for another gauge field or operator", outcome.err)

    def test_a_damaged_or_foreign_file_is_refused(self):
        self.save(NORMAL, count=2)
        path = self.folder / "modes.lime"
        good = path.read_bytes()
        flipped = bytearray(good)
        flipped[-2000] ^= 1
        for contents, phrase in [
            (flipped, "checksum"),
            (good[:-2000], "truncated"),
            (good[: good.rindex(b"scidac-private-record-xml") - 16], "1 of its 2 vectors"),
            (good.replace(b"Eigenvectors><version>1", b"Eigenvectors><version>2"), "version 2"),
            (good.replace(b"<sites>all", b"<sites>any"), "<sites> is unreadable"),
            ((DATA / "hmc_4x4x4x8_f32.ildg").read_bytes(), "holds no eigenvectors"),
        ]:
            path.write_bytes(contents)
            self.assert_refused(self.trefoil("check", self.write_job(self.loading(NORMAL))), "modes.lime", phrase)


if __name__ == "__main__":
    unittest.main()
