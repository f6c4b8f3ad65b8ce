"""Reading gauge files."""

import itertools
import math
import os
import struct
import unittest
from pathlib import Path

from lattice_files import Gauge, lime, payloads, unpack
from support import BACKEND, DATA, EXAMPLES, CommandTest, needs_mpi

PUBLIC = os.environ.get("TREFOIL_TEST_DATA", "")
EXTENTS = (4, 2, 6, 8)
FIELD = Gauge(EXTENTS)


def reading_job(path, **keys):
    """The copy shows what was read."""
    return {
        "version": 1,
        "nodes": {"U": {"type": "gauge_file", "path": str(path), **keys}},
        "tasks": [{"type": "plaquette", "gauge": "U"}, {"type": "save_gauge", "gauge": "U", "path": "copy.ildg"}],
    }


def flipped(contents, position):
    return contents[:position] + bytes([contents[position] ^ 1]) + contents[position + 1 :]


class FileTest(CommandTest):
    def job_for(self, contents, **keys):
        (self.folder / "field").write_bytes(contents)
        return reading_job("field", **keys)

    def assert_reads(self, contents, tolerance, *words, field=FIELD, ranks=1, **keys):
        """Compares every number of every link, and returns the node's report."""
        report = self.succeed(self.job_for(contents, **keys), *words, ranks=ranks)
        self.assertEqual(report["nodes"]["/nodes/U"]["lattice"], list(field.extents))
        (copy,) = payloads(self.folder / "copy.ildg", "ildg-binary-data")
        error = max(abs(a - b) for a, b in zip(unpack(copy), unpack(field.data()), strict=True))
        self.assertLessEqual(error, tolerance)
        return report["nodes"]["/nodes/U"]

    def assert_bad(self, contents, *phrases, **keys):
        """Both run and check refuse it."""
        job = self.job_for(contents, **keys)
        for outcome in self.run_job(job), self.trefoil("check", self.write_job(job), "--backend", BACKEND):
            self.assert_refused(outcome, "/nodes/U", "field: ", *phrases)


class Formats(FileTest):
    def test_unitary_64_bit_fields_arrive_bit_for_bit(self):
        for name in "ildg", "scidac", "nersc", "openqcd", "ddalphaamg":
            with self.subTest(name):
                node = self.assert_reads(getattr(FIELD, name)(), 0)
                self.assertEqual((node["format"], node["projected"]), (name, False))
                self.assertEqual(node["checksum_status"], "absent" if name in ("openqcd", "ddalphaamg") else "verified")

    def test_32_bit_fields_are_projected_and_the_report_says_by_how_much(self):
        for n, contents in enumerate([FIELD.ildg(32), FIELD.scidac(32), FIELD.milc("<"), FIELD.milc(">")]):
            with self.subTest(n):
                node = self.assert_reads(contents, 3e-7)
                self.assertTrue(node["projected"])
                self.assertTrue(1e-8 < node["su3_deviation"] < 3e-7, node)
                again = self.succeed(self.job_for((self.folder / "copy.ildg").read_bytes()))
                self.assertLess(again["nodes"]["/nodes/U"]["su3_deviation"], 1e-14)

    def test_a_64_bit_field_that_is_slightly_off_is_projected(self):
        field = FIELD.changed(lambda site, d, u: [z * (1 + 1e-11 * (site == (3, 1, 5, 7) and d == 3)) for z in u])
        self.assertAlmostEqual(self.assert_reads(field.ildg(), 1e-14)["su3_deviation"], 2e-11, delta=1e-14)

    def test_nersc_in_every_variant(self):
        for bits, order, rows in itertools.product((32, 64), "<>", (2, 3)):
            with self.subTest(bits=bits, order=order, rows=rows):
                node = self.assert_reads(FIELD.nersc(bits, order, rows), 3e-7 if bits == 32 else 1e-15)
                self.assertEqual((node["bits"], node["rows"], node["checksum_status"]), (bits, rows, "verified"))

    def test_nersc_without_a_stated_byte_order(self):
        self.assert_reads(FIELD.nersc(64, "<", FLOATING_POINT="IEEE64"), 0)
        self.assert_reads(FIELD.nersc(64, ">", FLOATING_POINT="IEEE64"), 0)
        self.assert_reads(FIELD.nersc(32, ">", 2, FLOATING_POINT=None), 3e-7)

    def test_ildg_with_two_rows(self):
        self.assert_reads(FIELD.ildg(rows=2), 1e-15)

    def test_a_bare_record_takes_its_extents_from_the_job(self):
        for bits, tolerance in (64, 0), (32, 3e-7):
            bare = lime([("ildg-binary-data", FIELD.data(bits))])
            self.assertEqual(self.assert_reads(bare, tolerance, lattice=EXTENTS)["checksum_status"], "absent")
        self.assert_bad(bare, "states no extents", '"lattice"')
        self.assert_bad(bare, "bytes of data", "4x2x6x10", lattice=[4, 2, 6, 10])

    def test_the_plaquette_tells_openqcd_from_ddalphaamg_when_their_extents_agree(self):
        field = Gauge((4, 2, 4, 6))
        for name in "openqcd", "ddalphaamg":
            self.assertEqual(self.assert_reads(getattr(field, name)(), 0, field=field)["format"], name)

    def test_unit_links_of_either_format_need_its_name(self):
        field = FIELD.changed(lambda *_: [1, 0, 0, 0, 1, 0, 0, 0, 1])
        self.assert_bad(field.openqcd(), 'give "format"')
        self.assert_reads(field.openqcd(), 0, field=field, format="openqcd")

    def test_the_keys_must_agree_with_the_file(self):
        self.assert_reads(FIELD.nersc(), 0, format="nersc", lattice=EXTENTS)
        self.assert_bad(FIELD.nersc(), "format is nersc, not milc", format="milc")
        self.assert_bad(FIELD.ildg(), "extents are 4x2x6x8, not 6x2x4x8", lattice=[6, 2, 4, 8])
        self.assert_bad(FIELD.openqcd(), "wrong plaquette", "ddalphaamg", format="ddalphaamg")


