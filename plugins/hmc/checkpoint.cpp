#include "checkpoint.hpp"

#include <algorithm>
#include <filesystem>
#include <limits>

#include "distribution.hpp"
#include "first_rank.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/definition.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/file/atomic_file.hpp"
#include "trefoil/file/chain_files.hpp"

namespace trefoil::hmc {
namespace {

namespace fs = std::filesystem;

constexpr int checkpoint_version = 1;

/// Fields that hold no values are left out.
void append_sets(std::vector<std::vector<Field>>& sets, const Json& state, const Snapshot& snapshot) {
  if (state.value("ready", false)) sets.insert(sets.end(), snapshot.sets.begin(), snapshot.sets.end());
}

/// Whether the state has all that is read from it, and of the right types.
bool is_whole(const Json& state) {
  const auto is_count = [](const Json& value) {
    return value.is_number_unsigned() && value.get<std::uint64_t>() < std::numeric_limits<int>::max();
  };
  const auto is_solver = [](const Json& value) {
    return value.is_object() && value.value("ready", Json(false)).is_boolean();
  };
  const Json lattice = state.value("lattice", Json());
  const Json terms = state.value("terms", Json());
  const Json solvers = state.value("solvers", Json());
  const Json last = state.value("last", Json(false));
  return state.value("seed", Json()).is_number() && state.value("chain", Json("")).is_string() &&
         is_count(state.value("first_trajectory", Json(1U))) && lattice.is_array() && lattice.size() == dimensions &&
         std::all_of(lattice.begin(), lattice.end(), is_count) && terms.is_array() &&
         std::all_of(terms.begin(), terms.end(), [](const Json& term) { return term.is_string(); }) &&
         solvers.is_object() && std::all_of(solvers.begin(), solvers.end(), is_solver) &&
         (last.is_null() || (last.is_object() && is_count(last.value("trajectory", Json()))));
}

/// As version 0.1.0 has defined them.
std::vector<std::string> in_first_form(std::vector<std::string> terms) {
  const auto keeps = [](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
    return event != Json::parse_event_t::key || parsed != further_keys;
  };
  for (std::string& term : terms) term = Json::parse(term, keeps).dump();
  return terms;
}

}  // namespace

Checkpoint::Checkpoint(Context& context, std::string path, std::shared_ptr<GaugeField> gauge, ChainKeys keys,
                       AdaptiveNodes adaptive)
    : context_(context),
      archives_(context.service<Archives>()),
      path_(std::move(path)),
      gauge_(std::move(gauge)),
      keys_(std::move(keys)),
      adaptive_(std::move(adaptive)) {}

bool Checkpoint::exists() const {
  return on_first_rank(context_.communicator(), [&] { return fs::exists(path_); });
}

void Checkpoint::save(const std::string& chain, const Json& last) const {
  Snapshot contents{{{"version", checkpoint_version},
                     {"lattice", gauge_->links().lattice().global()},
                     {"seed", keys_.seed},
                     {"terms", keys_.terms},
                     {"last", last},
                     {"solvers", Json::object()},
                     {"first_trajectory", keys_.first_trajectory},
                     {"chain", chain}}};
  for (const auto& [node_path, node] : adaptive_) {
    const Snapshot snapshot = node->snapshot();
    contents.state["solvers"][node_path] = snapshot.state;
    append_sets(contents.sets, snapshot.state, snapshot);
  }
  const int trajectory = last.is_null() ? keys_.first_trajectory - 1 : last.at("trajectory").get<int>();
  archives_->write_labelled(path_, checkpoint_kind, contents, gauge_->links(),
                            {trajectory, chain, Distribution(keys_.terms).description()});
}

void Checkpoint::keep_as(const std::string& name) const {
  on_first_rank(context_.communicator(), [&] {
    if (!fs::exists(path_)) return;
    fs::remove(name);
    link_or_copy(path_, name);
  });
}

Json Checkpoint::read_state() const {
  Json state = archives_->read_state(path_, checkpoint_kind);
  const auto refuse = [&](const std::string& cause) {
    throw InputError(
        text("{}: {}. For a new chain from its links, name it in a gauge_file, and choose another `checkpoint`, a new "
             "`seed`, and a later `first_trajectory` or other names for the saved files",
             path_, cause));
  };
  if (const Json version = state.value("version", Json()); version != checkpoint_version) {
    refuse(text("it has the version {}, and this release reads {}", version.dump(), checkpoint_version));
  }
  if (!is_whole(state)) refuse("its state is damaged");
  if (const Coordinate extents = state.at("lattice"); extents != gauge_->links().lattice().global()) {
    refuse(text("its lattice is {}, not {}", to_string(extents), to_string(gauge_->links().lattice().global())));
  }
  if (state.at("seed") != keys_.seed)
    refuse(text("its chain has the seed {}, not {}", state["seed"].dump(), keys_.seed));
  if (const int first = state.value("first_trajectory", 1); first != keys_.first_trajectory) {
    refuse(text("its chain has the first_trajectory {}, not {}", first, keys_.first_trajectory));
  }
  std::vector<std::string> changes;
  try {
    const Distribution now(state.contains("chain") ? keys_.terms : in_first_form(keys_.terms));
    changes = now.changes_since(Distribution(state.at("terms")));
  } catch (const InputError&) {
    refuse("its state is damaged");
  }
  if (!changes.empty()) refuse("its chain has another action: " + join(changes, ", and "));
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
  if (context_.communicator().rank() == 0) trefoil::remove_partial_files(path_);
}

}  // namespace trefoil::hmc
