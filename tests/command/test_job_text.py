"""Jobs as people save them give the result of a clean file, and slips of the pen get their remedy."""

import json
import shutil
import subprocess
import unittest
from pathlib import Path

from support import BACKEND, SAMPLES, CommandTest, mock, needs_mpi, needs_no_sanitizer, tiny_job, untimed

CLEAN = json.dumps(tiny_job(), indent=1)


def changed(old, new):
    assert old in CLEAN, old
    return CLEAN.replace(old, new, 1)


def line_of(words):
    return CLEAN[: CLEAN.index(words)].count("\n") + 1


class SavedJobs(CommandTest):
    def result(self, job, *words, **options):
        report = self.succeed(job, *words, **options)
        return json.dumps(report["job"]), untimed(report["tasks"]), (self.folder / "out").read_bytes()

    def test_the_form_of_the_text_changes_nothing(self):
        clean = self.result(CLEAN)
        for name, text in {
            "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n",
            "comments": "// κ\r/* a\n b */" + changed('"mu"', '// "mu": 9,\n"mu" /* , */') + "// the end",
            "a comment in Latin-1": b"// M\xfcller\n" + CLEAN.encode(),
            "1e3": CLEAN.replace("1000", "1e3"),
            "4.0": CLEAN.replace(" 2,", " 2.0,").replace('"version": 1', '"version": 1.0').replace("0.05", "5E-2"),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.result(text), clean)
        self.assertEqual(self.result(CLEAN, "--set", "/nodes/U/seed=1e3", "--set", "/nodes/U/lattice/0=2.0"), clean)

    def copy_through_awkward_paths(self, ranks):
        folder = self.folder / "größe 格子: {0} 100%"
        folder.mkdir()
        self.succeed({"version": 1, "tasks": [self.saving({"type": "gauge_start", "lattice": [2, 2, 2, 4]}, "plain")]})
        shutil.copy(self.folder / "plain", folder / "in ü.ildg")
        job = {"version": 1, "tasks": [self.saving({"type": "gauge_file", "path": "in ü.ildg"}, "out é.ildg")]}
        (folder / "my jöb.json").write_bytes(json.dumps(job, ensure_ascii=False).encode())
        words = ("run", folder / "my jöb.json", "--backend", BACKEND, "--report", folder / "ré port.json")
        outcome = self.trefoil(*words, ranks=ranks, env={"LC_ALL": "C"})
        self.assertEqual(outcome.status, 0, outcome.err)
        self.assertEqual((folder / "out é.ildg").read_bytes(), (self.folder / "plain").read_bytes())
        self.assertEqual(Path(json.loads((folder / "ré port.json").read_bytes())["tasks"][0]["path"]).parent, folder)

    @staticmethod
    def saving(gauge, path):
        return {"type": "save_gauge", "gauge": gauge, "path": path}

    def test_paths_with_spaces_and_other_alphabets(self):
        self.copy_through_awkward_paths(ranks=1)

    @needs_mpi
    def test_such_paths_on_two_ranks(self):
        self.copy_through_awkward_paths(ranks=2)

    @needs_no_sanitizer
    @unittest.skipUnless(Path("/usr/share/i18n/locales/fr_FR").exists(), "the package locales is not installed")
    def test_a_locale_with_a_decimal_comma_changes_nothing_even_if_the_host_program_adopts_it(self):
        subprocess.run(["localedef", "-i", "fr_FR", "-f", "ISO-8859-1", self.folder / "fr_FR"], check=True)
        french = {"LOCPATH": str(self.folder), "LC_ALL": "fr_FR"}
        self.assertEqual(subprocess.check_output(["/usr/bin/printf", "%.1f", "1"], env=french), b"1,0")
        job = tiny_job()
        job["nodes"]["U"] = {"type": "gauge_file", "path": str(SAMPLES / "gauge.nersc")}
        job["tasks"][1]["source"] = {"type": "file_source", "path": str(SAMPLES / "propagator.lime")}
        words = ("--set", "/nodes/M/mu=0.125")
        clean = self.result(job, *words)
        for environment in french, french | mock("adopt_locale"):
            self.assertEqual(self.result(job, *words, env=environment), clean)


