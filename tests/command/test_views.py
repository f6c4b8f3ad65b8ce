"""trefoil plot and trefoil graph. Values are read back from a plot through its own ticks, as a reader would."""

import json
import math
import re
import shutil
import subprocess
import unittest
from xml.etree import ElementTree

from support import CommandTest, needs_mpi, pion_job

SVG = "{http://www.w3.org/2000/svg}"
AWKWARD = '<script>a&amp;b"];\\N é</script>'
HISTORY = [[0, 1.0], [10, 3e-3], [25, 2e-7], [40, 8e-13]]


def report_with(*tasks, nodes=None, **others):
    return {"version": 1, "backend": "cpu", "ranks": 1, "tasks": list(tasks), "nodes": nodes} | others


def texts(element):
    return ["".join(text.itertext()) for text in element.iter(SVG + "text")]


class Panel:
    def __init__(self, element):
        self.element = element
        self.texts = texts(element)

    def ticks(self, axis):
        """Each as its pixel, and its value or its exponent."""
        labels = self.element.findall(f"{SVG}text[@class='{axis}-tick']")
        return [(float(label.get(axis)), float(label[0].text if len(label) else label.text)) for label in labels]

    def logarithmic(self):
        return len(self.element.find(f"{SVG}text[@class='y-tick']")) > 0

    def pixel(self, axis, value):
        (start, low), *_, (end, high) = self.ticks(axis)
        position = math.log10(value) if axis == "y" and self.logarithmic() else value
        return start + (end - start) * (position - low) / (high - low)

    def series(self):
        return self.element.findall(f"{SVG}g[@class='series']")


