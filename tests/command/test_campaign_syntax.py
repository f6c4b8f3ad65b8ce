"""What variables and families expand to, and where their faults are said to be."""

import json
import unittest

from campaign_support import CampaignTest, campaign
from support import address_limit, needs_no_sanitizer, tiny_job


def holding(value, **variables):
    return {"version": 1, "let": variables, "tasks": [{"type": "echo", "results": {"value": value}}]}


def doubling(first, pair):
    return {"v0": first} | {f"v{n + 1}": pair(f"v{n}") for n in range(80)}


class Syntax(CampaignTest):
    def expanded(self, job, *words):
        return json.loads(self.finish("check", job, *words).out)

    def value(self, job, *words):
        return self.expanded(job, *words)["tasks"][0]["results"]["value"]

    def test_values_formulas_and_texts(self):
        variables = {"n": 12, "mu": 0.0053, "m": {"l": [1, 2.5]}, "t": "0012", "late": "$n + 1", "raw": "{{n}} $$n"}
        cases = {
            "$n": 12,
            "$t": "0012",
            "$m": {"l": [1, 2.5]},
            "$m.l.1": 2.5,
            "$big": 2**63 - 1,
            "$late": 13,
            "-$mu": -0.0053,
            "2 * $mu * $n": 2 * 0.0053 * 12,
            "1 - $n - 2 * (3 + -$n) / 4": -6.5,
            "{n}": "12",
            "{t}": "0012",
            "c.{n:04}_{mu}_{mu:.2e}_{n:+}_{n:.1f}_{m.l.0}": "c.0012_0.0053_5.30e-03_+12_12.0_1",
            "{raw}": "{n} $n",
            "$raw": "{n} $n",
        }
        got = self.value(holding(list(cases), big=2**63 - 1, **variables))
        self.assertEqual(list(map(repr, got)), list(map(repr, cases.values())))

    def test_families_are_products_and_may_nest(self):
        inner = [{"for": {"k": {"from": 1, "to": "$q"}}, "k": "$k"}]
        family = {"for": {"q": {"a": 1, "b": 2}, "r": [1, -1]}, "name": "{q}{r:+}", "v": "$r * $q", "inner": inner}
        got = self.value(holding([0, family, 9]))
        self.assertEqual((got[0], got[-1]), (0, 9))
        self.assertEqual(
            [(each["name"], each["v"], len(each["inner"])) for each in got[1:-1]],
            [("a+1", 1, 1), ("a-1", -1, 1), ("b+1", 2, 2), ("b-1", -2, 2)],
        )

    def test_check_and_graph_show_the_expanded_job(self):
        self.make_ensemble()
        job = self.expanded(campaign(), "--set", "/let/kappa=0.11", "--set", "/for/conf=12")
        self.assertEqual(list(job), ["version", "nodes", "tasks"])
        self.assertEqual(job["nodes"]["U"]["path"], "conf.0012")
        self.assertEqual(
            [(job["nodes"][m]["kappa"], job["nodes"][m]["mu"]) for m in ("M_l", "M_s")], [(0.11, 0.25), (0.11, 0.5)]
        )
        self.assertEqual([task.get("operator") for task in job["tasks"]], [None, "M_l", "M_s"])
        self.assertFalse((self.folder / "results").exists())
        tree = self.finish("graph", campaign()).out
        for phrase in ("for conf = 8 (1 of 3)", "M_s = twisted_clover  kappa=0.1  mu=0.5", "path=conf.0008"):
            self.assertIn(phrase, tree)

    def test_a_text_stays_a_text_under_set(self):
        job = holding(["{beta}", "$kappa"], beta="1.90", kappa="$one / 8", one=1)
        self.assertEqual(self.value(job, "--set", "/let/beta=2.10", "--set", "/let/kappa=0.5"), ["2.10", 0.5])
        self.assert_refused(self.command("check", job, "--set", "/let/kapa=1"), 'did you mean "kappa"')

    def test_a_plain_job_keeps_its_dollars_and_braces(self):
        job = tiny_job()
        job["nodes"]["{M}$"] = job["nodes"].pop("M")
        job["tasks"][1] |= {"operator": "{M}$", "path": "$out{{0}"}
        self.succeed(job)
        self.assertTrue((self.folder / "$out{{0}").exists())

    def test_bad_strings_are_all_named(self):
        cases = {
            "$kapa": 'did you mean "kappa"',
            "conf.$n": "write it in braces",
            "${n}": "write it in braces",
            "$n.ildg": "write it in braces",
            "$t/$t": "which is no number",
            "$m.c": 'm has no key "c"',
            "$m.l.2": "count from 0",
            "$n / 0": "divides by zero",
            "$n * 1e300": "below 2^53",
            "$n + nan": "neither a variable nor a formula",
            "$n * 0,5": "neither a variable nor a formula",
            "{n": "is no variable in braces",
            "{n + 1}": 'give it a name in "let"',
            "n}": "lone }",
            "{n:%04d}": "is no format",
            "{n:0999999999}": "is no format",
            "{kappa:04}": "needs an integer",
            "{t:04}": "needs a number",
            "{m}": "needs a number or a text",
        }
        outcome = self.command("check", holding(list(cases), kappa=0.1, n=4, t="a", m={"l": [1, 2]}))
        self.assert_refused(outcome)
        for n, (line, phrase) in enumerate(zip(outcome.err.splitlines(), cases.values(), strict=True)):
            self.assertTrue(line.startswith(f"job.json: /tasks/0/results/value/{n}: "), line)
            self.assertIn(phrase, line)

    def test_faults_point_into_the_written_job(self):
        def faults(*assignments):
            outcome = self.command("graph", campaign(), *(word for one in assignments for word in ("--set", one)))
            self.assert_refused(outcome)
            return outcome.err

        self.assertRegex(
            faults("/let/kappa=-1"),
            r'\Ajob.json: /nodes/M_\{q\}/kappa: expected a number .*got -1; it comes from "\$kappa" \(with q = l\)\n\Z',
        )
        self.assertRegex(faults('/let/masses/s="x"'), r"\Ajob.json: /nodes/M_\{q\}/mu: .*\(with q = s\)\n\Z")
        self.assertIn("job.json: /tasks/2/gauge: unknown name", faults('/tasks/-={"type": "plaquette", "gauge": "V"}'))
        for assignments, phrase in (
            (['/let/kappa="$kappa"'], '/let/kappa: the variable "kappa" depends on itself'),
            (['/let/kappa="$q"'], '/let/kappa: unknown variable "q"'),
            (['/nodes/M={"for": {"r": [1, 2]}, "type": "cg"}'], '/nodes/M: two nodes are named "M"'),
            (['/tasks/1/for={"kappa": [1]}'], "/tasks/1/for/kappa: there is already a variable"),
            (['/tasks/1/solver/for={"r": [1]}'], "/tasks/1/solver/for: a family has to be a named node"),
            (["/tasks/1/group=pion"], "/tasks/1/group: two tasks have the group"),
            (["/for/conf/step=0"], "/for/conf: from 8 to 16 in steps of 0"),
            (["/for/conf/to=16.5"], "/for/conf/to: expected an integer"),
            (["/for/conf/stop=4"], 'did you mean "step"'),
            (["/for/conf=[]"], "/for/conf: it has no values"),
            (['/for/conf/to="$conf"'], "cannot depend on its variable"),
            (["/output=results.txt"], "/output: expected the name of a file that ends in .h5 or .json"),
            (['/nodes/U/path="$conf"'], 'got 8; it comes from "$conf"; for a text, write {name}'),
            (['/nodes/U/field="{conf}"'], 'got "8"; it comes from "{conf}", which is a text; for a number, write $'),
        ):
            with self.subTest(phrase):
                self.assertIn(phrase, faults(*assignments))

    def bombs(self):
        wide = {"for": {"i": {"from": 1, "to": 99999}}}
        nested = wide
        for level in range(20):
            nested = {"for": {f"i{level}": {"from": 1, "to": 99999}}, "more": [nested]}
        return [
            (holding([nested]), "100000 values"),
            (holding("$v80", **doubling("x", lambda v: f"{{{v}}}{{{v}}}")), "1048576 bytes"),
            (holding("$v80", **doubling(1, lambda v: [f"${v}", f"${v}"])), "100000 values"),
            (holding([wide | {"k" * 500000: 1}]), "1048576 bytes"),
            (holding(1, **{f"v{n}": f"$v{n + 1}" for n in range(900)}, v900=1), "nested more than 100"),
            (holding([{"for": {"i": {"from": 0, "to": 9e15}}}]), "the limit is 100000"),
            (holding(1) | {"for": {name: {"from": 1, "to": 1000} for name in "abcdefgh"}}, "the limit is 100000"),
            (holding(1) | {"nodes": {"n{i}": wide | {"type": "cg"}}}, "1000 named nodes"),
            (holding(1) | {"tasks": [{"for": {"i": {"from": 0, "to": 10000}}, "type": "echo"}]}, "the limit is 10000;"),
        ]

    def test_limits_apply_after_expansion(self, **options):
        for job, phrase in self.bombs():
            with self.subTest(phrase):
                outcome = self.command("graph", job, **options)
                self.assert_refused(outcome)
                self.assertRegex(outcome.err[-300:], phrase)

    @needs_no_sanitizer
    def test_expansion_needs_little_memory(self):
        self.test_limits_apply_after_expansion(preexec_fn=address_limit(150))


if __name__ == "__main__":
    unittest.main()
