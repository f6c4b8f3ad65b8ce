"""Files as other codes, transfers and users really leave them."""

import cmath
import math
import re
import unittest

from lattice_files import (
    Gauge,
    checksum_xml,
    fermion_file,
    lime,
    lime_records,
    payloads,
    scidac_field,
    scidac_file,
)
from support import DATA, EXAMPLES, needs_mpi
from test_files import EXTENTS, FIELD, FileTest, flipped
from test_propagator import SMALL, by_site, fields_of, small_job

THERMAL = Gauge.from_ildg(EXAMPLES / "hmc_4x4x4x8_f64.ildg", (4, 4, 4, 8))


def with_phases(theta, field=FIELD):
    """exp(i pi theta_d) is folded into U_d on the last slice along d."""
    phases = [{0: 1, 1: -1}.get(angle, cmath.rect(1, math.pi * angle)) for angle in theta]
    return field.changed(lambda x, d, u: [phases[d] * z for z in u] if x[d] + 1 == field.extents[d] else u)


class Boundaries(FileTest):
    def assert_signs_removed(self, contents, signs, tolerance, *words, **options):
        node = self.assert_reads(contents, tolerance, *words, **options)
        self.assertEqual(node["removed_boundary"], [("periodic", "antiperiodic")[sign] for sign in signs])

    def test_a_sign_is_removed_in_any_direction_and_format(self):
        for signs in (0, 0, 0, 1), (1, 0, 0, 0), (0, 1, 1, 1):
            for name in "ildg", "scidac", "nersc", "milc", "openqcd", "ddalphaamg":
                with self.subTest(name, signs=signs):
                    self.assert_signs_removed(getattr(with_phases(signs), name)(), signs, 3e-7 * (name == "milc"))
        square = Gauge((4, 2, 4, 6))  # Its extents are the same in either format.
        self.assert_signs_removed(with_phases((1, 0, 0, 1), square).ddalphaamg(), (1, 0, 0, 1), 0, field=square)

    def test_it_is_a_warning_until_the_job_confirms_it(self):
        contents = with_phases((0, 0, 0, 1)).ildg()
        self.assertRegex(self.run_job(self.job_for(contents)).err, 'sign, which is removed.*"boundary"')
        self.assertEqual(self.run_job(self.job_for(contents, boundary=[0, 0, 0, "antiperiodic"])).err, "")
        self.assert_bad(contents, "U_t", '"boundary"', boundary=[0, 0, 0, 0])
        self.assert_bad(FIELD.ildg(), "U_t", '"boundary"', boundary=[0, 0, 0, 1])

    def test_in_two_rows_the_plaquette_shows_a_sign(self):
        for signs in (0, 0, 0, 1), (1, 0, 1, 0):
            self.assert_signs_removed(with_phases(signs).nersc(rows=2), signs, 1e-15)
            self.assert_signs_removed(with_phases(signs, THERMAL).ildg(rows=2), signs, 1e-14, field=THERMAL)
        self.assertNotIn("removed_boundary", self.assert_reads(THERMAL.ildg(rows=2), 1e-14, field=THERMAL))

    def test_any_other_phase_is_one_of_three_until_the_job_states_it(self):
        theta = [0, 0.5, 0, 1]
        self.assert_bad(with_phases(theta).nersc(), "U_y", "boundary phase", "-0.1666666667 or 0.5;", '"boundary"')
        self.assert_bad(with_phases(theta).nersc(rows=2), "wrong plaquette", '"boundary"')
        for contents in with_phases(theta).nersc(), with_phases(theta).nersc(rows=2), with_phases(theta).openqcd():
            self.assert_reads(contents, 1e-15, boundary=theta)
        outcome = self.run_job(self.job_for(with_phases((0, 0, 0, 0.5), THERMAL).ildg(rows=2)))
        self.assertIn("across the t boundary are too small", outcome.err)

    def test_a_sign_on_part_of_a_slice_or_on_another_is_damage(self):
        for where in lambda x: x[3] == 7 and x[0] > 0, lambda x: x[3] == 3:
            field = FIELD.changed(lambda x, d, u, where=where: [-z for z in u] if d == 3 and where(x) else u)
            self.assert_bad(field.ildg(), "not SU(3)")

    @needs_mpi
    def test_on_several_ranks(self):
        signs = (1, 0, 0, 1)
        for contents in with_phases(signs).ildg(), with_phases(signs).openqcd(), with_phases(signs).nersc(rows=2):
            self.assert_signs_removed(contents, signs, 1e-15, "--grid", "2,1,1,2", ranks=4)
        self.assert_signs_removed(with_phases(signs, THERMAL).ildg(rows=2), signs, 1e-14, field=THERMAL, ranks=2)
        report = self.succeed(self.job_for(with_phases(signs).nersc(), copies=[1, 1, 1, 2]), ranks=2)
        self.assertAlmostEqual(report["tasks"][0]["plaquette"], FIELD.plaquette, delta=1e-14)


