"""The installed package, as a user meets it."""

import contextlib
import io
import json
import logging
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from collections.abc import Callable
from pathlib import Path

import numpy as np
import trefoil
from scipy.sparse.linalg import eigsh
from support import BACKEND, DATA, EXAMPLES, ROOT, Json, Test, job, noise

MPIRUN = os.environ.get("TREFOIL_MPIRUN", "")


def snippets(page: str, language: str, root: Path = ROOT) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", (root / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


class Package(Test):
    def test_the_main_job_runs_outside_the_checkout_as_a_dict_and_by_the_command(self) -> None:
        self.assertFalse(Path(trefoil.__file__).is_relative_to(ROOT / "tools"))
        wanted = json.loads((DATA / "tmlqcd_values.json").read_text())["cases"][0]["correlator"]
        with tempfile.TemporaryDirectory() as folder:
            for name in ("pion.json", "hmc_4x4x4x8_f64.ildg"):
                shutil.copy(EXAMPLES / name, folder)
            words = ["run", "pion.json", "--quiet", "--backend", BACKEND, "--report", "report.json"]
            subprocess.run([shutil.which("trefoil") or "trefoil", *words], cwd=folder, check=True)
            by_command = json.loads(Path(folder, "report.json").read_text())
            as_dict = trefoil.run(json.loads(Path(folder, "pion.json").read_text()), folder=folder, backend=BACKEND)
        self.assertEqual(as_dict["trefoil"], trefoil.__version__)
        for report in (by_command, as_dict):
            np.testing.assert_allclose(report["tasks"][1]["correlator"], wanted, rtol=1e-10)

    def test_the_manuals_snippets_run_as_they_are_and_as_they_were_released(self) -> None:
        released = [page.parents[1] for page in ROOT.glob("tests/released/*/docs/apis.md")]
        self.assertTrue(released)
        for root in (ROOT, *released):
            *others, code = reversed(snippets("apis.md", "python", root))
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                for other in others:
                    exec(other, {})
                exec(code, {})
            ours, scipys = map(float, printed.getvalue().split()[-2:])
            self.assert_close(scipys, ours, 1e-8)

        hosts = [json.loads("{" + text + "}")["host"] for text in snippets("migrating.md", "json")]
        self.assertEqual(len(hosts), 2)
        for host in hosts:
            self.assertLessEqual(host.items(), self.context(job(), **host).report()["host"].items())

    def test_eigsh_agrees_with_lanczos(self) -> None:
        nodes: dict[str, Json] = {"N": {"operator": "M"}, "modes": {"type": "lanczos", "count": 4, "chebyshev": 15}}
        context = self.context(job((4, 2, 2, 4), **nodes))
        ours = context.eigensolve("modes", "N").values
        normal, inverse = trefoil.linear_operator(context, "N"), trefoil.linear_operator(context, "N", solver="cg")
        start = noise(normal.shape[0])
        self.assert_close(np.sort(eigsh(normal, 4, which="SA", v0=start)[0]), ours, 1e-10)
        self.assert_close(np.sort(eigsh(normal, 4, sigma=0, OPinv=inverse, v0=start)[0]), ours, 1e-10)
        dirac, columns = trefoil.linear_operator(context, "M"), noise(normal.shape[0], 3)
        self.assert_close(dirac.H @ (dirac @ columns), normal @ columns, 1e-14)

    def test_errors_are_exceptions_that_name_their_cause(self) -> None:
        context = self.context(job())
        b = noise(384, 12)
        frozen = np.broadcast_to(b, b.shape)
        cases: list[tuple[str, Callable[[], object]]] = [
            ('did you mean "kappa"', lambda: trefoil.Context(job(M={"kapa": 1}))),
            ("give a dict", lambda: trefoil.run("job.json")),  # type: ignore[arg-type]
            ("JSON", lambda: context.set("/nodes/M/mu", float("nan"))),
            ("must hold 4608 numbers", lambda: context.apply("M", b[1:])),
            ("must hold 4608 numbers", lambda: context.apply("M", noise(4608, 2))),
            ("give 1 times 4608", lambda: context.apply("M", b, out=noise(2, 4608))),
            ("writable array of complex128", lambda: context.apply("M", b, out=frozen)),
            ("writable array of complex128", lambda: context.apply("M", b, out=b.real.copy())),
            ("not contiguous", lambda: context.apply("M", b, out=np.asfortranarray(b))),
            ("give float64", lambda: context.solve_shifts("cg", "N", [1j], b[::2])),  # type: ignore[list-item]
            ("positive", lambda: context.solve_shifts("cg", "M", [1], b)),
            ("needs `out`", lambda: context.solve("cg", "M", b, guess=True)),
        ]
        for phrase, call in cases:
            with self.subTest(phrase), self.assertRaisesRegex(trefoil.InputError, phrase):
                call()

        context.set("/nodes/cg/max_iterations", 2)
        with self.assertRaisesRegex(trefoil.NotConverged, "after 2 iterations") as caught:
            context.solve("cg", "M", b)
        partial = caught.exception.partial
        residual = np.linalg.norm(context.apply("M", partial.x) - b) / np.linalg.norm(b)
        self.assertEqual(partial.converged, [False])
        self.assert_close(partial.true_residuals, [residual], 1e-12)
        context.set("/tasks/-", {"type": "pion_correlator", "operator": "M", "solver": "cg"})
        with self.assertRaises(trefoil.NotConverged) as caught:
            context.run()
        self.assertFalse(caught.exception.partial["complete"])
        context.close()
        with self.assertRaisesRegex(trefoil.InputError, "closed"):
            context.apply("M", b)

    def test_other_threads_run_during_a_call_and_ctrl_c_ends_it(self) -> None:
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        context = self.context(job() | {"tasks": [{"type": "heatbath", "gauge": "U", "beta": 6, "sweeps": 10**6}]})

        def interrupt() -> None:
            for _ in range(200):  # With the GIL held between the monitor's calls, each would take 0.1 s.
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)

        start = time.monotonic()
        with self.assertRaises(KeyboardInterrupt):
            threading.Thread(target=interrupt).start()
            context.run()
        self.assertLess(time.monotonic() - start, 5)
        self.assertIn("interrupted", context.report()["tasks"][0]["failure"])
        self.assertEqual(context.solve("cg", "M", noise(384, 12)).converged, [True])

    def test_a_log_handler_cannot_reenter_the_context(self) -> None:
        context, log = self.context(job()), logging.getLogger("trefoil")

        def meddle(_: logging.LogRecord) -> bool:
            context.close()
            return False

        log.addFilter(meddle)
        self.addCleanup(log.removeFilter, meddle)
        with self.assertRaisesRegex(trefoil.InputError, "middle of a call"):
            context.set_links("U", context.links("U").astype(np.complex64))
        self.assertEqual(len(context.report()["warnings"]), 1)

    @unittest.skipUnless(MPIRUN, "built without MPI")
    def test_an_mpi4py_communicator_gives_the_answers_of_one_process(self) -> None:
        program = Path(__file__).with_name("on_ranks.py")
        subprocess.run([MPIRUN, "-n", "4", sys.executable, "-m", "mpi4py", program], check=True, timeout=120)