class BadFiles(FileTest):
    def test_truncation_anywhere(self):
        for name in "ildg", "nersc", "milc", "openqcd":
            contents = getattr(FIELD, name)()
            for size in 0, 10, 60, len(contents) // 2, len(contents) - 9:
                with self.subTest(name, size=size):
                    self.assert_bad(contents[:size], "truncated")

    def test_one_wrong_bit(self):
        for name in "ildg", "scidac", "nersc", "milc":
            with self.subTest(name):
                self.assert_bad(flipped(getattr(FIELD, name)(), 50001), "wrong checksum")

    def test_a_wrong_plaquette(self):
        self.assert_bad(FIELD.nersc(PLAQUETTE=f"{FIELD.plaquette + 1e-9:.10f}"), "wrong plaquette")
        self.assert_reads(FIELD.nersc(PLAQUETTE=f"{FIELD.plaquette:.2e}"), 0)
        for field in FIELD, Gauge((2, 2, 2, 2)):
            self.assert_bad(flipped(field.ddalphaamg(), 21), "wrong plaquette", "openqcd or ddalphaamg")

    def test_a_checksum_outranks_the_plaquette_of_tmlqcd(self):
        info = [("xlf-info", b" plaquette = 5.000000e-01\n trajectory nr = 1")]
        outcome = self.run_job(self.job_for(FIELD.ildg(before=info)))
        self.assertEqual(outcome.status, 0)
        self.assertIn("states the plaquette 0.5", outcome.err)
        self.assert_bad(FIELD.ildg(before=info, checksum=False), "wrong plaquette")

    def test_nan_or_infinity_in_any_row(self):
        for index, value in (0, math.nan), (4, math.inf), (8, math.nan):
            field = Gauge((2, 2, 2, 4))
            field.links[1, 0, 1, 3][2][index] = value
            self.assert_bad(field.ildg(), "NaN or infinity", "U_z(1,0,1,3)")

    def test_other_groups(self):
        self.assert_bad(FIELD.changed(lambda site, d, u: [1j * z for z in u]).ildg(), "not SU(3)")
        self.assert_bad(FIELD.ildg(field="su2gauge"), "su2gauge", "SU(3)")
        self.assert_bad(FIELD.nersc(DATATYPE="4D_SU2_GAUGE"), "4D_SU2_GAUGE", "SU(3)")
        su2 = lime([("ildg-binary-data", bytes(256 * 16))])
        self.assert_bad(su2, "SU(3)")
        self.assert_bad(su2, "2x2 links", lattice=[2, 2, 2, 2])

    def test_boundaries_are_named(self):
        def scaled(factor, where):
            return FIELD.changed(lambda site, d, u: [factor * z for z in u] if where(site[3], d) else u)

        self.assert_bad(scaled(0, lambda t, d: (t, d) == (2, 3)).openqcd(), "open boundaries of another kind")
        self.assert_bad(scaled(0.5, lambda t, d: t == 0 and d < 3).milc(), "Schroedinger functional")
        self.assert_bad(scaled(1j, lambda t, d: (t, d) == (7, 3)).ildg(), "boundary phase")
        self.assert_bad(FIELD.nersc(BOUNDARY_4="OPEN"), "boundary in t is OPEN")

    def test_headers_that_do_not_fit_their_data(self):
        self.assert_bad(FIELD.nersc(DIMENSION_1=16384, DIMENSION_2=16384), "truncated")
        self.assert_bad(FIELD.nersc(**{f"DIMENSION_{d}": 2**16 for d in (1, 2, 3, 4)}), "no lattice has")
        self.assert_bad(FIELD.nersc(DIMENSION_1=-4), "no lattice has")
        self.assert_bad(FIELD.nersc(DIMENSION_1=2), "does not describe its data")
        self.assert_bad(FIELD.nersc(DIMENSION_3=None), "lacks DIMENSION_3")
        self.assert_bad(FIELD.nersc(CHECKSUM="xyz"), "CHECKSUM = xyz")
        self.assert_bad(FIELD.milc(site_order=1), "checkpoint")
        self.assert_bad(FIELD.ildg().replace(b"<lt>8", b"<lt>6"), "bytes of data")
        self.assert_bad(FIELD.ildg()[:8] + struct.pack(">q", -8) + FIELD.ildg()[16:], "damaged")
        self.assert_bad(Gauge((3, 2, 2, 2)).ildg(), "must be even")

    def test_what_is_no_gauge_file(self):
        self.assert_bad(b"plain words, and enough of them for any header", "none of ILDG")
        self.assert_bad((DATA / "prop_4x4x4x8_twisted_source0_f32.lime").read_bytes(), "fermion fields")
        self.assert_refused(self.run_job(reading_job("absent")), "absent", "No such file")
        self.assert_refused(self.run_job(reading_job(".")), "directory")


