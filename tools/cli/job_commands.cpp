// trefoil run and trefoil check
#include <iostream>

#include "session.hpp"
#include "trefoil/format.hpp"

namespace trefoil::cli {

void run_command(const Options& options, const Processes& processes) {
  Job job = with_assignments(Job::read(options.subject), options);
  Context context(context_options(options, processes));
  run_and_report(context, std::move(job), options);
}

/// Standard output gets the job alone, so that it can be saved and run.
void check_command(const Options& options, const Processes& processes) {
  Job job = with_assignments(Job::read(options.subject), options);
  Context context(context_options(options, processes));
  Graph graph(context, std::move(job));
  graph.check_inputs();
  try {
    graph.require_memory();
  } catch (const InputError& error) {
    context.log().warn(std::string("on this machine, ") + error.what());
  }
  if (processes->rank() != 0) return;
  const auto size = [](std::size_t bytes) { return format_bytes(static_cast<double>(bytes)); };
  const MemoryNeed& memory = graph.memory();
  std::cout << graph.effective_job().dump(2, ' ', false, Json::error_handler_t::replace) << std::endl;
  std::cerr << text("{} is valid. It needs {} of memory per rank on backend {}: {} for nodes, and {} for work.\n",
                    options.subject, size(memory.total()), context.backend()->name(), size(memory.nodes),
                    size(memory.workspace));
}

}  // namespace trefoil::cli
