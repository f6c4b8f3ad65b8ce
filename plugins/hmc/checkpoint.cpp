#include "checkpoint.hpp"

#include <algorithm>
#include <filesystem>

#include "trefoil/context.hpp"
#include "trefoil/format.hpp"

namespace trefoil::hmc {
namespace {

namespace fs = std::filesystem;

constexpr const char* checkpoint_kind = "HMC checkpoint";
constexpr int checkpoint_version = 1;

/// Fields that hold no values are left out.
void append_sets(std::vector<std::vector<Field>>& sets, const Json& state, const Snapshot& snapshot) {
  if (state.value("ready", false)) sets.insert(sets.end(), snapshot.sets.begin(), snapshot.sets.end());
}

}  // namespace

Checkpoint::Checkpoint(Context& context, std::string path, std::shared_ptr<GaugeField> gauge, std::uint64_t seed,
                       std::vector<std::string> terms, AdaptiveNodes adaptive)
    : context_(context),
      archives_(context.service<Archives>()),
      path_(std::move(path)),
      gauge_(std::move(gauge)),
      seed_(seed),
      terms_(std::move(terms)),
      adaptive_(std::move(adaptive)) {}

bool Checkpoint::exists() const {
  Communicator& communicator = context_.communicator();
  bool found = false;
  fail_together(communicator, [&] { found = communicator.rank() == 0 && fs::exists(path_); });
  return !communicator.gather(found ? "found" : "").front().empty();
}

void Checkpoint::save(const Json& last) const {
  Snapshot contents{{{"version", checkpoint_version},
                     {"lattice", gauge_->links().lattice().global()},
                     {"seed", seed_},
                     {"terms", terms_},
                     {"last", last},
                     {"solvers", Json::object()}}};
  for (const auto& [node_path, node] : adaptive_) {
    const Snapshot snapshot = node->snapshot();
    contents.state["solvers"][node_path] = snapshot.state;
    append_sets(contents.sets, snapshot.state, snapshot);
  }
  archives_->write(path_, checkpoint_kind, contents, gauge_->links());
}

Json Checkpoint::read_state() const {
  Json state = archives_->read_state(path_, checkpoint_kind);
  const auto refuse = [&](const std::string& cause) {
    throw InputError(
        text("{}: {}. To go on from its links, name it in a gauge_file and choose another `checkpoint`", path_, cause));
  };
  if (state.at("version") != checkpoint_version) {
    refuse(text("it has the version {}, and this release reads {}", state["version"].dump(), checkpoint_version));
  }
  if (const Coordinate extents = state.at("lattice"); extents != gauge_->links().lattice().global()) {
    refuse(text("its lattice is {}, not {}", to_string(extents), to_string(gauge_->links().lattice().global())));
  }
  if (state.at("seed") != seed_) refuse(text("its chain has the seed {}, not {}", state["seed"].dump(), seed_));
  const std::vector<std::string> terms = state.at("terms");
  if (terms != terms_) {
    std::vector<std::string> missing;
    std::ranges::set_difference(terms, terms_, std::back_inserter(missing));
    refuse("its chain has another action, with " + (missing.empty() ? "fewer terms" : join(missing, " and ")));
  }
  return state;
}

Json Checkpoint::restore() const {
  const Json state = read_state();
  if (!restore_with_solvers(state.at("solvers"))) {
    context_.log().warn(path_ + ": its solver state does not fit this job's solvers or grid, so they start anew");
    archives_->read(path_, {}, gauge_->modify());
    for (const auto& [node_path, node] : adaptive_) node->reset();
  }
  return state.at("last");
}

bool Checkpoint::restore_with_solvers(const Json& saved) const {
  if (saved.size() != adaptive_.size()) return false;
  std::vector<std::vector<Field>> sets;
  for (const auto& [node_path, node] : adaptive_) {
    if (!saved.contains(node_path)) return false;
    append_sets(sets, saved[node_path], node->snapshot());
  }
  const auto fits = [](const auto& step) {
    try {
      step();
      return true;
    } catch (const InputError&) {
      return false;
    }
  };
  if (!fits([&] { archives_->require_fit(path_, sets); })) return false;
  archives_->read(path_, sets, gauge_->modify());
  return std::ranges::all_of(
      adaptive_, [&](const auto& entry) { return fits([&] { entry.second->resume(saved[entry.first]); }); });
}

void Checkpoint::remove_partial_files() const {
  if (context_.communicator().rank() != 0) return;
  std::error_code ignored;
  const fs::path target = fs::weakly_canonical(fs::absolute(path_), ignored);
  for (const fs::directory_entry& entry : fs::directory_iterator(target.parent_path(), ignored)) {
    const fs::path& name = entry.path();  // AtomicFile's TARGET.1234abcd.part
    if (name.extension() == ".part" && name.stem().stem() == target.filename() &&
        name.stem().extension().string().size() == std::string_view(".1234abcd").size()) {
      fs::remove(name, ignored);
    }
  }
}

}  // namespace trefoil::hmc