class Spelling(FileTest):
    def test_trailing_bytes_are_ignored_and_reported(self):
        for name in "ildg", "scidac", "nersc", "milc", "openqcd":
            for tail in b"\n", b"\r\n", b"a remark", bytes(100_000):
                with self.subTest(name, tail=tail[:8]):
                    node = self.assert_reads(getattr(FIELD, name)() + tail, 3e-7 * (name == "milc"))
                    self.assertEqual(node["trailing_bytes"], len(tail))

    def test_a_damaged_record_or_a_second_field_does_not_pass_for_them(self):
        contents = FIELD.ildg()
        for start in [match.start() for match in re.finditer(b"\x45\x67\x89\xab", contents)][1:]:
            self.assert_bad(flipped(contents, start), "no LIME record")
            self.assert_bad(contents[: start + 2], "truncated")
        self.assert_bad(2 * FIELD.nersc(), "split the file")

    def test_nersc_names_in_any_case(self):
        for changes in [
            {"DATATYPE": "4D_SU3_GAUGE_3X3"},
            {"DATATYPE": "4d_su3_gauge_3x3", "FLOATING_POINT": "ieee64big", "BOUNDARY_1": "periodic"},
            {"BOUNDARY_4": "ANTIPERIODIC"},
            {"BOUNDARY_4": "Anti-Periodic", "DIMENSION_1": None, "dimension_1": 4},
        ]:
            self.assertNotIn("removed_boundary", self.assert_reads(FIELD.nersc(**changes), 0))
        self.assert_reads(with_phases((0, 0, 0, 1)).nersc(BOUNDARY_4="ANTIPERIODIC"), 0)

    def test_xml_with_prefixes_attributes_and_comments(self):
        for pattern, replacement in [
            (rb"<(/?)", rb"<\1ildg:"),
            (rb"<(\w+)>", rb'<\1 xmlns="http://www.lqcd.org/ildg"\n>'),
            (rb"<(\w+)>", rb"<!-- <\1>0</\1> --><\1><!-- a remark -->"),
            (rb">(\w+)<", rb"><![CDATA[\1]]><"),
            (rb".+", lambda match: match[0].upper()),
        ]:
            records = [
                (kind, data if kind.endswith("data") else re.sub(pattern, replacement, data))
                for kind, data in lime_records(FIELD.ildg(rows=2))
            ]
            with self.subTest(replacement):
                self.assertEqual(self.assert_reads(lime(records), 1e-15)["checksum_status"], "verified")


