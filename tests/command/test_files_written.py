"""save_gauge, trefoil convert and trefoil info."""

import json
import re
import resource
import unittest

from lattice_files import Gauge, checksum_xml, lime, payloads, scidac_sums, unpack, words
from support import BACKEND, DATA, EXAMPLES, CommandTest, needs_mpi

TMLQCD = [DATA / "hmc_4x4x4x4_f64.ildg", EXAMPLES / "hmc_4x4x4x8_f64.ildg", DATA / "hmc_4x6x4x8_f64.ildg"]
FIELD = Gauge((4, 2, 6, 8))


def saving_job(gauge, path="out", **keys):
    node = gauge if isinstance(gauge, dict) else {"type": "gauge_file", "path": str(gauge)}
    return {"version": 1, "nodes": {"U": node}, "tasks": [{"type": "save_gauge", "gauge": "U", "path": path, **keys}]}


def stated_sums(path):
    (xml,) = payloads(path, "scidac-checksum")
    return re.findall(rb"<sum[ab]>(\w+)", xml)


class SaveGauge(CommandTest):
    def assert_same_field(self, copy, original):
        self.assertEqual(stated_sums(copy), stated_sums(original))
        self.assertTrue(payloads(copy, "ildg-binary-data") == payloads(original, "ildg-binary-data"))

    def test_a_field_of_tmlqcd_keeps_its_bits_and_its_checksum(self):
        for path in TMLQCD:
            report = self.succeed(saving_job(path))
            self.assertEqual(report["tasks"][0]["path"], str(self.folder / "out"))
            self.assert_same_field(self.folder / "out", path)

    @needs_mpi
    def test_it_is_written_on_one_grid_and_read_on_another(self):
        for path, form, grid in zip(TMLQCD, ("ildg", "nersc", "ildg"), ("2,2,1,1", "1,1,2,2", "2,1,1,2"), strict=True):
            self.succeed(saving_job(path, format=form), "--grid", grid, ranks=4)
            self.succeed(saving_job("out", "again"), ranks=3 if "4x6" in path.name else 2)
            self.assert_same_field(self.folder / "again", path)

    def test_both_formats_hold_what_their_descriptions_say(self):
        (self.folder / "in").write_bytes(FIELD.ildg())
        for precision, bits in ("double", 64), ("single", 32):
            data = FIELD.data(bits)
            self.succeed(saving_job("in", precision=precision))
            self.assertTrue(payloads(self.folder / "out", "ildg-binary-data") == [data])
            self.assertIn(checksum_xml(data, FIELD.extents), payloads(self.folder / "out", "scidac-checksum")[0])
            self.assertIn(f"<precision>{bits}</precision><lx>4</lx>".encode(), (self.folder / "out").read_bytes())

            self.succeed(saving_job("in", format="nersc", precision=precision))
            header, stored = (self.folder / "out").read_bytes().split(b"END_HEADER\n")
            keys = dict(re.findall(r"(\w+) = +(\S+)", header.decode()))
            self.succeed(saving_job("out", "again"))  # The link trace is that of the links as they are read.
            u = unpack(*payloads(self.folder / "again", "ildg-binary-data"))
            traces = [(u[n] + u[n + 4] + u[n + 8]).real / 3 for n in range(0, len(u), 9)]
            self.assertTrue(stored == data)
            self.assertEqual(keys["FLOATING_POINT"], f"IEEE{bits}BIG")
            self.assertEqual(int(keys["CHECKSUM"], 16), sum(words(data, ">")) % 2**32)
            self.assertAlmostEqual(float(keys["PLAQUETTE"]), FIELD.plaquette, delta=1e-12)
            self.assertAlmostEqual(float(keys["LINK_TRACE"]), sum(traces) / len(traces), delta=1e-15)

    def test_a_field_of_several_chunks_comes_back(self):
        for extents in [20, 20, 22, 2], [10, 10, 10, 10]:  # A chunk is some planes of a slice, or some slices.
            self.succeed(saving_job({"type": "gauge_start", "start": "hot", "lattice": extents}))
            (data,) = payloads(self.folder / "out", "ildg-binary-data")
            self.assertEqual([int(word, 16) for word in stated_sums(self.folder / "out")], scidac_sums(data, extents))
            self.succeed(saving_job("out", "again"))
            self.assert_same_field(self.folder / "again", self.folder / "out")

    def test_a_failed_write_leaves_the_old_file_and_nothing_else(self):
        def limit_file_size():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

        for form in "ildg", "nersc":
            (self.folder / "out").write_text("old")
            outcome = self.run_job(saving_job(TMLQCD[0], format=form), preexec_fn=limit_file_size)
            self.assertEqual(outcome.status, 1)
            self.assertIn("cannot write", outcome.err)
            self.assertEqual((self.folder / "out").read_text(), "old")
            self.assertEqual({path.name for path in self.folder.iterdir()}, {"job.json", "report.json", "out"})

    @needs_mpi
    def test_a_failed_write_on_several_ranks_leaves_the_old_file(self):
        def limit_file_size():  # MPI's own files are smaller, and the field has 14 MB.
            resource.setrlimit(resource.RLIMIT_FSIZE, (10_000_000, 10_000_000))

        job = saving_job({"type": "gauge_start", "lattice": [16, 16, 12, 8]}, format="nersc")
        for grid in "1,1,1,2", "2,1,1,1":
            (self.folder / "out").write_text("old")
            outcome = self.run_job(job, "--grid", grid, ranks=2, preexec_fn=limit_file_size)
            self.assertEqual(outcome.status, 1, outcome.err)
            self.assertIn("disk", outcome.err)
            self.assertEqual((self.folder / "out").read_text(), "old")

    def test_an_unwritable_path_is_found_before_any_work(self):
        for path in "absent/out", ".":
            self.assert_refused(self.run_job(saving_job(TMLQCD[0], path)), "/tasks/0/path", "cannot write")

    @needs_mpi
    def test_all_ranks_learn_of_an_unwritable_path(self):
        self.assert_refused(self.run_job(saving_job(TMLQCD[0], "absent/out"), ranks=2), "cannot write")