class Plot(CommandTest):
    def call(self, report, *words):
        (self.folder / "report.json").write_text(report if isinstance(report, str) else json.dumps(report))
        return self.trefoil("plot", "report.json", *words)

    def plot(self, report, name="plot.svg"):
        """The panels, in order."""
        outcome = self.call(report, "-o", name)
        self.assertEqual(outcome.status, 0, outcome.err)
        self.root = ElementTree.parse(self.folder / name).getroot()
        self.assertNotRegex((self.folder / name).read_text(), r"\b(nan|inf)\b")
        return [Panel(group) for group in self.root.findall(f".//{SVG}g[@class='panel']")]

    def assert_shows(self, panel, points, series=0):
        markers = panel.series()[series].findall(SVG + "circle")
        self.assertEqual(len(markers), len(points))
        for marker, point in zip(markers, points, strict=True):
            for axis, value in zip("xy", point, strict=True):
                pixel = float(marker.get("c" + axis))
                self.assertAlmostEqual(pixel, panel.pixel(axis, value), delta=0.11)  # Pixels are rounded to 0.1.
                ticks = [place for place, _ in panel.ticks(axis)]
                self.assertTrue(min(ticks) <= pixel <= max(ticks))

    def test_a_real_run_goes_to_an_html_file_beside_its_report(self):
        report = self.succeed(pion_job())
        self.assertEqual(self.trefoil("plot", "report.json").out, "wrote report.html\n")
        self.assertTrue((self.folder / "report.html").read_text().startswith("<!DOCTYPE html>"))
        panels = {panel.texts[0]: panel for panel in self.plot(report, "plot.html")}
        correlator = panels["Correlator of /tasks/1 (pion_correlator)"]
        self.assertTrue(correlator.logarithmic())
        self.assert_shows(correlator, list(enumerate(report["tasks"][1]["correlator"])))
        self.assertIn("/tasks/0 (plaquette)", panels["Time"].texts)

    def test_a_real_failure_is_named(self):
        report = self.run_job(pion_job(), "--set", "/nodes/M/kappa=1e200").report
        summary = "".join(self.plot(report)[0].texts)
        self.assertIn("/tasks/1 (pion_correlator) failed: " + report["tasks"][1]["failure"], summary)

    def test_each_history_is_a_series_with_a_colour_of_its_own(self):
        histories = [[[i * (n + 1), residual] for i, residual in HISTORY] for n in range(8)]
        nodes = {f"/nodes/s{n}": {"residual_history": history} for n, history in enumerate(histories)}
        job = {"nodes": {"s0": {"type": "cg"}}}
        _, first, second = self.plot(report_with(nodes=nodes | {"/nodes/U": {"lattice": [4] * 4}}, job=job))
        for n, history in enumerate(histories):
            self.assert_shows(first if n < 6 else second, history, n % 6)
        self.assertTrue(first.logarithmic())
        self.assertEqual(len({series.get("fill") for series in first.series()}), 6)
        self.assertIn("/nodes/s0 (cg)", first.texts)
        self.assertEqual(second.texts[-2:], ["/nodes/s6", "/nodes/s7"])

    def test_a_line_breaks_at_what_cannot_be_drawn_and_at_a_restart(self):
        history = [[0, 1], [1, 0.1], [2, None], [3, 0.01], [0, 1], [1, 0], None]
        _, panel = self.plot(report_with(nodes={"/nodes/s": {"residual_history": history}}))
        self.assert_shows(panel, [[0, 1], [1, 0.1], [3, 0.01], [0, 1]])
        self.assertEqual(re.findall("[ML]", panel.series()[0].find(SVG + "path").get("d")), list("MLMM"))
        self.assertIn("Not drawn: 3 of 7 points", panel.texts[-1])

    def test_real_spectra_of_any_range(self):
        for values, logarithmic in (
            ([0.011, 0.012, 0.05], False),
            ([1e-7, 1e-3, 2], True),
            ([-3, 1e-9, 500], False),
            ([0.25, 0.25 + 1e-16], False),
            ([0], False),
            ([1e-290, 1e290], True),
            ([-2e-30, 7e-30], False),
        ):
            with self.subTest(values):
                residuals = [1e-11] * len(values)
                _, spectrum, errors = self.plot(report_with({"eigenvalues": values, "residuals": residuals}))
                self.assertEqual(spectrum.logarithmic(), logarithmic)
                self.assert_shows(spectrum, list(enumerate(values)))
                self.assert_shows(errors, list(enumerate(residuals)))
                self.assertTrue(2 <= len(spectrum.ticks("y")) <= 12)
                self.assertTrue(all(index.is_integer() for _, index in spectrum.ticks("x")))

    def test_a_complex_spectrum_lies_in_the_plane(self):
        _, spectrum = self.plot(report_with({"eigenvalues": [[0.1, -0.3], [0.1, 0.3], 0.4]}))
        self.assert_shows(spectrum, [(0.1, -0.3), (0.1, 0.3), (0.4, 0)])
        self.assertIn("Im λ", spectrum.texts)

    def test_a_correlator_that_changes_sign_loses_no_point(self):
        _, panel = self.plot(report_with({"correlator": [100, 1, -0.5, 0]}))
        self.assert_shows(panel, list(enumerate([100, 1, -0.5, 0])))

    def test_bars_are_as_long_as_the_times(self):
        nodes = {
            "/nodes/inner": {"seconds": 1.5, "solves": 1, "iterations": 1234567, "operator_applications": 80},
            "/nodes/outer": {"seconds": 6.25, "setup_seconds": 1},
            "/nodes/failed": {"seconds": None},
        }
        _, panel = self.plot(report_with({"type": "solve", "seconds": 7}, nodes=nodes, load_seconds=0.5))
        bars = panel.element.findall(f"{SVG}rect[@class='bar']")
        for bar, seconds in zip(bars, (7, 0.5, 6.25, 1.5, 1), strict=True):
            self.assertAlmostEqual(float(bar.get("x")) + float(bar.get("width")), panel.pixel("x", seconds), delta=0.11)
        labels = [text for text in panel.texts if text.startswith("/")]
        self.assertEqual(labels, ["/tasks/0 (solve)", "/nodes/outer", "/nodes/inner", "/nodes/outer, setup"])
        self.assertIn("1.5 s, 1 solve, 1234567 iterations, 80 operator applications", panel.texts)

    def test_nulls_and_empty_lists_are_no_fault(self):
        tasks = ({"correlator": [None, None], "seconds": 0}, {"eigenvalues": [], "residuals": None, "seconds": None})
        panels = self.plot(report_with(*tasks, nodes={"/nodes/s": {"residual_history": []}}))
        self.assertEqual([panel.texts[0] for panel in panels[1:]], ["Correlator of /tasks/0", "Time"])
        self.assertIn("Not drawn: 2 of 2 points", panels[1].texts[-1])

    def test_names_stay_text_and_nothing_is_fetched(self):
        names = (AWKWARD, "bell\a\uffff", "é" * 200 + "end")
        nodes = {name: {"seconds": 1, "residual_history": HISTORY} for name in names}
        for file in ("plot.svg", "plot.html"):
            _, convergence, _ = self.plot(report_with({"type": AWKWARD, "failure": "€" * 99}, nodes=nodes), file)
            self.assertEqual(convergence.texts[-3:-1], [AWKWARD, r"bell\u0007\uffff"])
            self.assertRegex(convergence.texts[-1], "^é{5,40}…é{5,70}end$")
            self.assertNotRegex((self.folder / file).read_text(), r"<script|href|src=|url\(|@import")

    def test_a_bad_report_is_refused_with_the_cause(self):
        for report, phrase in (
            ("", "not valid JSON"),
            (json.dumps(report_with())[:-9], "not valid JSON"),
            ("[1]", "is not a report"),
            (pion_job(), "is not a report"),
            (report_with(version=2), "report.json: /version: expected 1"),
            (report_with(tasks=3), "/tasks: expected a list, got 3"),
            (report_with({"correlator": [1, "2"]}), '/tasks/0/correlator/1: expected a number, got "2"'),
            (report_with({"eigenvalues": [[1, 2, 3]]}), "/tasks/0/eigenvalues/0: expected [re, im], got a list of 3"),
            (report_with({"seconds": -1}), "/tasks/0/seconds: expected a time"),
            (report_with(nodes={"/s": {"residual_history": [1]}}), "/nodes/~1s/residual_history/0: expected ["),
        ):
            with self.subTest(phrase):
                self.assert_refused(self.call(report), phrase)
                self.assertFalse((self.folder / "report.html").exists())
        self.assert_refused(self.trefoil("plot", "absent.json"), "absent.json: No such file")
        self.assert_refused(self.trefoil("plot", self.folder), "Is a directory")

    def test_a_bad_output_is_refused_and_the_report_is_kept(self):
        (self.folder / "link.svg").symlink_to("report.json")
        for output, phrase in (
            ("./report.json", "would overwrite the report"),
            ("link.svg", "would overwrite the report"),
            ("plot.png", "use .html or .svg"),
            ("absent/plot.svg", "cannot write absent/plot.svg"),
        ):
            self.assert_refused(self.call(report_with(), "-o", output), phrase)
            self.assertEqual(json.loads((self.folder / "report.json").read_text()), report_with())
        (self.folder / "report.json").rename(self.folder / "report.html")
        self.assert_refused(self.trefoil("plot", "report.html"), "would overwrite the report")


