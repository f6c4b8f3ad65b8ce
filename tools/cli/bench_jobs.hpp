// Each benchmark is a job.
#pragma once

#include "commands.hpp"
#include "trefoil/core/job.hpp"

namespace trefoil::cli {

/// The lattice of the options, or else the standard one of that kind of machine.
Coordinate benchmark_lattice(const Options& options, bool on_gpu);

/// The job of `options.subject`. Throws an InputError if there is no such benchmark.
Job benchmark_job(const Options& options, bool on_gpu);

/// The figures of the last task go to the top of the report, where `seconds` is per call and source.
void lift_figures(Json& report);

}  // namespace trefoil::cli