class Extents(FileTest):
    def bare(self, bits=64, before=()):
        data = THERMAL.data(bits)
        return lime([*before, ("ildg-binary-data", data), ("scidac-checksum", checksum_xml(data, THERMAL.extents))])

    def test_wrong_ones_are_refused_with_or_without_a_stated_plaquette(self):
        for contents in self.bare(), self.bare(before=[("xlf-info", b"plaquette = 0.564666566708")]):
            for lattice in [8, 4, 4, 4], [4, 8, 4, 4], [4, 4, 8, 4], [2, 4, 4, 16], [4, 4, 2, 16]:
                self.assert_bad(contents, "wrong extents", "as they do on 4x4x4x8", '"lattice"', lattice=lattice)
            node = self.assert_reads(contents, 0, field=THERMAL, lattice=[4, 4, 4, 8])
        self.assertAlmostEqual(node["plaquette"], 0.564666566708, delta=1e-12)

    def test_half_the_sites_in_twice_the_bits(self):
        self.assert_bad(self.bare(32), "32 bits", "twice as many sites", '"lattice"', lattice=[4, 4, 4, 4])

    def test_of_a_random_field_only_the_stated_plaquette_tells(self):
        records = lime_records(FIELD.ildg(before=[("xlf-info", b"plaquette = %.12f" % FIELD.plaquette)]))
        contents = lime(record for record in records if record[0] != "ildg-format")
        self.assert_bad(contents, "wrong plaquette", '"lattice"', lattice=EXTENTS[::-1])

    def test_a_checksum_does_not_excuse_the_wrong_extents_of_a_header(self):
        contents = (EXAMPLES / "hmc_4x4x4x8_f64.ildg").read_bytes()
        self.assert_bad(contents.replace(b"<lx>4", b"<lx>8").replace(b"<lt>8", b"<lt>4"), "4x4x4x8", "its header")

    @needs_mpi
    def test_all_ranks_learn_of_it(self):
        self.assert_refused(self.run_job(self.job_for(self.bare(), lattice=[8, 4, 4, 4]), ranks=2), "4x4x4x8")


class SeveralFields(FileTest):
    def test_a_key_chooses_and_without_it_there_is_a_warning(self):
        paths = DATA / "hmc_4x4x4x4_f64.ildg", EXAMPLES / "hmc_4x4x4x8_f64.ildg"
        ours = []  # They state the plaquette after the field, and tmLQCD's before it.
        for path in paths:
            self.succeed(self.job_for(path.read_bytes()))
            ours.append((self.folder / "copy.ildg").read_bytes())
        for contents in b"".join(path.read_bytes() for path in paths), b"".join(ours):
            self.assertRegex(self.run_job(self.job_for(contents)).err, '2 gauge fields.*"field"')
            for field, plaquette in enumerate([0.5889459254012517, 0.564666566707834]):
                outcome = self.run_job(self.job_for(contents, field=field))
                node = outcome.report["nodes"]["/nodes/U"]
                self.assertEqual((outcome.err, node["fields"], node["checksum_status"]), ("", 2, "verified"))
                self.assertAlmostEqual(outcome.report["tasks"][0]["plaquette"], plaquette, delta=1e-14)
                self.assertAlmostEqual(node["stated_plaquette"], plaquette, delta=1e-12)
            self.assert_bad(contents, "no gauge field 2", field=2)
        self.assert_bad(FIELD.nersc(), '"field"', field=1)