TREE = """\
/tasks/0 = plaquette
└─ gauge: U = gauge_file (shared)  path=absent.ildg
/tasks/1 = pion_correlator
├─ operator: M = twisted_clover  kappa=0.13  mu=0.01  csw=1.769
│  └─ gauge: U = gauge_file (shared, see above)
└─ solver: solver = even_odd  tolerance=1e-12
   └─ solver: cg  precision=half
"""


class Graph(CommandTest):
    def setUp(self):
        super().setUp()
        self.job = pion_job()
        self.job["nodes"]["U"]["path"] = "absent.ildg"

    def graph(self, *words, **options):
        outcome = self.trefoil("graph", self.write_job(self.job), *words, **options)
        self.assertEqual(outcome.status, 0, outcome.err)
        return outcome.out

    def test_the_tree_needs_no_gauge_file(self):
        self.assertEqual(self.graph(), TREE)

    @needs_mpi
    def test_one_rank_prints(self):
        self.assertEqual(self.graph(ranks=2), TREE)

    def test_unused_nodes_and_default_nodes_are_shown(self):
        spare = '/nodes/spare={"type": "normal", "operator": "M"}'
        task = '/tasks/-={"type": "propagator", "operator": "M", "solver": "solver", "path": "U"}'
        tree = self.graph("--set", spare, "--set", task)
        self.assertIn("/tasks/2 = propagator  path=U\n", tree)
        self.assertIn("└─ source: point_source\nunused: spare = normal\n└─ operator: M = twisted_clover (shared,", tree)

    def test_a_third_partys_schema_is_followed_into_lists_without_its_library(self):
        solvers = {"type": "array", "items": {"node": "solver"}}
        block = {"type": "array", "items": {"type": "integer"}}
        level = {"type": "object", "properties": {"block": block, "steps": {"default": 4}, "smoothers": solvers}}
        properties = {"type": {}, "note": {"type": "string"}, "levels": {"type": "array", "items": level}}
        schema = {"title": "cycle", "kind": "task", "properties": properties}
        manifest = {"name": "cycle", "library": "absent.so", "abi": 1, "types": [schema]}
        (self.folder / "cycle.plugin.json").write_text(json.dumps(manifest))
        levels = [{"block": [2, 2], "smoothers": ["s", {"type": "cg"}]}, {"smoothers": ["s"]}]
        tasks = [{"type": "cycle", "note": "s", "levels": levels}]
        self.job = {"version": 1, "nodes": {"s": {"type": "cg"}}, "tasks": tasks}
        self.assertEqual(
            self.graph("--plugin-path", self.folder).splitlines(),
            [
                "/tasks/0 = cycle  note=s  levels/0/block=[2,2]",
                "├─ levels/0/smoothers/0: s = cg (shared)",
                "├─ levels/0/smoothers/1: cg",
                "└─ levels/1/smoothers/0: s = cg (shared, see above)",
            ],
        )

    def test_dot_has_one_box_per_node_and_one_arrow_per_use(self):
        dot = self.graph("--dot")
        boxes = dict(re.findall(r'^  (n\d+) \[label="([^ \\"]+)', dot, re.MULTILINE))
        arrows = [(boxes[a], key, boxes[b]) for a, b, key in re.findall(r'(n\d+) -> (n\d+) \[label=" (\w+)"', dot)]
        self.assertCountEqual(boxes.values(), ["/tasks/0", "/tasks/1", "U", "M", "solver", "cg"])
        self.assertCountEqual(
            arrows,
            [
                ("/tasks/0", "gauge", "U"),
                ("/tasks/1", "operator", "M"),
                ("/tasks/1", "solver", "solver"),
                ("M", "gauge", "U"),
                ("solver", "solver", "cg"),
            ],
        )
        self.assertEqual(re.findall(r'label="(\w+).*filled', dot), ["U"])

    def test_names_stay_text(self):
        self.job["nodes"] |= {AWKWARD: {"type": "cg"}, "two\nlines\x1b": {"type": "cg"}}
        self.assertEqual(self.graph(), TREE + f"unused: {AWKWARD} = cg\nunused: two\\nlines\\u001b = cg\n")
        self.assertIn(r'[label="<script>a&amp;amp;b\"];\\N é</script> = cg",', self.graph("--dot"))

    @unittest.skipUnless(shutil.which("dot"), "Graphviz is not installed")
    def test_graphviz_draws_names_as_they_are(self):
        self.job["nodes"][AWKWARD] = {"type": "cg"}
        image = subprocess.check_output(["dot", "-Tsvg"], input=self.graph("--dot").encode())
        self.assertIn(f"{AWKWARD} = cg", texts(ElementTree.fromstring(image)))

    def test_a_bad_job_gives_all_its_faults(self):
        self.job["nodes"]["M"] |= {"kapa": 0.1, "gauge": "V"}
        self.job["nodes"]["solver"]["solver"] = "solver"
        outcome = self.trefoil("graph", self.write_job(self.job))
        self.assert_refused(outcome, "job.json: /nodes/M/kapa: unknown key", '/gauge: unknown name "V"', "a cycle")
        self.assertEqual(outcome.out, "")
        self.assert_refused(self.trefoil("graph", "absent.json"), "cannot open absent.json")


if __name__ == "__main__":
    unittest.main()