class Commands(CommandTest):
    def command(self, *arguments):
        return self.trefoil(*arguments, "--backend", BACKEND)

    def test_convert_goes_through_nersc_and_back(self):
        (self.folder / "in").write_bytes(lime([("ildg-binary-data", FIELD.data())]))
        self.assertEqual(self.command("convert", "in", "a.nersc", "--lattice", "4,2,6,8").status, 0)
        self.assertTrue((self.folder / "a.nersc").read_bytes().startswith(b"BEGIN_HEADER"))
        self.assertEqual(
            self.command("convert", "a.nersc", "b.nersc", "--to", "ildg", "--precision", "single").status, 0
        )
        self.assertTrue(payloads(self.folder / "b.nersc", "ildg-binary-data") == [FIELD.data(32)])

    def test_convert_writes_nothing_from_a_bad_file(self):
        (self.folder / "in").write_bytes(FIELD.nersc(CHECKSUM="0"))
        self.assert_refused(self.command("convert", "in", "out"), "trefoil: in: wrong checksum")
        self.assert_refused(self.command("convert", "in", "out", "--format", "nersk"), "--format: expected")
        self.assertFalse((self.folder / "out").exists())

    def test_info_on_a_gauge_file(self):
        (self.folder / "in").write_bytes(FIELD.scidac())
        outcome = self.command("info", "in", "--report", "info.json")
        self.assertRegex(outcome.out, r"(?s)format +scidac.*\[4,2,6,8\].*checksum_status +verified.*scidac-binary-data")
        found = json.loads((self.folder / "info.json").read_text())["tasks"][0]
        self.assertAlmostEqual(found["plaquette"], FIELD.plaquette, delta=1e-14)

    def test_info_on_a_propagator(self):
        outcome = self.command("info", DATA / "prop_4x4x4x8_twisted_12sources_f64.lime")
        self.assertRegex(outcome.out, r"fields +12\ncomponents +12\nchecksum_status +verified")

    def test_info_shows_the_header_of_a_damaged_file(self):
        (self.folder / "in").write_bytes(FIELD.nersc(CHECKSUM="0"))
        outcome = self.command("info", "in")
        self.assert_refused(outcome, "wrong checksum")
        self.assertRegex(outcome.out, r"(?s)format +nersc.*not verified")


if __name__ == "__main__":
    unittest.main()
