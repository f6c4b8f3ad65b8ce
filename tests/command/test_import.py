"""trefoil import. The wanted numbers were computed by tmLQCD 6.1.0 from the inputs in tests/data/import."""

import json
import math
import re
import shutil
import unittest

from lattice_files import fermion_file, payloads, unpack
from support import BACKEND, DATA, EXAMPLES, CommandTest

CLOVER, TWISTED, INVERT = ((DATA / "import" / f"{name}.input").read_text() for name in ("clover", "twisted", "invert"))
QUENCHED = """BeginMonomial GAUGE
  Timescale = 0
EndMonomial
BeginIntegrator
  NumberOfTimescales = 1
  IntegrationSteps0 = 4
EndIntegrator
"""


def block(kind, *lines):
    return "\n".join([f"Begin{kind}", *lines, f"End{kind.split()[0]}\n"])


def changed(source, old, new):
    assert old in source, old
    return source.replace(old, new, 1)


def line_of(source, words):
    return source[: source.index(words)].count("\n") + 1


class ImportTest(CommandTest):
    def setUp(self):
        super().setUp()
        shutil.copy(DATA / "hmc_4x4x4x4_f64.ildg", self.folder / "conf")

    def attempt(self, source, *words):
        (self.folder / "in.input").write_bytes(source.encode() if isinstance(source, str) else source)
        (self.folder / "in.json").unlink(missing_ok=True)
        return self.trefoil("import", "in.input", *words)

    def imported(self, source, *phrases):
        """The job. Its warnings have each phrase."""
        outcome = self.attempt(source)
        self.assertEqual(outcome.status, 0, outcome.err)
        for phrase in phrases:
            self.assertIn(phrase, outcome.err)
        return json.loads((self.folder / "in.json").read_text())

    def assert_not_imported(self, source, *phrases):
        self.assert_refused(self.attempt(source), *phrases)
        self.assertFalse((self.folder / "in.json").exists())

    def assert_passes(self, command):
        outcome = self.trefoil(command, "in.json", "--backend", BACKEND)
        self.assertEqual(outcome.status, 0, outcome.err)
        return outcome


class Physics(ImportTest):
    def assert_terms(self, source, wanted):
        """`wanted` has the action and the force's rms of each term, for the pseudofermion "test". tmLQCD leaves out
        R's factor, so its own pseudofermion for the term with pole 0 was scaled by the root of that."""
        job = self.imported(source)
        self.assertCountEqual([term for level in job["tasks"][0]["levels"] for term in level["terms"]], wanted)
        job["tasks"] = [{"type": "force", "gauge": "U", "term": term, "pseudofermion": "test"} for term in wanted]
        for (term, (action, force)), task in zip(wanted.items(), self.succeed(job)["tasks"], strict=True):
            with self.subTest(term):
                self.assert_close([task["action"]], [action], 1e-11)
                self.assert_close([task.get("force_rms", 0)], [force], 1e-9)

    def test_clover_monomials_have_the_actions_and_forces_of_tmlqcd(self):
        wanted = {
            "gauge": (3181.85008911154, 10.3105616095249),
            "det": (1831.69594450797 + 57.6421317472113, 5.67658992401638),  # with CLOVERTRLOG
            "ratio1": (1610.58898311733, 0.310300016066342),
            "ratio2": (1534.6919225883, 0.0155262382124509),
            "poles1": (2942.30137629321 + 56.9176163458695, 2.57190916404824),  # with CLOVERNDTRLOG
            "poles2": (3277.31228160074, 0.611097469872957),
            "correction": (3064.43007051071, 0),
        }
        self.assert_terms(CLOVER, wanted)

    def test_so_have_the_others_apart_from_the_constant_determinant_of_the_even_sites(self):
        def even(square):
            return -128 * 12 * math.log(1 + square)

        wanted = {
            "gauge": (3486.74580774003, 10.4961340021245),
            "det": (1208.8418820441 + even(0.4**2), 1.19334587073529),
            "detratio": (1920.0738096539 + even(0.1**2) - even(0.4**2), 1.86752533152974),
            "ndrat": (2829.66337729818 + even(0.11**2 - 0.09**2), 1.92283790569686),
            "ndratcor": (3064.42806057597, 0),
            "rat": (1534.8630411886, 0.951299600025524),
            "ratcor": (1529.98065858214, 0),
            "cloverrat": (1560.116137769 + 9.1915506656621, 1.03957877717642),
            "cloverratcor": (1530.86332428429, 0),
        }
        self.assert_terms(TWISTED, wanted)

    def test_the_integrators_move_the_links_as_those_of_tmlqcd(self):
        """From the same momenta, and with an eighth of the gauge action as the only term of each timescale."""
        for source, plaquette in (CLOVER, 0.268156478657), (TWISTED, 0.282379546071):
            job = self.imported(source)
            levels, gauge = job["tasks"][0]["levels"], job["nodes"]["gauge"]
            for level in levels:
                level["terms"] = [gauge | {"beta": gauge["beta"] / 8}]
            task = {key: job["tasks"][0][key] for key in ("type", "gauge", "seed", "length", "levels")}
            job |= {"nodes": {"U": job["nodes"]["U"]}, "tasks": [task | {"trajectories": 1, "always_accept_first": 1}]}
            self.assert_close([self.succeed(job)["tasks"][0]["history"][0]["plaquette"]], [plaquette], 1e-11)

    def test_propagators_and_the_flow_are_those_of_tmlqcd(self):
        shutil.copy(EXAMPLES / "hmc_4x4x4x8_f64.ildg", self.folder / "conf.0000")
        self.imported(INVERT, "a doublet's file has Trefoil's convention")
        self.assert_passes("run")
        element = (1 + 4 * 2 + 16 * 3 + 64 * 7) * 12 + 3 * 2 + 1
        light, heavy = (
            payloads(self.folder / f"source.0000.00.{ending}", "scidac-binary-data")
            for ending in ("inverted", "hinverted")
        )
        self.assertEqual((len(light), len(heavy)), (12, 24))
        self.assertAlmostEqual(unpack(light[0])[element], 0.000860562901 - 0.000648878996j, delta=2e-12)
        square = sum(abs(2 * 0.13 * z) ** 2 for record in heavy for z in unpack(record))  # Rotations keep it.
        self.assert_close([square], [3.043741538253], 1e-11)
        flow = json.loads((self.folder / "results" / "0000.json").read_text())["tasks"][0]
        self.assert_close([flow["times"][-1], flow["energy"][-1]], [0.1, 1.624621032816], 1e-11)


