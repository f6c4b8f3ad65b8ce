"""The results of a campaign, as h5py and xarray see them."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import h5py
import numpy as np
import xarray
from support import BACKEND, DATA, Json, Test

PLUGINS = Path(os.environ.get("TREFOIL_BUILD", "build")) / "lib"
ARRAYS = {
    "correlators": np.arange(48).reshape(2, 3, 4, 2) / 7,
    "times": [0, 0.5, 1.5],
    "energy": [3, 2.5, None],
    "counts": [[1, 2**62], [3, 4]],
    "t": [7, 8],
    "ragged": [[1], [2, 3]],
    "t0": None,
    "axes": {"correlators": ["pair", "momentum", "t", "complex"], "times": ["times"], "energy": ["times"]},
    "coordinates": {"pair": ["g5,g5", "γx,γx"], "momentum": [[0, 0, 0], [1, 0, 0], [0, -1, 1]]},
}


@unittest.skipUnless((PLUGINS / "trefoil" / "hdf5.so").exists(), "built without libhdf5")
class Files(Test):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_both(self, job: Json) -> None:
        """Writes each result as HDF5 and as JSON."""
        (self.folder / "job.json").write_text(json.dumps(job, default=np.ndarray.tolist))
        for suffix in ("h5", "json"):
            words = ["--backend", BACKEND, "--plugin-path", str(PLUGINS / "test_plugins"), "--set", f"/let/s={suffix}"]
            subprocess.run(["trefoil", "run", "-q", self.folder / "job.json", *words], check=True)

    def test_configurations_join_along_the_loops_variable(self) -> None:
        operator = {"type": "twisted_clover", "gauge": "U", "kappa": 0.1, "mu": "$q"}
        pion = {"type": "pion_correlator", "operator": operator, "solver": {"type": "cg", "tolerance": 1e-4}}
        self.run_both(
            {
                "version": 1,
                "let": {"s": "", "data": str(DATA).replace("$", "$$")},
                "for": {"bits": [32, 64]},
                "output": "{bits}.{s}",
                "nodes": {"U": {"type": "gauge_file", "path": "{data}/hmc_4x4x4x4_f{bits}.ildg"}},
                "tasks": [{"for": {"q": {"l": 0.5}}} | pion],
            }
        )
        reports = [json.loads((self.folder / f"{bits}.json").read_text()) for bits in (32, 64)]
        files = sorted(self.folder.glob("*.h5"))
        joined = xarray.concat([xarray.load_dataset(path, group="pion_correlator_l") for path in files], "bits")
        self.assertEqual(joined.correlator.dims, ("bits", "t"))
        self.assertEqual(joined.q.item(), "l")
        for bits, path, report in zip((32, 64), files, reports, strict=True):
            np.testing.assert_array_equal(joined.correlator.sel(bits=bits), report["tasks"][0]["correlator"])
            with h5py.File(path) as file:
                self.assertEqual(json.loads(file.attrs["job"]), report["job"])
                self.assertEqual(file.attrs["checksum"], report["nodes"]["/nodes/U"]["checksum"])
                self.assertEqual(file["pion_correlator_l"].attrs["checksum"], file.attrs["checksum"])
                self.assertEqual(json.loads(file.attrs["report"])["tasks"][0]["solves"], report["tasks"][0]["solves"])

    def test_a_variable_whose_name_is_taken_gets_an_underscore(self) -> None:
        links = {"type": "gauge_start", "lattice": [2, 2, 2, 4], "start": "cold"}
        tasks = [{"type": "echo", "results": {"mass": 0.5}}, {"type": "polyakov_loop", "gauge": links}]
        loop = {"mass": [2], "mass_": [3]}
        self.run_both({"version": 1, "let": {"s": ""}, "for": loop, "output": "r.{s}", "tasks": tasks})
        data = xarray.load_dataset(self.folder / "r.h5", group="echo")
        self.assertEqual([data[name].item() for name in ("mass", "mass__", "mass_")], [0.5, 2, 3])
        self.assertEqual(
            xarray.load_dataset(self.folder / "r.h5", group="polyakov_loop").polyakov_loop.sel(complex="re"), 1
        )

    def test_axes_have_their_names_and_labels(self) -> None:
        self.run_both(
            {"version": 1, "let": {"s": ""}, "output": "r.{s}", "tasks": [{"type": "echo", "results": ARRAYS}]}
        )
        data = xarray.load_dataset(self.folder / "r.h5", group="echo")
        self.assertEqual(data.correlators.dims, ("pair", "momentum", "t_", "complex"))
        np.testing.assert_array_equal(data.correlators, ARRAYS["correlators"])
        self.assertEqual(data.correlators.sel(pair="γx,γx", momentum="[1,0,0]", t_=2, complex="im"), 37 / 7)
        self.assertEqual(data.energy.sel(times=0.5), 2.5)
        self.assertTrue(np.isnan(data.energy[2]) and np.isnan(data.t0))
        self.assertEqual((data.counts.dims, data.counts[0, 1].item()), (("counts_0", "counts_1"), 2**62))
        with h5py.File(self.folder / "r.h5") as file:
            self.assertEqual([axis.label for axis in file["echo/correlators"].dims], list(data.correlators.dims))
            self.assertEqual(json.loads(file.attrs["report"])["tasks"][0]["ragged"], ARRAYS["ragged"])
