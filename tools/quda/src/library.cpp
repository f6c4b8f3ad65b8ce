#include "library.hpp"

#include <algorithm>

namespace trefoil_quda {
namespace {

Json blank_gauge_on(Coordinates extents, const Coordinates& grid) {
  for (int d = 0; d < 4; ++d) extents[d] *= grid[d];
  return {{"type", "gauge_start"}, {"lattice", extents}};
}

Json first_job(const Json& gauge, const Ranks& ranks, const Options& options) {
  const Json host{{"backend", options.backend}, {"grid", ranks.grid()},  {"sites", "even_odd"},
                  {"direction_first", true},    {"flavour_first", true}, {"momenta", "anti_hermitian"},
                  {"forces", "overwrite"}};
  return {{"version", 1}, {"host", host}, {"nodes", {{loaded_gauge, gauge}}}};
}

int pass_to_log(void* user, trefoil_message kind, const char* line) {
  const Log& log = *static_cast<const Log*>(user);
  if (kind == TREFOIL_WARNING) log.warn(line);
  if (kind == TREFOIL_NOTE) log.say(QUDA_VERBOSE, line);
  return 0;
}

}  // namespace

Resident::Resident(const Coordinates& local_extents, const Ranks& ranks, const Options& options)
    : local(local_extents),
      blank_gauge(blank_gauge_on(local, ranks.grid())),
      context(first_job(blank_gauge, ranks, options), ranks.communicator()) {}

Multigrid& Resident::multigrid(const void* handle, const char* name) {
  const auto found = std::ranges::find_if(multigrids, [&](const Multigrid& each) { return &each == handle; });
  require(found != multigrids.end(), name, "a result of newMultigridQuda that has not been destroyed");
  return *found;
}

void Library::serve(const char* function, const std::function<void(Library&)>& work) {
  static Library& library = *new Library;  // Never destroyed: at exit, MPI and the device may be gone already.
  try {
    const Clock::time_point start = Clock::now();
    work(library);
    Spent& spent = library.spent_[function];
    spent.calls += 1;
    spent.seconds += seconds_since(start);
  } catch (const std::exception& fault) {
    const int status = dynamic_cast<const BadInput*>(&fault) != nullptr ? TREFOIL_BAD_INPUT : TREFOIL_FAILED;
    library.log.fail(std::string("Trefoil's ") + function + ": " + fault.what(), status);
  }
}

void Library::start() {
  if (started_) return;
  options = Options::from_environment();
  started_ = Clock::now();
  spent_.clear();
  log.say(QUDA_SILENT, fmt::format("This is Trefoil {}, behind QUDA's interface.", trefoil_version()));
  log.say(QUDA_SUMMARIZE, options.describe());
}

void Library::end() {
  if (started_) log.say(QUDA_SUMMARIZE, summary());
  started_.reset();
  resident.reset();
  ranks.release();
}

Resident& Library::on_lattice(const QudaGaugeParam& param) {
  if (!started_) refuse("initQuda has not been called");
  const Coordinates local = std::to_array(param.X);
  require(std::ranges::all_of(local, [](int n) { return n >= 2 && n <= 16384 && n % 2 == 0; }), "X",
          "even, from 2 to 16384");
  if (!resident) {
    const Context& context = resident.emplace(local, ranks, options).context;
    log.say(QUDA_SUMMARIZE, fmt::format("The backend is {} (TREFOIL_QUDA_BACKEND), for the lattice {} on the grid {}.",
                                        context.report()["backend"].get<std::string>(),
                                        resident->blank_gauge["lattice"].dump(), Json(ranks.grid()).dump()));
    check(trefoil_set_monitor(context.handle(), pass_to_log, &log));
  }
  require(local == resident->local, "X", "the same from initQuda to endQuda");
  return *resident;
}

Resident& Library::with_links() {
  if (!resident || !resident->loaded) refuse("no links are loaded; call loadGaugeQuda first");
  resident->phases.apply_to(resident->context);
  return *resident;
}

std::string Library::summary() const {
  constexpr double least_shown = 5e-4;
  double total = 0;
  std::string rows;
  for (const auto& [function, spent] : spent_) {
    total += spent.seconds;
    if (spent.seconds < least_shown) continue;
    rows += fmt::format("\n  {:<26}{:>8} calls {:>12.3f} s", function, spent.calls, spent.seconds);
  }
  return fmt::format("Trefoil took {:.3f} s of the {:.3f} s since initQuda.{}", total, seconds_since(*started_), rows);
}

}  // namespace trefoil_quda