class Jobs(ImportTest):
    def test_a_chain_runs_saves_and_measures_beside_the_files_of_tmlqcd(self):
        shutil.copy(self.folder / "conf", self.folder / "conf.0002")
        source = "Measurements = 2\nNSave = 2\nThermalisationSweeps = 1\nStartCondition = restart\n" + QUENCHED
        source += "ReversibilityCheck = yes\nReversibilityCheckIntervall = 2\nGaugeConfigWritePrecision = 32\n"
        source += block("Measurement CORRELATORS", "Frequency = 2", "NoSamples = 2") + block("Operator WILSON")
        source += block("Measurement POLYAKOVLOOP", "Frequency = 1", "Direction = 3")
        job = self.imported(source)
        first, second = self.succeed(job)["tasks"][0]["history"]
        self.assertEqual((first.get("forced"), second.get("forced")), (True, None))
        self.assertEqual(("reversibility" in first, "reversibility" in second), (False, True))
        self.assertEqual([task["type"] for task in first["measurements"]], ["polyakov_loop"])
        self.assertEqual(len(second["measurements"][1]["times"]), 2)
        self.assertEqual(len(payloads(self.folder / "chain.0002", "ildg-binary-data")[0]), 256 * 72 * 4)

    def test_precisions_are_squares_and_absolute_by_default(self):
        relative = self.imported(CLOVER)["nodes"]["det"]
        self.assertEqual((relative["force_tolerance"], relative["action_tolerance"]), (1e-11, 1e-12))
        nodes = self.imported(TWISTED, "precisions are absolute")["nodes"]
        tolerances = [nodes[name]["force_tolerance"] for name in ("det", "ndrat")]
        self.assert_close(tolerances, [1e-10 / math.sqrt(128 * 12), 1e-10 / math.sqrt(128 * 24)], 1e-14)
        self.assert_close([nodes["solver"]["absolute_tolerance"]], [math.sqrt(1e-15)], 1e-14)
        nodes = self.imported(changed(CLOVER, "1.e-24", "1e-40"), "the job has 1e-13")["nodes"]
        self.assertEqual(nodes["det"]["action_tolerance"], 1e-13)

    def test_an_absolute_precision_stays_within_reach_of_its_source(self):
        operator = block("Operator WILSON", "SolverPrecision = 1e-28")
        measured = QUENCHED + block("Measurement CORRELATORS", "Frequency = 1")
        for source, square in ("", 1), ("SourceType = Volume\n", 12 * 4**4), (measured, 12 * 4**3):
            job = self.imported(source + operator, "SolverPrecision asks for a relative residual below 1e-13")
            self.assert_close([job["nodes"]["solver"]["absolute_tolerance"]], [1e-13 * math.sqrt(square)], 1e-14)
        self.assert_passes("run")

    def test_a_continued_chain_does_not_thermalise_again(self):
        source = "ThermalisationSweeps = 2\nStartCondition = {}\nInitialStoreCounter = {}\n" + QUENCHED
        job = self.imported(source.format("continue", "ReadIn"), "Metropolis step: ThermalisationSweeps (line 1)")
        self.assertEqual(job["tasks"][0]["always_accept_first"], 0)
        for start in ("continue", 0), ("hot", "readin"):
            self.assertEqual(self.imported(source.format(*start))["tasks"][0]["always_accept_first"], 2)

    def test_solvers_carry_over(self):
        keys = "Name = ratio2\nSolver = mg\nHB_Solver = mixedcg\nHB_UseSloppyPrecision = half\nCSGHistory = 3"
        lists = [f"MGBlockSizes{axis} = 2, 2" for axis in "XYZT"]
        quda = block("ExternalInverter QUDA", "MGNumberOfVectors = 8, 12", *lists, "Pipeline = 8")
        source = changed(CLOVER, "Name = ratio2", keys) + quda
        nodes = self.imported(source, f"Pipeline (line {line_of(source, 'Pipeline')})")["nodes"]
        gcr = {"type": "gcr", "precision": "single", "max_iterations": 5000, "preconditioner": "mg"}
        self.assertEqual(nodes["ratio2"]["solver"], {"type": "chronological", "depth": 3, "solver": gcr})
        self.assertEqual(
            nodes["ratio2"]["heatbath_solver"], {"type": "cg", "precision": "half", "max_iterations": 5000}
        )
        self.assertEqual(nodes["mg"]["levels"], [{"block": [2, 2, 2, 2], "vectors": 8}])
        self.assert_passes("check")
        nodes = self.imported(changed(source, "MGNumberOfVectors = 8, 12", ""))["nodes"]
        self.assertEqual(nodes["mg"]["levels"][0]["block"], [2, 2, 2, 2])
        second = block("ExternalInverter QUDA", "MGNumberOfLevels = 5", "MGNumberOfVectors = 128, 2")
        phrases = f"replace all those of line {line_of(source, quda)}", "has 4 levels", "level 0 has 96"
        nodes = self.imported(source + second, *phrases)["nodes"]
        self.assertEqual(nodes["mg"]["levels"], [{"vectors": 96}, {"vectors": 4}, {}])

    def test_a_measurement_that_fails_is_named(self):
        measurement = block("Measurement CORRELATORS", "Frequency = 1", "MaxSolverIterations = 2")
        operator = block("Operator WILSON", "MaxSolverIterations = 2")
        outcome = self.run_job(self.imported(QUENCHED + measurement + operator))
        self.assertEqual(outcome.status, 3)
        self.assertIn("trajectory 1: the measurement /tasks/0/measurements/1/task: source 0", outcome.err)

    def test_the_last_key_of_the_gauge_action_decides(self):
        for keys, c1 in (
            (["Type = DBW2"], -1.4088),
            (["RectangleCoefficient = -0.2"], 0),
            (["Type = user", "UseRectangleStaples = yes", "RectangleCoefficient = -0.2"], -0.2),
            (["RectangleCoefficient = -0.2", "Type = Iwasaki"], -0.331),
            (["Type = Iwasaki", "UseRectangleStaples = no"], 0),
        ):
            nodes = self.imported(changed(QUENCHED, "EndMonomial", "\n".join([*keys, "EndMonomial"])))["nodes"]
            self.assertEqual(nodes["gauge"], {"type": "gauge_action", "beta": 6, "c1": c1})

    def test_equal_monomials_are_further_flavours(self):
        self.imported(QUENCHED + 2 * block("Monomial RAT", "Timescale = 0", "Name = U"))
        job = json.loads(self.assert_passes("check").out)
        self.assertEqual([job["nodes"][name]["approximation"] for name in ("U_2", "U_3")], ["R", "R_2"])

    def test_the_loop_and_the_sources_of_invert(self):
        operator = block("Operator TMWILSON", "2KappaMu = 0.5", "AddDownPropagator = yes")
        job = self.imported(
            "LX = 6\nInitialStoreCounter = 8\nMeasurements = 3\nNSave = 4\nSourceLocation = 183\n" + operator
        )
        self.assertEqual(job["for"], {"conf": {"from": 8, "to": 16, "step": 4}})
        self.assertEqual(job["tasks"][0]["source"]["site"], [5, 1, 3, 1])
        self.assertEqual([job["nodes"][task["operator"]]["mu"] for task in job["tasks"]], [2, -2])

        shutil.copy(self.folder / "conf", self.folder / "conf.0000")
        for n in 1, 2:
            (self.folder / f"in.0000.03.0{n}").write_bytes(fermion_file([[n] * 3072], (4, 4, 4, 4)))
        self.imported("ReadSource = yes\nSourceFilename = in\nSourceTimeSlice = 3\nIndices = 1-2\n" + operator)
        self.assert_passes("run")
        one, two = (payloads(self.folder / f"source.0000.03.0{n}.inverted", "scidac-binary-data") for n in (1, 2))
        self.assert_close(unpack(two[0])[:12], [2 * z for z in unpack(one[0])[:12]], 1e-7)

    def test_measurements_without_a_source_write_no_propagator(self):
        job = self.imported(block("Measurement CORRELATORS") + block("Operator WILSON"), "no propagator")
        self.assertEqual([(task["type"], task["seed_from"]) for task in job["tasks"]], [("pcac", "U")])