class FieldTypes(FileTest):
    SPINOR = by_site(lambda x, c: complex(x[0] - c, x[3] + 1), SMALL)

    def solve(self, contents, **options):
        """With a tiny kappa, the solutions are the sources."""
        (self.folder / "in").write_bytes(contents)
        return self.run_job(small_job({"type": "file_source", "path": "in"}, {"kappa": 1e-18}), **options)

    def assert_spinors(self, contents, **options):
        outcome = self.solve(contents, **options)
        self.assertEqual(outcome.status, 0, outcome.err)
        (solution,) = fields_of(self.folder / "out")
        self.assert_close(solution, self.SPINOR, 1e-13)

    def test_spinors_of_quda_chroma_and_grid(self):
        for datatype, kind in [
            ("QUDA_FNs4Nc3_ColorSpinorField", "scidac-binary-data"),
            ("Lattice", "scidac-binary-data"),
            ("GRID_F_SpinVector4_ColourVector3", "ildg-binary-data"),
        ]:
            with self.subTest(datatype):
                contents = scidac_file(SMALL) + scidac_field(self.SPINOR, SMALL, datatype, spins=4, kind=kind)
                self.assert_spinors(contents)
                self.assert_bad(contents, "fermion fields", datatype)
        self.assert_spinors(fermion_file([self.SPINOR], SMALL) + b"\n")

    def test_grid_may_state_the_extents_in_its_own_record_alone(self):
        def grid_record(extents):
            items = "".join(f"\n <elem>{n}</elem>" for n in extents)
            return lime([("grid-format", f"<dimension>{items}\n</dimension><boundary><elem>P</elem>".encode())])

        self.assert_spinors(grid_record(SMALL) + scidac_field(self.SPINOR, SMALL, "GRID_F_SpinVector4_ColourVector3"))
        links = lime([("ildg-binary-data", FIELD.data())])
        self.assert_reads(grid_record(EXTENTS) + links, 0)
        self.assert_bad(grid_record((1, *EXTENTS)) + links, "four-dimensional")

    @needs_mpi
    def test_on_several_ranks(self):
        self.assert_spinors(scidac_file(SMALL) + scidac_field(self.SPINOR, SMALL, "Lattice", spins=4), ranks=2)

    def test_each_reader_finds_its_own_among_others(self):
        field = Gauge(SMALL)
        contents = scidac_file(SMALL) + scidac_field([1] * 64, SMALL, "QDP_F_Complex") + field.ildg()
        contents += scidac_field(self.SPINOR, SMALL, "Lattice", spins=4, kind="ildg-binary-data")
        self.assert_spinors(contents)
        self.assert_reads(contents, 0, field=field)

    def test_other_fields_are_named(self):
        for datatype, components in ("QDP_F_Complex", 1), ("QDP_F3_ColorMatrix", 9), ("GRID_F_Complex", 1):
            kind = "ildg-binary-data" if "GRID" in datatype else "scidac-binary-data"
            contents = scidac_file(SMALL) + scidac_field([1] * 64 * components, SMALL, datatype, kind=kind)
            self.assert_refused(self.solve(contents), datatype, f"{8 * components} bytes a site")
            self.assert_bad(contents, datatype, f"{8 * components} bytes a site")
        matrices = scidac_field([1] * 64 * 144, SMALL, "QDP_F3_DiracPropagator", spins=4)
        self.assert_refused(self.solve(scidac_file(SMALL) + matrices), "QDP_F3_DiracPropagator", "144 components")


class Provenance(FileTest):
    def stated(self, contents):
        node = self.succeed(self.job_for(contents))["nodes"]["/nodes/U"]
        return {key: node[key] for key in ("trajectory", "chain", "action") if key in node}

    def test_of_tmlqcd_and_grid(self):
        stated = self.stated((DATA / "hmc_4x4x4x4_f64.ildg").read_bytes())
        self.assertEqual(stated["trajectory"], 29)
        self.assertRegex(stated["action"], "^beta = 5.60*, kappa = 0.138")
        self.assertRegex(self.trefoil("info", "field").out, "trajectory +29\naction +beta")
        self.assertEqual(self.stated(FIELD.nersc(SEQUENCE_NUMBER=1200)), {"trajectory": 1200})
        grid = [("grid-format", b"<FieldMetaData><sequence_number>7</sequence_number></FieldMetaData>")]
        self.assertEqual(self.stated(FIELD.ildg(before=grid)), {"trajectory": 7})

    def test_of_trefoil(self):
        action, stored = '{"a<b": "c=d"}', '{"a&#60;b": "c&#61;d"}'
        ours = [
            ("xlf-info", b" trajectory nr = 3\n"),
            ("trefoil-provenance", f"<chain>c0de</chain><action>{stored}</action>".encode()),
        ]
        nersc = FIELD.nersc(CREATOR="Trefoil", TREFOIL_TRAJECTORY=3, TREFOIL_CHAIN="c0de", TREFOIL_ACTION=stored)
        for contents in FIELD.ildg(before=ours), nersc:
            self.assertEqual(self.stated(contents), {"trajectory": 3, "chain": "c0de", "action": action})

    def test_a_field_of_no_chain_has_what_grid_requires_and_states_nothing(self):
        job = self.job_for(FIELD.ildg())
        job["tasks"].append({"type": "save_gauge", "gauge": "U", "path": "copy.nersc", "format": "nersc"})
        self.succeed(job)
        self.assertEqual(len(payloads(self.folder / "copy.ildg", "ildg-data-lfn")), 1)
        nersc = (self.folder / "copy.nersc").read_bytes()
        self.assertIn(b"\nSEQUENCE_NUMBER = 0\n", nersc)
        self.assertEqual(self.stated(nersc), {})


if __name__ == "__main__":
    unittest.main()
