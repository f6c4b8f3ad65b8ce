"""Packages of this build, moved elsewhere, and the tutorial's plugins built against them."""

import json
import shutil
import subprocess
import tarfile
import unittest

from installation import BUILD, MPIRUN, ROOT, STRICT_C, InstallationTest, snippets


class Package(InstallationTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        subprocess.run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", cls.folder / "packages"], check=True)
        cls.archives = {path.name.split("-")[-1].split(".")[0]: path for path in cls.folder.glob("packages/*.tar.gz")}

    def unpack(self, place, *components):
        """Into an installation that is not where its archives would put it."""
        for component in components:
            with tarfile.open(self.archives[component]) as archive:
                archive.extractall(self.folder / "unpacked")
            (top,) = (self.folder / "unpacked").iterdir()
            shutil.copytree(top, self.folder / place, dirs_exist_ok=True)
            shutil.rmtree(top)
        return self.folder / place

    def test_the_core_runs_alone_and_each_component_adds_its_plugin(self):
        prefix = self.unpack("a folder", "core")
        self.assertIn("C(t)", self.shell('trefoil run "$EXAMPLES/pion.json"', prefix))
        self.assertIn(str(prefix), self.shell('ldd "$(command -v trefoil)"', prefix))
        for component in sorted(self.archives.keys() - {"core", "quda"}):
            self.assertNotRegex(self.shell("trefoil plugins", prefix), rf"(?m)^  (\S+-)?{component} ")
            self.unpack("a folder", component)
            self.assertRegex(
                self.shell("trefoil plugins", prefix), rf"(?m)^  {component} +(usable|unusable +no device)"
            )
        self.assertEqual([path for path in prefix.rglob("*.cmake") if str(BUILD) in path.read_text()], [])

    def test_a_program_builds_with_pkg_config(self):
        (self.folder / "main.cpp").write_text(
            '#include "trefoil/core/context.hpp"\n'
            'int main() { return trefoil::Context({"cpu"}).backend()->name() != "cpu"; }'
        )
        self.shell(
            "c++ -std=c++20 main.cpp $(pkg-config --cflags --libs trefoil) && ./a.out", self.unpack("plain", "core")
        )

    def test_the_c_examples_run_and_the_host_repeats_the_trajectory_of_hmc(self):
        prefix = self.unpack("plain", "core")
        self.check_c_examples(prefix, STRICT_C)
        self.shell(
            STRICT_C + "cc -fsyntax-only $(pkg-config --cflags trefoil) -xc plain/include/trefoil_slater.h", prefix
        )

    def test_new_plugin_refuses_bad_names_and_overwrites_nothing(self):
        prefix = self.unpack("plain", "core")
        (self.folder / "taken").mkdir()
        for name, phrase in (("taken", "exists already"), ("cg", "is taken"), ("a/b", "cannot name a plugin")):
            self.assertIn(phrase, self.shell(f"trefoil new-plugin {name}", prefix, status=2))

    def test_the_tutorial_quotes_its_examples(self):
        sources = "".join(path.read_text() for path in (ROOT / "docs" / "examples").glob("*/*.cpp"))
        self.assertEqual(len(snippets("cpp")), 7)
        for snippet in snippets("cpp"):
            self.assertIn(snippet, sources)

    def test_the_tutorial_runs_and_gives_the_right_answers(self):
        prefix = self.unpack("moved here", *self.archives)
        template, *others = snippets("sh")
        gpus = self.archives.keys() & {"cuda", "hip"}
        self.build(template, prefix, gpus)
        self.build("".join(others), prefix)
        for backend in gpus:
            self.assertTrue((self.folder / "mine" / "build" / "plugins" / f"mine-{backend}.so").exists())

        self.check_staggered_reports()

        # Without anisotropy, the template is the built-in operator.
        launcher = f"{MPIRUN} -n 2" if MPIRUN else ""
        run = "trefoil run mine/job.json --plugin-path mine/build/plugins"
        built_in = '{"type": "twisted_clover", "gauge": "U", "kappa": 0.14, "mu": 0.05}'
        self.shell(f"OMP_NUM_THREADS=1 {launcher} {run} --set /nodes/M/anisotropy=1 --report mine.json", prefix)
        self.shell(f"{run} --set '/nodes/M={built_in}' --report ours.json", prefix)
        for mine, ours in zip(self.tasks("mine.json"), self.tasks("ours.json"), strict=True):
            key = "correlator" if "correlator" in ours else "eigenvalues"
            self.assert_same(mine[key], ours[key])
        self.check_multigrid_of_the_template(prefix)

    def check_multigrid_of_the_template(self, prefix):
        """It tells operators apart by their keys, and knows their twisted mass."""

        def solve(mu_factor, *changes):
            job = json.loads((self.folder / "mine" / "job.json").read_text())
            level = {"block": [2, 2, 2, 2], "vectors": 8, "mu_factor": mu_factor}
            job["nodes"]["mg"] = {"type": "multigrid", "operator": "M", "bootstraps": 0, "levels": [level]}
            job["tasks"] = [{"type": "pcac", "operator": job["nodes"]["M"] | keys, "solver": "mg"} for keys in changes]
            (self.folder / "keys.json").write_text(json.dumps(job))
            self.shell("trefoil run keys.json --plugin-path mine/build/plugins --report keys.report.json", prefix)
            report = json.loads((self.folder / "keys.report.json").read_text())["nodes"]["/nodes/mg"]
            return report["iterations"], report["levels"][0]["hop_builds"]

        light = {"kappa": 0.22}  # A heavy quark needs no coarse correction, so it would hide a poor one.
        self.assertGreater(solve(500, light)[0], solve(1, light)[0])
        self.assertEqual((solve(1, {}, {"mu": 0.1})[1], solve(1, {}, {"kappa": 0.1})[1]), (1, 2))


if __name__ == "__main__":
    unittest.main()