class Text(ImportTest):
    def test_the_spelling_has_no_effect(self):
        wanted = self.imported(CLOVER)
        for source in (
            CLOVER.lower(),
            re.sub(r"(?m)^(?!Gauge| *Name).*$", lambda line: line[0].upper(), CLOVER),
            "\ufeff" + CLOVER.replace("\n", "\r\n"),
            CLOVER.replace("\n", "\r"),
            CLOVER.replace("\n", " # \xb5 = 3\n\n\t").encode("latin-1"),
            CLOVER.replace(" = ", "=").replace("0.13", "+1.3E-1").replace("0.19", ".19").rstrip(),
        ):
            self.assertEqual(self.imported(source), wanted)

    def test_a_repeated_key_is_named_with_both_lines_and_the_last_counts(self):
        source = "ThetaT = 0\r\n\r\nBCAngleT = 1\r\n" + block("Operator WILSON", "kappa = 0.1", "KAPPA = 0.12")
        phrases = (
            "line 3: BCAngleT = 1 replaces ThetaT = 0 of line 1",
            "line 6: KAPPA = 0.12 replaces kappa = 0.1 of line 5",
        )
        operator = self.imported(source, *phrases)["nodes"]["M"]
        self.assertEqual((operator["kappa"], operator["boundary"]), (0.12, [0, 0, 0, 1]))

    def test_each_line_changes_the_job_or_is_named(self):
        source = "DebugLevel = 2\nkappa = 0.1\nOldKey = 1\nSourceType = Volume\nComputeEVs = yes\nLY = 6\nSeed = 1\n"
        source += changed(QUENCHED, "EndInt", "Lambda3 = 0.2\nMonitorForces = yes\nTau = 2\nEndInt")
        source += block("DeflationInit", "NiterMsap = 3")
        job, warnings = self.imported(source), self.attempt(source).err
        lines = source.splitlines()
        for n, line in enumerate(lines):
            if "=" in line and f"{line.split()[0]} (line {n + 1})" not in warnings:
                refused = self.attempt("\n".join(lines[:n] + lines[n + 1 :])).status == 2
                self.assertTrue(refused or json.loads((self.folder / "in.json").read_text()) != job, line)

    def test_surprises_get_a_warning(self):
        for source, phrase in (
            (block("Measurement PIONNORM") + QUENCHED, "Measurement PIONNORM (line 1)"),
            (block("Monomial DET") + QUENCHED, "NumberOfTimescales: the block Monomial DET (line 1)"),
            (block("Operator WILSON") + QUENCHED, "Operator WILSON (line 1)"),
            ("2KappaMu = 0.1\n" + block("Operator TMWILSON"), "line 2: this block states no 2KappaMu"),
            (block("Operator CLOVER"), "no CSW, so it has tmLQCD's default -1"),
            (block("Operator WILSON"), "periodic in time"),
            (block("Monomial RAT", "2KappaMu = 0.1"), "no twisted mass, as in tmLQCD: 2KappaMu (line 2)"),
            (block("Operator WILSON", "Solver = cgs"), "line 2: Solver = cgs has no counterpart"),
            (changed(QUENCHED, "EndInt", "Type0 = 2MNFG\nEndInt"), "and not 0.1938"),
            (changed(QUENCHED, "EndInt", "Type0 = 2MNPOSITION\nEndInt"), "line 7: 2MNPOSITION has no counterpart"),
            ("StartCondition = continue\nInitialStoreCounter = readin\n" + QUENCHED, "does not read nstore_counter"),
        ):
            with self.subTest(phrase):
                self.imported(source, phrase)

    def test_a_fault_is_refused_with_its_line(self):
        for old, new, phrase in (
            ("rho = 0.2", "rho = 0,2", "rho: expected a decimal point"),
            ("rho = 0.2", "rho = nan", "rho: expected a number"),
            ("rho = 0.2", "rho 0.2", "expected KEY = VALUE"),
            ("rho = 0.2", "rho = \u22120.2", "a character outside a comment is not ASCII"),
            ("rho = 0.2", "roh = 0.2", 'unknown key "roh" in the block Monomial CLOVERDET; did you mean rho?'),
            ("ThetaT", "TehtaT", 'unknown key "TehtaT" outside a block; did you mean ThetaT?'),
            ("Seed = 20261", "beta = 2", 'the key "beta" has no meaning outside a block'),
            ("L = 4", "L = 5", "L = 5 is odd"),
            ("= conf", "= $CONF", "GaugeConfigInputFile: expected a name"),
            ("Seed = 20261", "Bc = yes", "Bc = yes, the Schroedinger functional, has no counterpart"),
            ("Seed = 20261", "EndOperator", "EndOperator has no BeginOperator"),
            ("Iwasaki", "Iwazaki", "Type: expected wilson, tlsym"),
            ("Monomial NDCLOVERRATCOR", "Monomial NDCLOVER", 'the monomial "NDCLOVER" has no counterpart'),
            ("NumberOfTimescales = 3", "NumberOfTimescales = 4", "no monomial has Timescale = 3"),
        ):
            with self.subTest(new):
                self.assert_not_imported(changed(CLOVER, old, new), f"in.input: line {line_of(CLOVER, old)}: {phrase}")

    def test_an_action_or_a_file_that_is_not_whole_is_refused(self):
        for source, phrase in (
            (changed(CLOVER, "Cmin = 3", "Cmin = 4"), "has the pole 3"),
            (changed(CLOVER, "AddTrLog = yes", ""), "0 monomials of this approximation have AddTrLog = yes"),
            (changed(CLOVER, "Cmax = 5", ""), "state Cmax"),
            (changed(CLOVER, "EndIntegrator", ""), "BeginIntegrator has no EndIntegrator"),
            (CLOVER + block("ExternalInverter QUDA", "FermionBC = pbc"), "contradicts ThetaX to ThetaT"),
            (QUENCHED + block("Monomial CLOVERDET"), "tmLQCD then keeps only its trace-log"),
            (changed(QUENCHED, "EndMonomial", "Type = Iwasaki\nType = user\nEndMonomial"), "Type = user needs"),
            (block("Operator OVERLAP"), 'the operator "OVERLAP" has no counterpart'),
            ("ReadSource = yes\nSourceTimeSlice = detect\n" + block("Operator WILSON"), "set it to the number"),
            (CLOVER.encode("utf-16"), "not UTF-16"),
            ("", "no Integrator, Operator"),
        ):
            with self.subTest(phrase):
                self.assert_not_imported(source, phrase)
        self.assert_refused(self.trefoil("import", "absent"), "cannot read absent: No such file")
        self.assert_refused(self.trefoil("import", "."), "cannot read .: Is a directory")

    def test_no_file_is_lost(self):
        (self.folder / "link").symlink_to("in.input")
        for name in "in.input", "./in.input", "link":
            self.assert_refused(self.attempt(QUENCHED, "-o", name), "would overwrite the input")
            self.assertEqual((self.folder / "in.input").read_text(), QUENCHED)
        self.assert_refused(self.attempt(QUENCHED, "-o", "conf"), "conf")
        self.write_job("edited")
        for _ in range(2):
            self.assertEqual(self.attempt(QUENCHED, "-o", "job.json").status, 0)
        self.assertEqual([path.read_text() for path in self.folder.glob("job.json.old*")], ["edited"])


if __name__ == "__main__":
    unittest.main()
