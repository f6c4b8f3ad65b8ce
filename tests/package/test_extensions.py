"""The manual's solver, source, task and derived field, and the Moebius plugin, built against an installation for one
CPU target; and what the compiler says to the usual slips in a formula."""

import json
import math
import os
import re
import subprocess
import unittest

from installation import BUILD, MPIRUN, ROOT, InstallationTest


def cached(name):
    return re.search(rf"(?m)^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text()).group(1)


def call(*words, **options):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False, **options)


def succeed(*words, **options):
    done = call(*words, **options)
    if done.returncode != 0:
        raise AssertionError(done.stdout[-4000:] + done.stderr[-4000:])
    return done.stdout


class Installed(InstallationTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.prefix = cls.install()
        cls.examples = cls.prefix / "share" / "doc" / "trefoil" / "examples"


class Built(Installed):
    """The project in `source`, against the installation."""

    @classmethod
    def build_project(cls, source):
        cls.variant = cached("TREFOIL_CPU_VARIANTS").split(";")[0]
        options = {
            "CMAKE_PREFIX_PATH": cls.prefix,
            "CMAKE_CXX_COMPILER": cached("CMAKE_CXX_COMPILER"),
            "CMAKE_CXX_FLAGS": "-Wall -Wextra -Werror",
            "TREFOIL_CPU_VARIANTS": cls.variant,
            "TREFOIL_CUDA": "OFF",
            "TREFOIL_HIP": "OFF",
            "TREFOIL_MPI": "OFF",
        }
        succeed("cmake", "-S", source, "-B", cls.folder / "build", *(f"-D{k}={v}" for k, v in options.items()))
        succeed("cmake", "--build", cls.folder / "build")

    def trefoil(self, command, *words, ranks=1):
        launcher = [MPIRUN, "-n", ranks] if ranks > 1 else []
        places = ("--backend", f"cpu-{self.variant}", "--plugin-path", self.folder / "build" / "plugins")
        return succeed(*launcher, self.prefix / "bin" / "trefoil", command, self.job, *places, *words)


class Moebius(Built):
    def test_it_builds_outside_the_tree_and_replaces_the_built_in_plugin(self):
        self.build_project(ROOT / "plugins" / "moebius")
        built_in = list(self.prefix.glob("lib*/**/trefoil/moebius-*"))
        self.assertTrue(built_in)
        for path in built_in:
            path.unlink()
        self.job = self.examples / "domain_walls.json"
        self.trefoil("run", "--report", self.folder / "report.json")
        wanted = json.loads((ROOT / "tests" / "data" / "fermion_values.json").read_text())["cases"]["moebius"]
        self.assert_same(self.tasks("report.json")[0]["midpoint"], wanted["midpoint"])


class Extensions(Built):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.job = cls.examples / "extensions" / "job.json"
        cls.build_project(cls.job.parent)

    def report(self, *changes):
        path = self.folder / "report.json"
        self.trefoil("run", "--report", path, *(word for change in changes for word in ("--set", change)))
        return json.loads(path.read_text())

    def test_they_pass_verify(self):
        for ranks in (1, 2) if MPIRUN else (1,):
            sections = dict(
                re.findall(r"(?m)^/nodes/(\w+) on backend.*\n((?:  .*\n)+)", self.trefoil("verify", ranks=ranks))
            )
            self.assertIn("finite differences", sections["V"])
            self.assertIn("converged meets the tolerance", sections["solver"])
            self.assertIn("one process" if ranks > 1 else "halos", sections["wave"])

    def test_a_plane_wave_on_free_links_has_the_free_propagator(self):
        kappa, momentum = 0.11, [2 * math.pi / 4, 0, 0, 2 * math.pi * 3 / 8]
        mass, sines = 1 - 2 * kappa * sum(map(math.cos, momentum)), sum(math.sin(p) ** 2 for p in momentum)
        norms = self.report('/nodes/U/start="cold"')["tasks"][0]["squared_norms"]
        self.assertEqual(len(norms), 12)
        for norm in norms:
            self.assertAlmostEqual(norm * (mass**2 + 4 * kappa**2 * sines) / 512, 1, delta=1e-9)

    def test_the_solver_is_short_gains_from_its_preconditioner_and_agrees_with_cg(self):
        self.assertLess(len((self.job.parent / "orthomin.cpp").read_text().splitlines()), 50)
        stacks = ([], ['/nodes/solver={"type": "orthomin"}'], ['/nodes/solver={"type": "cg"}'])
        nested, plain, cg = (self.report(*changes)["tasks"][0] for changes in stacks)
        self.assertLess(2 * nested["solves"][0]["iterations"], plain["solves"][0]["iterations"])
        for got, wanted in zip(nested["squared_norms"], cg["squared_norms"], strict=True):
            self.assertAlmostEqual(got / wanted, 1, delta=1e-8)

    def test_a_gauge_invariant_action_does_not_notice_the_shift(self):
        shifted, plain = (self.report(f'/tasks/1/term/gauge="{name}"')["tasks"][1] for name in "VU")
        for key in "action", "force_rms", "force_max":
            self.assertAlmostEqual(shifted[key] / plain[key], 1, delta=1e-12)


class Cray(InstallationTest):
    @unittest.skipUnless(MPIRUN, "it needs MPI")
    def test_the_gpu_transport_that_its_modules_name_is_linked(self):
        modules = {"CRAY_ACCEL_TARGET": "card", "PE_MPICH_GTL_DIR_card": "-L/gtl", "PE_MPICH_GTL_LIBS_card": "-lgtl"}
        options = [f"-D{name}={cached(name)}" for name in ("TREFOIL_VALIJSON_INCLUDE", "TREFOIL_RANDOM123_INCLUDE")]
        options += ["-DTREFOIL_CUDA=OFF", "-DTREFOIL_HIP=OFF", "-GNinja"]
        succeed("cmake", "-S", ROOT, "-B", self.folder, *options, env=os.environ | modules)
        self.assertIn("--no-as-needed  -L/gtl  -lgtl", (self.folder / "build.ninja").read_text())


class Slips(Installed):
    def errors(self, *replacements, path=None):
        """The compiler's, for the staggered operator or another with some of its text replaced."""
        source = (path or self.examples / "staggered" / "staggered.cpp").read_text()
        for old, new in replacements:
            self.assertIn(old, source)
            source = source.replace(old, new)
        flags = ("-std=c++20", "-fsyntax-only", "-fopenmp", "-DTREFOIL_VECTOR_BYTES=16", f"-I{self.prefix / 'include'}")
        done = call(cached("CMAKE_CXX_COMPILER"), *flags, "-xc++", "-", input=source)
        return re.findall(r"error: (.*)", done.stderr)

    def test_each_slip_gets_one_error_that_names_the_remedy(self):
        half = "const R half = sdk::broadcast<R>(0.5 * Step);"
        branch, constant = self.errors(
            (half, half + "if (x[3] == 0) return transported; if (earlier % 2) return transported;"),
            ("sdk::broadcast<R>(mass) * psi", "psi * mass"),
            ("sdk::broadcast<R>(1 / mass) * psi", "Colours<R>{2.0 * psi[0], psi[1], psi[2]}"),
            ("half, -half)", "0.5, -0.5)"),
            ("return transported; if", "return sdk::select(x[0] == 0, half, 0.0) * transported; if"),
        )
        self.assertIn("write sdk::select(condition, a, b)", branch + constant)
        self.assertIn("write sdk::broadcast<R>(constant)", branch + constant)

    def test_the_templates_projectors_name_the_remedy_too(self):
        slips = ("term, -kappa,", "term, -kappa_space,"), ("(transported, sign), sign)", "(transported, -Step), -Step)")
        (error,) = self.errors(*slips, path=ROOT / "tools" / "plugin_template" / "my_operator.cpp")
        self.assertIn("write sdk::broadcast<R>(constant)", error)

    def test_a_formula_on_bare_vectors_of_coordinates_compiles(self):
        bare = (
            ("sdk::Coordinates<R>", "sdk::Where<R>"),
            ("sdk::SiteInteger<R> earlier = 0", "auto earlier = x[0] ? 0 : 2"),
        )
        self.assertEqual(self.errors(*bare), [])


if __name__ == "__main__":
    unittest.main()
