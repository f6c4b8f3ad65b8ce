"""Three-point functions through the sink, against sequential sources through the current, and their Ward identity."""

import cmath
import itertools
import math
import unittest

import wick
from hadron_support import (
    EXTENTS,
    MOMENTA,
    MU,
    ORIGIN,
    HadronTest,
    at_time,
    baryons,
    hadron_job,
    mesons,
    quark,
    save,
    three_point,
)

SMEARED = {"type": "point_source", "site": ORIGIN, "smearing": "W"}
SINK = {"sink_momentum": [1, 0, 0], "sink_smearing": "W"}


def through_current(flavour, gamma, t, momentum):
    keys = {"quark": flavour, "gamma": gamma, "separation": t, "momentum": [-n for n in momentum]}
    return {"type": "sequential_source"} | keys


class ThreePoint(HadronTest):
    def test_a_meson_equals_its_two_point_function_with_the_current_in_one_quark(self):
        noise = {"type": "z2_source", "time": 2, "count": 2, "smearing": "W"}
        for source, pair, keys, (current, inserted, factor) in [
            (SMEARED, ["gx", "gygt"], {}, ("gzg5", "gzg5", 1)),
            (SMEARED, ["g5", "gtg5"], {"basis": "physical"}, ("1", "g5", 1j)),
            (SMEARED, ["g5", "g5"], {"basis": "physical", "operator": "M down"}, ("gt", "gtg5", 1j)),
            (noise, ["gt", "g5"], {}, ("gx", "gx", 1)),
            (noise | {"dilution": ["spin"]}, ["gt", "gx"], {}, ("gx", "gx", 1)),
        ]:
            final = "down" if "operator" in keys else "up"
            line = quark(final, through_current("up", inserted, 1, MOMENTA[2]))
            first = quark("up", source | ({} if source is SMEARED else {"momentum": [0, 1, 0]}))
            # In mesons, R of the final flavour stands at the source too. R_down = R_up (-i gamma_5).
            at_source, phase = (pair[1], 1) if final == "up" else ("g5" + pair[1], 1j)
            basis = {"basis": keys.get("basis", "twisted")}
            three, two = self.results(
                three_point("meson", gammas=pair, currents=[current], momenta=[MOMENTA[2]], **SINK, **keys),
                mesons(line, "strange", gammas=[[pair[0], at_source]], momenta=[[1, 0, 0]], sink_smearing="W", **basis),
                eta=source,
                up=first,
            )
            with self.subTest(pair):
                wanted = factor * phase * at_time(two["correlators"][0], 2)[0]
                self.assert_alike(at_time(three["local"][0], 1), [wanted])

    def test_a_sequential_source_from_the_sink_gives_the_same(self):
        """The quark of -mu takes the place of the adjoint, and `mesons` conjugates its line."""
        sink = {"quark": "strange", "separation": 2, "momentum": [1, 0, 0], "smearing": "W"}
        line = quark("down", {"type": "sequential_source"} | sink)
        three, two = self.results(
            three_point("meson", currents=["gt"], **SINK), mesons("up", line, gammas=[["gt", "g5"]]), eta=SMEARED
        )
        self.assert_alike(three["local"], two["correlators"])

    def test_a_nucleon_is_the_explicit_wick_contraction_with_the_current_in_each_quark(self):
        for hadron, flavours, struck, axis in [
            ("proton", "udu", "up", None),
            ("proton", "udu", "down", "x"),
            ("neutron", "dud", "down", "z"),
        ]:
            self.setUp()
            keys = {"flavour": struck, "sink_momentum": [1, 0, 0], "currents": ["gzg5"], "basis": "physical"}
            task = three_point(hadron, **keys, **({"polarisation": axis} if axis else {}))
            line = save(struck, through_current(struck, "gzg5", 1, MOMENTA[2]), "line")
            got = self.results(task, line, save("up"), save("down"))[0]
            s = {name[0]: wick.physical(self.saved(name), MU[name]) for name in ("up", "down")}
            inserted = wick.physical(self.saved("line"), MU[struck])
            turn = wick.combination((1j, wick.gamma("g5" + axis))) if axis else wick.ONE
            terms = wick.baryon_terms(flavours, wick.times(wick.POSITIVE_PARITY, turn))

            def density(x, q=struck[0], s=s, inserted=inserted, terms=terms):
                """C is at most quadratic in one flavour, so a central difference is its derivative."""

                def shifted(step):
                    rows = zip(s[q][x], inserted[x], strict=True)
                    moved = [[a + step * b for a, b in zip(*row, strict=True)] for row in rows]
                    return wick.baryon(terms, {flavour: s[flavour][x] for flavour in s} | {q: moved})

                return (shifted(1) - shifted(-1)) / 2

            with self.subTest((hadron, struck)):
                (wanted,) = wick.project(density, EXTENTS, ORIGIN, [[1, 0, 0]], 2)
                self.assert_alike([at_time(got["local"][0], 1)[2]], [-wanted])  # The sink lies beyond the boundary.

    def test_the_conserved_current_obeys_its_ward_identity(self):
        """It has no divergence between the source and the sink. At momentum 0, its jumps there count the quarks."""
        sink = SINK | {"separation": 2, "conserved": True, "basis": "physical"}
        common = {"momenta": [SINK["sink_momentum"]], "sink_smearing": "W", "basis": "physical"}
        meson, baryon, *tasks = self.results(
            mesons(**common),
            baryons(**common),
            three_point("meson", **sink),
            three_point("proton", **sink),
            three_point("proton", **sink, flavour="down"),
            eta=SMEARED,
        )
        charged = (meson["correlators"][0], 1), (baryon["proton"], 2), (baryon["proton"], 1)
        for task, (two_point, quarks) in zip(tasks, charged, strict=True):
            charge = quarks * at_time(two_point, 2)[0]
            for (p, n), t in itertools.product(enumerate(MOMENTA), range(4)):
                if p > 0 and t % 2 == 0:
                    continue
                j = [at_time(direction, t)[p] for direction in task["conserved"]]
                divergence = j[3] - at_time(task["conserved"][3], t - 1)[p]
                divergence += sum((1 - cmath.exp(-2j * math.pi * n[d] / EXTENTS[d])) * j[d] for d in range(3))
                self.assertLess(abs(divergence / charge - {0: 1, 2: -1}.get(t, 0)), 1e-9)

    def test_they_are_gauge_invariant(self):
        tasks = (three_point(hadron, conserved=True, **SINK) for hadron in ("meson", "neutron"))
        self.assert_gauge_invariant(hadron_job(*tasks, eta=SMEARED))

    def test_faults_are_found_before_any_work(self):
        nucleon = three_point("proton")
        periodic = hadron_job(boundary=[0, 0, 0, 0])["nodes"]["M up"]
        for task, *phrases in [
            (three_point("meson", separation=4), "/separation", "at most 3"),
            (three_point("meson", polarisation="z"), "/polarisation", "a meson has no use"),
            (three_point("proton", operator="M down"), "/operator", "a proton has no use"),
            ({key: value for key, value in nucleon.items() if key != "flavour"}, "/flavour", "couples to"),
            (nucleon | {"hadron": "meson"}, "no use"),
            (three_point("meson", operator="M down", conserved=True), "/conserved", "keeps its flavour"),
            (three_point("meson", operator=periodic), "/operator", "its boundary"),
            (three_point("meson", currents=["g5", "gq"]), "/currents/1", "no gamma matrix"),
        ]:
            with self.subTest(phrases[-1]):
                self.assert_job_refused(hadron_job(task), *phrases)


if __name__ == "__main__":
    unittest.main()
