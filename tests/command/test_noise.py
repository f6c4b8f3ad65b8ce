"""Noise that follows the configuration."""

import unittest

from support import BACKEND, CommandTest, needs_mpi, tiny_job


def noisy_job(field_seed=1, **noise):
    """The operator is the same on all fields, so that results differ only by their noise."""
    job = tiny_job()
    job["nodes"]["V"] = {"type": "gauge_start", "lattice": [2, 2, 2, 8], "start": "hot", "seed": field_seed}
    job["nodes"]["U"]["lattice"] = [2, 2, 2, 8]
    job["tasks"][0] = {"type": "pcac", "operator": "M", "solver": {"type": "cg"}, "sources": 6} | noise
    job["tasks"][1]["source"] |= noise
    return job


class Noise(CommandTest):
    def results(self, job):
        pcac, propagator = self.succeed(job)["tasks"]
        return pcac["times"], pcac["pp"], propagator["checksums"]

    def test_seed_from_gives_each_configuration_its_own_noise_and_slices(self):
        first = self.results(noisy_job(seed_from="V"))
        self.assertEqual(self.results(noisy_job(seed_from="V")), first)
        for other in noisy_job(2, seed_from="V"), noisy_job(seed_from="V", seed=1):
            for mine, theirs in zip(first, self.results(other), strict=True):
                self.assertNotEqual(mine, theirs)

    @needs_mpi
    def test_it_is_the_same_on_any_grid(self):
        job = noisy_job()
        job["nodes"]["V"] = {"type": "gauge_file", "path": "v.ildg"}
        self.succeed(noisy_job() | {"tasks": [{"type": "save_gauge", "gauge": "V", "path": "v.ildg"}]})
        job["tasks"] = [job["tasks"][0] | {"seed_from": "V"}]
        alone, spread = (self.succeed(job, ranks=ranks)["tasks"][0] for ranks in (1, 2))
        self.assertEqual(spread["times"], alone["times"])
        self.assert_close(spread["pp"], alone["pp"], 1e-7)

    def test_a_chain_that_repeats_its_noise_gets_a_warning(self):
        for noise, warned in ({}, True), ({"seed_from": "U"}, False):
            job = noisy_job(**noise)
            level = {"integrator": "leapfrog", "steps": 1, "terms": [{"type": "gauge_action", "beta": 5}]}
            chain = {"type": "hmc", "gauge": "U", "trajectories": 1, "levels": [level]}
            job["tasks"] = [chain | {"measurements": [{"task": task} for task in job["tasks"]]}]
            outcome = self.trefoil("check", self.write_job(job), "--backend", BACKEND)
            self.assertEqual(outcome.status, 0, outcome.err)
            self.assertEqual(outcome.err.count("every trajectory gets the same noise"), int(warned))


if __name__ == "__main__":
    unittest.main()
