"""Each limit of docs/limits.md admits its figure, and refuses more with the numbers."""

import json
import os
import struct
import unittest
import zlib

from lattice_files import Gauge, extent_tags, fermion_file, lime, lime_records
from support import BACKEND, EXAMPLES, SAMPLES, CommandTest, address_limit, needs_no_sanitizer, tiny_job

MEBIBYTE = 1 << 20
SMALL = (2, 2, 2, 2)
FIELD = Gauge(SMALL)


def job_of(nodes, tasks=()):
    return {"version": 1, "nodes": nodes, "tasks": tasks}


def around(inner):
    return {"type": "even_odd", "solver": inner}


class LimitTest(CommandTest):
    def command(self, *words):
        """In little memory, if the build allows."""
        limit = None if "ASAN_OPTIONS" in os.environ or BACKEND in ("cuda", "hip") else address_limit(200)
        return self.trefoil(*words, preexec_fn=limit, env={"OMP_NUM_THREADS": "1"})


class Jobs(LimitTest):
    def graph(self, job, *words):
        return self.command("graph", self.write_job(job), *words)

    def assert_limit(self, make, limit, phrase):
        outcome = self.graph(make(limit))
        self.assertEqual(outcome.status, 0, outcome.err)
        self.assert_refused(self.graph(make(limit + 1)), phrase)

    def test_bytes(self):
        self.assert_limit(lambda n: json.dumps(tiny_job()).ljust(n), MEBIBYTE, "1048576 bytes")
        self.assert_refused(self.command("run", "/dev/zero"), "1048576 bytes")

    def test_values(self):
        self.assert_refused(self.graph(json.dumps([{}] * 99_999)), "expected an object")
        self.assert_refused(self.graph(json.dumps([{}] * 100_000)), "more than 100000 values")

    def test_nesting(self):
        def nested(depth):
            node = {"type": "cg"}
            for _ in range(depth - 3):
                node = around(node)
            return node

        self.assert_limit(lambda n: job_of({"s": nested(n)}), 100, "nested more than 100 deep")
        self.assertEqual(self.graph(job_of({}), "--set", f"/nodes/s={json.dumps(nested(100))}").status, 0)
        self.assert_refused(self.graph(job_of({}), "--set", f"/nodes/s={json.dumps(nested(101))}"), "nested more than")

    def test_keys(self):
        def named(count):
            return job_of({f"n{i}": {"type": "wall_source", "time": 0} for i in range(count)})

        self.assert_limit(named, 1000, '"/nodes" has more than 1000 keys')

    def test_nodes_and_tasks(self):
        def tasks(count):
            return job_of({"U": tiny_job()["nodes"]["U"]}, [{"type": "plaquette", "gauge": "U"}] * (count - 1))

        self.assert_limit(tasks, 10_000, "10001 nodes and tasks, and the limit is 10000")

    def test_a_chain_in_any_order_and_through_inline_nodes(self):
        def chain(length, order=list, wrap=around, step=1):
            links = [(f"n{i + 1}", wrap(f"n{i}")) for i in range((length - 1) // step)]
            return job_of(dict(order([("n0", {"type": "cg"}), *links])))

        for order in list, reversed:
            self.assert_limit(lambda n, order=order: chain(n, order), 200, "more than 200 nodes depend on each other")
        self.assert_limit(lambda n: chain(n, list, lambda name: around(around(name)), 2), 200, "more than 200 nodes")

    def test_the_list_of_faults_ends(self):
        outcome = self.graph(job_of({f"n{i}": around(f"m{i}") for i in range(1000)}))
        self.assert_refused(outcome, "more faults than these 100")
        self.assertEqual(len(outcome.err.splitlines()), 101)

    def test_an_integer_is_never_wrapped_round(self):
        job = tiny_job()
        job["nodes"]["solver"] = {"type": "sap", "block": [2**32 + 1, 1, 1, 1], "solver": {"type": "mr"}}
        self.assert_refused(self.run_job(job), "/nodes/solver/block: 4294967297 is beyond 2147483647")

    def test_a_report_that_is_nested_too_deep(self):
        deep = "[" * 100_000 + "]" * 100_000
        for text, phrase in (
            (f'{{"tasks": {deep}, "version": 1, "backend": "cpu"}}', "nested more than 200 deep"),
            (f'{{"trajectory":{deep}}}\n', "line 1 is no JSON object"),
        ):
            self.assert_refused(self.command("plot", self.write_job(text)), phrase)
        self.assert_refused(self.command("plot", "/dev/zero", "-o", "out.svg"), "not valid JSON")


class Memory(CommandTest):
    def large_jobs(self):
        for name in "pion", "doublet", "multigrid", "force_terms", "hmc_2+1+1", "quenched":
            job = json.loads((EXAMPLES / f"{name}.json").read_text())
            job["nodes"]["U"] = {"type": "gauge_start", "lattice": [128, 128, 128, 512]}
            yield name, job
        job = json.loads((EXAMPLES / "trap.json").read_text())
        job["nodes"]["psi"]["orbitals"]["electrons"] = 5984
        job["tasks"][0]["walkers"] = 1_000_000
        yield "trap", job

    def assert_too_large(self, outcome):
        self.assert_refused(outcome)
        self.assertRegex(outcome.err, r"needs \d+\.\d [GTP]iB of memory per rank, and the backend \w+ has \d+\.\d .iB")

    @needs_no_sanitizer
    def test_more_than_the_machine_or_the_card_has(self):
        for name, job in self.large_jobs():
            with self.subTest(name):
                self.assert_too_large(self.run_job(job))

    @needs_no_sanitizer
    def test_more_than_ulimit_allows(self):
        for name, job in self.large_jobs():
            with self.subTest(name):
                self.assert_too_large(self.run_job(job, backend="cpu", preexec_fn=address_limit(300)))
        job = tiny_job()
        job["nodes"]["U"]["lattice"] = [32, 32, 32, 32]
        self.assert_too_large(self.run_job(job, backend="cpu", preexec_fn=address_limit(300)))

    @needs_no_sanitizer
    def test_openblas_does_not_wait_for_address_space(self):
        job = json.loads((EXAMPLES / "trap.json").read_text())
        job["nodes"]["psi"]["orbitals"]["electrons"] = 120
        job["tasks"] = [job["tasks"][0] | {"walkers": 4, "sweeps": 2, "equilibration": 0}]
        for threads, enough in ("1", 300), ("2", 500):
            for limit in range(enough - 200, enough + 1, 50):
                options = {"env": {"OMP_NUM_THREADS": threads}, "preexec_fn": address_limit(limit)}
                outcome = self.run_job(job, backend="cpu", **options)
                self.assertEqual(outcome.status, 2 if "raise `ulimit -v`" in outcome.err else 0, outcome.err)
            self.assertEqual(outcome.status, 0)


class Files(LimitTest):
    def info(self, contents):
        (self.folder / "in").write_bytes(contents)
        return self.command("info", "in", "--backend", BACKEND, "--quiet")

    def assert_limit(self, make, limit, *phrases):
        outcome = self.info(make(limit))
        self.assertEqual(outcome.status, 0, outcome.err)
        self.assert_refused(self.info(make(limit + 1)), *phrases)

    def test_a_header_is_checked_against_the_file_before_it_sizes_anything(self):
        data = FIELD.data()
        for n in 128, 4096:
            tags = f"<precision>64</precision>{extent_tags([n] * 4)}".encode()
            for name, contents in {
                "ildg": lime([("ildg-format", tags), ("ildg-binary-data", data)]),
                "fermions": lime([("etmc-source-format", tags), ("scidac-binary-data", data)]),
                "nersc": FIELD.nersc(**{f"DIMENSION_{d}": n for d in (1, 2, 3, 4)}),
                "milc": struct.pack("<5i", 20103, n, n, n, n) + FIELD.milc()[20:],
                "openqcd": struct.pack("<4i", n, n, n, n) + FIELD.openqcd()[16:],
            }.items():
                with self.subTest(name):
                    self.assert_refused(self.info(contents), " bytes", str(n))
        good = FIELD.ildg()
        self.assert_refused(self.info(good[:8] + struct.pack(">Q", 2**61) + good[16:]), "truncated", str(2**61 + 144))

    def test_extents(self):
        self.assert_refused(self.info(FIELD.nersc(DIMENSION_1=2**31 - 1, DIMENSION_2=2**31 - 1)), "2^48 sites")
        self.assert_limit(lambda n: fermion_file([[0j] * 16 * n], (2, 2, 2, 2 * n), 32), 8192, "16386", "2 to 16384")

    def test_text_records(self):
        self.assert_limit(
            lambda n: FIELD.ildg(before=[("xlf-info", b" " * n)]), MEBIBYTE, "xlf-info has 1048577 bytes", "1048576"
        )
        self.assert_refused(self.info(FIELD.nersc(CREATOR="a" * 65536)), "END_HEADER within 65536 bytes")

    def test_components(self):
        self.assert_limit(lambda n: fermion_file([[0j] * 16 * n], SMALL, 32), 4096, "4097 components", "4096")

    @needs_no_sanitizer
    def test_the_count_of_records(self):
        for count, status in (250_000, 0), (250_001, 2):
            (self.folder / "in").write_bytes(lime([("note", b"")]) * (count - 3) + FIELD.ildg())
            job = job_of({}, [{"type": "plaquette", "gauge": {"type": "gauge_file", "path": "in"}}])
            outcome = self.command("run", self.write_job(job), "--backend", BACKEND)
            self.assertEqual(outcome.status, status, outcome.err)
        self.assertIn("more than 250000 records", outcome.err)


class Archives(LimitTest):
    """With a right CRC, as from a faulty writer."""

    def check(self, name, old, new):
        *records, (kind, index), (crc_kind, _) = lime_records((SAMPLES / name).read_bytes())
        self.assertIn(old, index)
        index = index.replace(old, new, 1)
        (self.folder / name).write_bytes(lime([*records, (kind, index), (crc_kind, b"%08x" % zlib.crc32(index))]))
        job = json.loads((SAMPLES / "job.json").read_text())
        if name == "setup.lime":
            job["nodes"]["mg"]["load"] = name
            job["tasks"] = []
        return self.command("check", self.write_job(job), "--backend", BACKEND)

    def test_an_index_that_does_not_describe_its_file(self):
        for old, new, phrase in (
            (b"{", b"{" + b" " * 16 * MEBIBYTE, "the limit is 16777216"),
            (b'"state":', b'"state":' + b"[" * 100_000, "nested more than 200 deep"),
            (b'"state":', b'"state":1,"other":', "no object"),
            (b'"sets"', b'"nets"', "unreadable"),
            (b'"bits":32', b'"bits":0', "32 or 64 bits"),
            (b'"bits":32', b'"bits":64', "has 1536 bytes, not 3072"),
        ):
            with self.subTest(phrase):
                self.assert_refused(self.check("setup.lime", old, new), "setup.lime", phrase)
        self.assert_refused(self.check("setup.lime", b'"setups":1', b'"setups":1e308'), '"setups" is no count')

    def test_a_checkpoint_whose_state_is_damaged(self):
        for old, new in (
            (b'"lattice"', b'"lettuce"'),
            (b'"trajectory":2', b'"trajectory":-1'),
            (b'"trajectory":2', b'"trajectory":2147483647'),
            (b'"ready":false', b'"ready":0'),
        ):
            with self.subTest(new):
                self.assert_refused(self.check("checkpoint.ildg", old, new), "checkpoint.ildg: its state is damaged")


if __name__ == "__main__":
    unittest.main()
