"""Every file that Trefoil writes states its version, and the kept samples of each version are still read.

tests/data/version_N holds what its job.json wrote. When a format changes, raise its version and add a folder.
"""

import json
import re
import shutil
import unittest
import zlib

from lattice_files import lime, lime_records, payloads, unpack
from support import DATA, CommandTest

FOLDERS = sorted(DATA.glob("version_*"), key=lambda folder: int(folder.name.split("_")[1]))

# Parts that a reader of the newest version passes over, and that its samples lack.
OPTIONAL_RECORDS = {"ildg-data-lfn", "trefoil-provenance"}
OPTIONAL_NERSC_KEYS = {b"SEQUENCE_NUMBER", b"TREFOIL_TRAJECTORY", b"TREFOIL_ACTION"}


def is_within(parts, whole):
    """In the same order."""
    rest = iter(whole)
    return all(part in rest for part in parts)


def outline(path):
    """The versions that a file states, and the names of its parts."""
    contents = path.read_bytes()
    if path.suffix in (".json", ".jsonl"):
        value = json.loads(contents if path.suffix == ".json" else contents.splitlines()[0])
        return [value["version"]]
    if path.suffix == ".nersc":
        keys = re.findall(rb"(?m)^(?:HDR_VERSION = .*|[A-Z_0-9]+)", contents[: contents.index(b"END_HEADER")])
        return [key for key in keys if key not in OPTIONAL_NERSC_KEYS]
    pattern = rb'<version>[^<]+|"version":\d+|<\w+>'
    return [
        (kind, [] if kind.endswith(("binary-data", "field")) else re.findall(pattern, data))
        for kind, data in lime_records(contents)
        if kind not in OPTIONAL_RECORDS
    ]


class Versions(CommandTest):
    def open_samples(self, folder):
        """Returns their job, and the tasks of their report."""
        shutil.copytree(folder, self.folder, dirs_exist_ok=True)
        return json.loads((folder / "job.json").read_text()), json.loads((folder / "report.json").read_text())["tasks"]

    def test_what_is_written_today_has_the_form_of_the_newest_samples(self):
        self.succeed((FOLDERS[-1] / "job.json").read_text())
        names = sorted(path.name for path in FOLDERS[-1].iterdir())
        self.assertEqual({path.name for path in self.folder.iterdir()}, {*names, "checkpoint.ildg.previous"})
        for name in names:
            with self.subTest(name):
                today, sample = outline(self.folder / name), outline(FOLDERS[-1] / name)
                if name.endswith((".ildg", ".nersc")):  # Their readers skip the records and keys that they do not know.
                    self.assertTrue(is_within(sample, today), today)
                else:
                    self.assertEqual(today, sample)

    def test_fields_and_vectors_of_each_version_are_read(self):
        for folder in FOLDERS:
            job, old = self.open_samples(folder)
            job["nodes"]["U"] = {"type": "gauge_file", "path": "gauge.ildg"}
            job["nodes"]["mg"]["load"] = "setup.lime"
            job["nodes"]["modes"] = {"type": "eigenvector_file", "path": "eigenvectors.lime"}
            job["tasks"] = [
                job["tasks"][4] | {"path": "again.lime"},
                {"type": "eigenvalues", "operator": "N", "eigensolver": "modes"},
                *({"type": "file_info", "path": name} for name in ("gauge.nersc", "propagator.lime", "tmlqcd.lime")),
            ]
            report = self.succeed(job)
            _, modes, *infos = report["tasks"]
            self.assertEqual(report["nodes"]["/nodes/mg"]["setups"], 0)
            self.assertEqual([info["checksum_status"] for info in infos], ["verified"] * 3)
            self.assert_close([infos[0]["plaquette"]], [old[1]["plaquette"]], 1e-5)
            self.assertEqual(len(modes["eigenvalues"]), 1)
            new, kept = (
                payloads(self.folder / name, "scidac-binary-data") for name in ("again.lime", "propagator.lime")
            )
            self.assertLess(max(abs(a - b) for a, b in zip(unpack(*new), unpack(*kept), strict=True)), 1e-7)

    def test_a_chain_of_each_version_goes_on_and_is_plotted(self):
        for folder in FOLDERS:
            job, old = self.open_samples(folder)
            for name in "report.json", "history.jsonl":
                self.assertEqual(self.trefoil("plot", name).status, 0)
            job["tasks"] = [job["tasks"][0] | {"trajectories": 3}]
            resumed = self.succeed(job)["tasks"][0]
            self.assertEqual((resumed["resumed_after"], resumed["history"][:2]), (2, old[0]["history"]))
            del job["tasks"][0]["checkpoint"], job["tasks"][0]["history"]
            unbroken = self.succeed(job)["tasks"][0]
            self.assert_close([resumed["history"][2]["plaquette"]], [unbroken["history"][2]["plaquette"]], 1e-10)

    def test_a_later_version_is_refused_and_kept(self):
        job, _ = self.open_samples(FOLDERS[-1])
        job["nodes"]["mg"]["load"] = "setup.lime"
        del job["tasks"][1:]
        for name in "setup.lime", "checkpoint.ildg":
            for place in b'{"version":', b'"state":{"version":':
                *records, (kind, index), (crc_kind, _) = lime_records((FOLDERS[-1] / name).read_bytes())
                index = index.replace(place, place + b"9", 1)
                later = lime([*records, (kind, index), (crc_kind, b"%08x" % zlib.crc32(index))])
                (self.folder / name).write_bytes(later)
                self.assert_refused(self.run_job(job), "version 9", "this release reads")
                self.assertEqual((self.folder / name).read_bytes(), later)
            shutil.copy(FOLDERS[-1] / name, self.folder)
        history = self.folder / "history.jsonl"
        history.write_text(history.read_text().replace('"version":', '"version":9'))
        self.assert_refused(self.trefoil("plot", history), "version 9")


if __name__ == "__main__":
    unittest.main()