@needs_mpi
class Grids(FileTest):
    def test_every_layout_on_a_split_in_every_direction(self):
        field = Gauge((4, 4, 12, 4))
        for name, grid, ranks in [
            ("openqcd", "2,2,1,1", 4),
            ("openqcd", "1,1,2,2", 4),
            ("ddalphaamg", "1,1,3,1", 3),
            ("nersc", "1,2,1,1", 2),
            ("ildg", "2,1,1,2", 4),
            ("milc", "2,1,2,1", 4),
        ]:
            with self.subTest(name, grid=grid):
                tolerance = 3e-7 if name == "milc" else 0
                self.assert_reads(getattr(field, name)(), tolerance, "--grid", grid, field=field, ranks=ranks)

    def test_a_fault_in_the_last_ranks_part_is_told_once(self):
        field = Gauge(EXTENTS)
        field.links[3, 1, 5, 7][0][0] = math.nan
        outcome = self.run_job(self.job_for(field.ildg()), ranks=2)
        self.assert_refused(outcome)
        self.assertEqual(outcome.err.count("U_x(3,1,5,7)"), 1)


class Copies(FileTest):
    def assert_repeats(self, name, copies, *words, ranks=1):
        large = Gauge(tuple(n * extent for n, extent in zip(copies, EXTENTS, strict=True)))
        large.links = {
            site: FIELD.links[tuple(x % extent for x, extent in zip(site, EXTENTS, strict=True))]
            for site in large.links
        }
        node = self.assert_reads(getattr(FIELD, name)(), 0, *words, field=large, ranks=ranks, copies=copies)
        self.assertEqual(node["file_lattice"], list(EXTENTS))

    def test_each_link_is_repeated_along_each_axis(self):
        for name, copies in ("ildg", [2, 3, 1, 1]), ("nersc", [1, 1, 2, 2]), ("openqcd", [1, 2, 1, 2]):
            with self.subTest(name):
                self.assert_repeats(name, copies)

    @needs_mpi
    def test_the_grid_need_not_divide_the_files_lattice(self):
        for name, copies, grid, ranks in [
            ("ildg", [3, 1, 1, 1], "2,1,1,1", 2),
            ("nersc", [1, 3, 1, 1], "1,3,1,1", 3),
            ("openqcd", [1, 1, 2, 1], "1,1,3,1", 3),
            ("ildg", [1, 2, 2, 3], "1,1,2,2", 4),
        ]:
            with self.subTest(name, grid=grid):
                self.assert_repeats(name, copies, "--grid", grid, ranks=ranks)
        damaged = self.job_for(flipped(FIELD.ildg(), 50001), copies=[1, 2, 1, 1])
        self.assert_refused(self.run_job(damaged, "--grid", "1,2,1,1", ranks=2), "wrong checksum")

    def test_the_file_is_verified_and_the_limits_apply(self):
        self.assert_bad(flipped(FIELD.ildg(), 50001), "wrong checksum", copies=[2, 1, 1, 1])
        self.assert_bad(FIELD.nersc(PLAQUETTE="0.500"), "wrong plaquette", copies=[2, 1, 1, 1])
        self.assert_bad(FIELD.ildg(), "make 32768", '"copies"', copies=[1, 1, 1, 4096])
        self.assert_bad(FIELD.ildg(), "2^30", copies=[1024] * 4)
        self.assert_refused(self.run_job(self.job_for(FIELD.ildg(), copies=[1, 0, 1, 1])), "/copies/1")