class Remedies(CommandTest):
    def refused(self, text, *phrases, words=()):
        with self.subTest(phrases):
            self.assert_refused(self.trefoil("graph", self.write_job(text), *words), *phrases)

    def test_bad_syntax_gets_its_line(self):
        for old, new, remedy in (
            ('"csw": 1.5\n  }', '"csw": 1.5, /* a */ }', "remove the comma before it"),
            ("2\n   ]", "2,]", "remove the comma before it"),
            ("0.05", "0,05", "write a decimal point"),
            ("1.5", "1,5e0", "write a decimal point"),
            ("0.05", ".05", "start a number with a digit"),
            ("0.05,\n", "0.05", "a comma may be missing"),
            ("0.05,", "0.05, # light", "start a comment with //"),
            ('"kappa"', "“kappa”", "straight double quotes"),
            ('"kappa"', "'kappa'", "straight double quotes"),
            ('"out"', r'"data\out"', r"write / or \\"),
            ("0.05", "1e999", "overflow"),
        ):
            self.refused(changed(old, new), "job.json", f"line {line_of(old)}", remedy)
        self.refused(changed('"out"', '"ü"').encode("latin-1"), "save the file as UTF-8")
        self.refused(CLEAN.encode("utf-16-le"), "not UTF-16")
        self.refused(CLEAN + "\0 more", f"byte {len(CLEAN)} is zero")

    def test_a_bad_value_or_key_gets_its_path(self):
        for old, new, *phrases in (
            ("0.05", '"0.05"', "/nodes/M/kappa", "remove the quotes"),
            ('"seed": 1000', '"seed": "1e3"', "/nodes/U/seed", "remove the quotes"),
            ("0.05", '"0,05"', "/nodes/M/kappa", "write 0.05, with a decimal point"),
            ('"seed": 1000', '"seed": "1,000"', '/nodes/U/seed: expected an integer of at least 0, got "1,000"\n'),
            ('"seed": 1000', '"seed": 1e18', "/nodes/U/seed", "in digits alone"),
            ('"csw"', '"boundary": [0,5, 0, 0, 1], "csw"', "/nodes/M/boundary", "decimal comma"),
            ('"kappa"', '"KAPPA"', "/nodes/M/KAPPA", 'did you mean "kappa"?'),
            ('"tasks"', '"Tasks"', "/Tasks", 'did you mean "tasks"?'),
            ('"type": "cg"', '"Type": "cg"', "/nodes/solver/type", 'write "type", not "Type"'),
            ('"cg"', '"CG"', "/nodes/solver/type", 'did you mean "cg"?'),
            ('"hot"', '"Hot "', "/nodes/U/start", 'write "hot"'),
            ('"out"', r'"out\u0000.1"', "/tasks/1/path", "cut this text short"),
        ):
            self.refused(changed(old, new), *phrases)

    def test_a_bad_assignment(self):
        for assignment, remedy in (
            ("/nodes/M/mu=0,02", "write 0.02, with a decimal point"),
            ("/nodes/U/lattice=4,4,4,8", "write [4,4,4,8]"),
            ("/nodes/U/lattice=[4,4,4,8,]", "remove the comma"),
            ("/nodes/solver={type: cg}", "straight double quotes"),
            ('/nodes/solver={"type": "cg", "type": "gcr"}', "/nodes/solver/type: the key"),
        ):
            self.refused(CLEAN, assignment.split("=")[0], remedy, words=("--set", assignment))

    def test_a_name_cannot_steer_the_terminal_or_forge_a_line(self):
        outcome = self.trefoil("graph", self.write_job(changed('"mu"', r'"m\u001b[2J\nu"')))
        self.assert_refused(outcome, r"/nodes/M/m\u001b[2J\nu: unknown key")
        self.assertEqual(len(outcome.err.splitlines()), 1)


if __name__ == "__main__":
    unittest.main()
