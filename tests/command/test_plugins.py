"""Finding, choosing and loading plugins."""

import json
import re
import subprocess
import unittest
from pathlib import Path

from support import COMMAND, CommandTest, pion_job

LIBRARIES = COMMAND.parents[1] / "lib"
PLUGINS = LIBRARIES / "trefoil"
TEST_PLUGINS = LIBRARIES / "test_plugins"
FAILING_JOB = {"version": 1, "tasks": [{"type": "fail_on_rank", "from": 0}]}


class Plugins(CommandTest):
    def backends(self):
        """By name, best first: whether each is usable, and what the command says of it."""
        section = self.trefoil("plugins").out.split("Plugins:")[0]
        return {
            name: (state == "usable", why) for name, state, why in re.findall(r"  (\S+) +(\w*usable) +(.*)", section)
        }

    def plant(self, source, stem="planted", **changes):
        """A changed copy of a manifest; returns the option that finds it."""
        manifest = json.loads(source.read_text())
        manifest |= {"library": str(source.parent / manifest["library"])} | changes
        (self.folder / f"{stem}.plugin.json").write_text(json.dumps(manifest))
        return "--plugin-path", self.folder

    def test_auto_takes_the_best_usable_backend_and_others_are_refused_with_the_reason(self):
        backends = self.backends()
        best = next(name for name, (usable, _) in backends.items() if usable)
        self.assertEqual(self.succeed(pion_job(), backend="auto")["device"], backends[best][1])
        for name, (usable, why) in backends.items():
            if not usable:
                self.assert_refused(self.run_job(pion_job(), backend=name), f"backend {name} cannot be used", why)
        self.assert_refused(self.run_job(pion_job(), backend="tpu"), "tpu is not installed", "reference")

    def test_a_build_for_a_missing_instruction_set_is_never_opened(self):
        planted = self.plant(
            PLUGINS / "reference.plugin.json", name="new", library="absent.so", cpu_features=["avx9000"], priority=999
        )
        self.assertIn("new: this processor lacks avx9000", self.run_job(pion_job(), *planted, backend="auto").out)
        flags = Path("/proc/cpuinfo").read_text().split()
        backends = self.backends()
        for name, flag in (("cpu-avx2", "avx2"), ("cpu-avx512", "avx512dq")):
            if name in backends:
                self.assertEqual(backends[name][0], flag in flags)

    def test_plugins_are_found_by_option_and_by_environment(self):
        self.assert_refused(self.run_job(FAILING_JOB), 'unknown type "fail_on_rank"')
        for outcome in (
            self.run_job(FAILING_JOB, "--plugin-path", TEST_PLUGINS),
            self.run_job(FAILING_JOB, env={"TREFOIL_PLUGIN_PATH": f"{PLUGINS}:{TEST_PLUGINS}"}),
        ):
            self.assertEqual((outcome.status, outcome.err), (1, "trefoil: a planted failure\n"))

    def test_each_way_of_not_loading_has_its_own_message_and_spares_the_others(self):
        headers, own_json, fmt = json.loads((PLUGINS / "krylov.plugin.json").read_text())["fingerprint"].split(", ")
        other_json = f"absent.so was built with nlohmann-json 2.0.0, and this Trefoil with {own_json}; rebuild it"
        for changes, phrase in (
            ({"library": "absent.so"}, "No such file"),
            ({"library": str(LIBRARIES / "libtrefoil.so")}, "has no entry trefoil_plugin"),
            ({"library": str(TEST_PLUGINS / "other_abi.so")}, "was built for plugin ABI 100"),
            ({"library": str(PLUGINS / "krylov.so")}, 'does not register "fail_on_rank"'),
            ({"library": str(TEST_PLUGINS / "other_headers.so")}, "was built with headers 000000000000, and this"),
            # These are refused before their library is opened. Release 0.1 had ABI 1, and no fingerprint.
            ({"library": "absent.so", "abi": 1, "fingerprint": ""}, "ABI 1, and this Trefoil has 2; rebuild it"),
            ({"library": "absent.so", "fingerprint": ""}, "was built with unknown headers"),
            ({"library": "absent.so", "fingerprint": f"{headers}, nlohmann-json 2.0.0, {fmt}"}, other_json),
        ):
            with self.subTest(phrase):
                planted = self.plant(TEST_PLUGINS / "failing.plugin.json", **changes)
                self.assert_refused(self.run_job(FAILING_JOB, *planted), "/tasks/0: ", phrase)
                self.assertRegex(self.trefoil("plugins", *planted).out, f"failing +unusable .*{phrase}")
                self.succeed(pion_job(), *planted)

    def test_a_clash_is_refused_and_a_broken_manifest_is_a_warning(self):
        self.assert_refused(self.run_job(pion_job(), *self.plant(PLUGINS / "krylov.plugin.json")), "both", "remove one")
        (self.folder / "planted.plugin.json").write_text("{")
        outcome = self.run_job(pion_job(), "--plugin-path", self.folder)
        self.assertEqual(outcome.status, 0)
        self.assertIn("planted.plugin.json", outcome.err)

    def later_release(self, name, *plugins):
        """Gives the type `name` to built-in plugins, one for each of the manifests `plugins`."""
        schema = {"title": name, "kind": "solver", "properties": {"key": {}}, "required": ["key"]}
        for plugin in plugins:
            option = self.plant(PLUGINS / f"{plugin}.plugin.json", f"a_{plugin}", types=[schema], services=[])
        return option

    def test_a_third_partys_type_replaces_a_built_in_one_that_came_later(self):
        later = self.later_release("fail_on_rank", "krylov", "textbook-reference")
        self.assertIn("fail_on_rank (solver)", self.trefoil("describe", "fail_on_rank", *later).out)
        self.assertNotIn("Note:", self.trefoil("plugins", *later).out)
        self.plant(TEST_PLUGINS / "failing.plugin.json")
        for backend in ("cpu", "reference"):
            outcome = self.run_job(FAILING_JOB, *later, backend=backend)
            self.assertEqual((outcome.status, outcome.err), (1, "trefoil: a planted failure\n"))
        listing = self.trefoil("plugins", *later).out
        self.assertRegex(listing, "failing +usable")
        self.assertEqual(listing.count(f'Note: "fail_on_rank" of {TEST_PLUGINS}/failing.so replaces the built-in'), 1)

    def test_a_replaced_type_does_not_return_on_a_backend_that_the_third_party_lacks(self):
        later = self.later_release("fail_on_rank", "krylov")
        self.plant(TEST_PLUGINS / "failing.plugin.json", backend="reference")
        self.assert_refused(self.run_job(FAILING_JOB, *later, backend="cpu"), "use --backend reference")

    def test_two_third_parties_clash_over_a_type(self):
        self.later_release("fail_on_rank", "krylov")
        planted = self.plant(TEST_PLUGINS / "failing.plugin.json")
        outcome = self.run_job(FAILING_JOB, *planted, "--plugin-path", TEST_PLUGINS)
        self.assert_refused(outcome, "failing.so and", 'failing.so offer "fail_on_rank"; remove one')

    def test_the_core_links_no_vendor_library(self):
        for binary in (COMMAND, LIBRARIES / "libtrefoil.so"):
            needed = re.findall(r"^\s*(\S+)", subprocess.check_output(["ldd", binary], text=True), re.MULTILINE)
            self.assertIn("libc.so.6", needed)
            self.assertNotRegex(" ".join(needed), "cuda|hip|hsa|mpi")
            self.assertNotRegex(binary.read_bytes(), rb"cudaMalloc|hipMalloc|MPI_Init")

    @unittest.skipUnless((PLUGINS / "hip.so").exists(), "built without HIP")
    def test_the_hip_plugins_hold_device_code_and_load(self):
        for name in ("hip", "twisted_clover-hip", "gauge_kernels-hip", "slater_kernels-hip", "slater_walkers-hip"):
            self.assertRegex((PLUGINS / f"{name}.so").read_bytes(), rb"amdgcn-amd-amdhsa--gfx\w+")
            self.assertRegex(self.trefoil("plugins").out, f"  {name} +(usable|unusable +no device)")


if __name__ == "__main__":
    unittest.main()