class RealFiles(CommandTest):
    def assert_plaquette(self, path, plaquette, projected, **keys):
        with self.subTest(path.name):
            report = self.succeed(reading_job(path, **keys))
            self.assertEqual(report["nodes"]["/nodes/U"]["projected"], projected)
            self.assertAlmostEqual(report["tasks"][0]["plaquette"], plaquette, delta=1e-7 if projected else 1e-12)

    def test_of_tmlqcd(self):
        self.assert_plaquette(DATA / "hmc_4x4x4x4_f64.ildg", 0.5889459254012517, False)
        self.assert_plaquette(DATA / "hmc_4x4x4x4_f32.ildg", 0.5889459254012517, True)
        self.assert_plaquette(EXAMPLES / "hmc_4x4x4x8_f64.ildg", 0.564666566707834, False)
        self.assert_plaquette(DATA / "hmc_4x4x4x8_f32.ildg", 0.564666566707834, True)
        self.assert_plaquette(DATA / "hmc_4x6x4x8_f64.ildg", 0.5661978492009649, False)

    @unittest.skipUnless(PUBLIC, "TREFOIL_TEST_DATA is not set")
    def test_of_other_codes(self):
        folder = Path(PUBLIC).resolve()
        for name, plaquette, projected in [
            ("pyquda_weak_field.lime", 0.99480413226670, False),
            ("qdpxx_dprec_ildg.lime", 0.03824228940958, True),
            ("qdpxx_t_nersc.cfg", 0.03824228932403, True),
            ("nissa_L4T8conf.lime", 0.63500557222887, False),
            ("simulateqcd_l8t4b3360.ildg", 0.50386644694960, False),
            ("simulateqcd_l8t4b3360.nersc", 0.50386644694960, False),
            ("milc_l4444", 0.59485015894715, True),
            ("milc_l4444.ildg", 0.59485015894715, True),
            ("milc_l4444.scidac", 0.59485015894715, True),
            ("milc_l4448", 0.56905572436901, True),
            ("milc_l4448.foreign", 0.56905572436901, True),
            ("milc_l8888", 0.59356024043284, True),
            ("openqcd_periodic_8888.oqcd", 0.00166968114410, False),
            ("ddalphaamg_b6.0_4444.bin", 0.59556528970307, False),
            ("ddalphaamg_b6.0_8888.bin", 0.59243169920433, False),
        ]:
            self.assert_plaquette(folder / name, plaquette, projected)
        self.assert_plaquette(folder / "latticeqcdjl_b5.7_4444.ildg", 0.57147817435648, False, lattice=[4, 4, 4, 4])

    @unittest.skipUnless(PUBLIC, "TREFOIL_TEST_DATA is not set")
    def test_of_other_theories(self):
        for name, cause in [
            ("gaugefieldsjl_su2_4444.ildg", "only SU(3)"),
            ("milc_5p7", "Schroedinger functional"),
        ]:
            self.assert_refused(self.run_job(reading_job(Path(PUBLIC).resolve() / name)), name, cause)


if __name__ == "__main__":
    unittest.main()
