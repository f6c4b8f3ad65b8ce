#include "chain_store.hpp"

#include <filesystem>
#include <fstream>
#include <list>
#include <sstream>

#include "distribution.hpp"
#include "first_rank.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/definition.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/file/atomic_file.hpp"
#include "trefoil/file/file_lock.hpp"

namespace trefoil::hmc {
namespace {

using From = ChainStore::Start::From;

/// Evenly spaced pieces of a file, which tell one gauge field from another.
std::string sample_of(const std::string& path) {
  constexpr std::uint64_t pieces = 16;
  std::error_code unreadable;
  const std::uint64_t size = std::filesystem::file_size(path, unreadable);
  std::ifstream file(path, std::ios::binary);
  std::string sample;
  std::array<char, 4096> piece{};
  for (std::uint64_t n = 0; n < pieces && !unreadable; ++n) {
    file.clear();
    file.seekg(static_cast<std::streamoff>(size / pieces * n)).read(piece.data(), piece.size());
    sample.append(piece.data(), file.gcount());
  }
  return sample;
}

/// Their paths, each ended by NUL. One that a killed run had written, but not yet renamed, does not count.
std::string checkpoints_beside(const std::string& file) {
  std::string paths;
  std::error_code unreadable;
  const std::filesystem::path folder = std::filesystem::canonical(file, unreadable).parent_path();
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    if (is_partial_file(entry.path())) continue;
    if (identify_file(entry.path()).kind == FileIdentity::Kind::checkpoint) paths += entry.path().string() + '\0';
  }
  return paths;
}

/// The checkpoint itself, the one before it, or one that was kept in its place.
bool is_version_of(const std::string& path, const std::string& checkpoint) {
  const std::string own = std::filesystem::weakly_canonical(std::filesystem::absolute(checkpoint));
  return path == own || path.starts_with(own + ".previous") || path.starts_with(own + ".old");
}

}  // namespace

ChainStore::ChainStore(const Config& config, std::shared_ptr<GaugeField> gauge, ChainKeys keys,
                       const AdaptiveNodes& adaptive, std::vector<NumberedFiles> numbered)
    : config_(config),
      gauge_(std::move(gauge)),
      archives_(config.context().service<Archives>()),
      keys_(std::move(keys)),
      numbered_(std::move(numbered)),
      failed_stem_(config.file("failed_field")) {
  if (const auto* start = dynamic_cast<const ReadFromFile*>(gauge_.get())) {
    start_file_ = config.of("gauge").file(start->file_key());
  }
  if (config.has("checkpoint")) {
    if (!config.has("history")) config.settle("history", config.get<std::string>("checkpoint") + ".jsonl");
    checkpoint_.emplace(config.context(), writable_file("checkpoint"), gauge_, keys_, adaptive);
    previous_.emplace(config.context(), checkpoint_->path() + ".previous", gauge_, keys_, adaptive);
  }
  if (config.has("history")) history_path_ = writable_file("history");
}

Communicator& ChainStore::communicator() const { return config_.context().communicator(); }

std::string ChainStore::writable_file(std::string_view key) const {
  std::string path = config_.output_file(key);
  try {
    on_first_rank(communicator(), [&] { const AtomicFile probe(path); });
  } catch (const std::runtime_error& error) {
    config_.fail(key, std::string(error.what()) + "; name a file in a folder that you may write to");
  }
  return path;
}

std::shared_ptr<const void> ChainStore::reserve() {
  if (auto held = reservation_.lock()) return held;
  auto locks = std::make_shared<std::list<FileLock>>();
  on_first_rank(communicator(), [&] {
    if (checkpoint_) locks->emplace_back(checkpoint_->path());
    if (history_path_) locks->emplace_back(*history_path_);
    for (const NumberedFiles& files : numbered_) locks->emplace_back(files.stem);
  });
  reservation_ = locks;
  return locks;
}

/// A hash of all that sets a chain on its way. It goes by the job and not by the links, so it is known before any task
/// has run, and is the same on every backend and grid.
std::string ChainStore::new_chain() const {
  return on_first_rank(communicator(), [&] {
    nlohmann::json start = config_.of("gauge").json();
    if (start_file_) start.erase(dynamic_cast<const ReadFromFile&>(*gauge_).file_key());
    const std::string origin = text("{} {} {} {} ", config_.path(), keys_.first_trajectory, keys_.seed,
                                    Distribution(keys_.terms).description());
    const RandomStream hash(0, origin + start.dump() + (start_file_ ? sample_of(*start_file_) : ""));
    return text("{:016x}", hash.purpose);
  });
}

ChainStore::Start ChainStore::survey(int last) const {
  Start start = find_start();
  if (previous_) require_room_for_previous();
  if (history_path_) require_own_history(start);
  const Stretch stretch{start.chain, start.next, last, checkpoint_ && start.from == From::job};
  on_first_rank(communicator(), [&] {
    for (const NumberedFiles& files : numbered_) files.require_free(stretch, config_.files());
  });
  return start;
}

ChainStore::Start ChainStore::find_start() const {
  Start start{From::job, new_chain(), nullptr, keys_.first_trajectory};
  if (!checkpoint_ || !checkpoint_->exists()) return start;

  Log& log = config_.context().log();
  const std::optional<std::string> damage = archives_->damage_of(checkpoint_->path());
  if (damage && (!previous_->exists() || archives_->damage_of(previous_->path()))) {
    config_.fail("checkpoint", text("{}. There is no whole {} to go on from", *damage, previous_->path()));
  }
  const Json state = (damage ? previous_ : checkpoint_)->read_state();
  if (damage) log.warn(text("{}. The chain goes on from {}", *damage, previous_->path()));
  const std::string chain = state.value("chain", start.chain);
  if (chain != start.chain) {
    log.warn(
        text("{}: its chain began with other links, or as another task of the job. The run continues that chain; "
             "for a new one, choose another `checkpoint`",
             checkpoint_->path()));
  }
  const Json& entry = state.at("last");
  return {damage ? From::previous_checkpoint : From::checkpoint, chain, entry,
          entry.is_null() ? start.next : entry.at("trajectory").get<int>() + 1};
}

void ChainStore::require_room_for_previous() const {
  on_first_rank(communicator(), [&] {
    const std::string& path = previous_->path();
    const FileIdentity identity = identify_file(path);
    std::string obstacle;
    if (identity.belongs_to_chain() && identity.kind != FileIdentity::Kind::checkpoint)
      obstacle = identity.description();
    if (std::filesystem::is_directory(path)) obstacle = "a folder";
    if (const auto user = config_.files().user_of(path)) obstacle = "what is used as " + *user;
    if (obstacle.empty()) return;
    config_.fail("checkpoint",
                 text("keeping the previous one as {} would destroy {}; choose another name", path, obstacle));
  });
}

bool ChainStore::previous_is_of(const std::string& chain) const {
  try {
    return previous_->read_state().value("chain", chain) == chain;
  } catch (const InputError&) {
    return false;
  }
}

/// A chain has a checkpoint before its history has a line, so a history without one is that of some other run.
void ChainStore::require_own_history(Start& start) const {
  const std::string& path = *history_path_;
  const bool drops_lines = on_first_rank(communicator(), [&] {
    if (history_is_empty(path)) return false;
    const FileIdentity identity = identify_file(path);
    const bool is_history = identity.kind == FileIdentity::Kind::history;
    if ((identity.belongs_to_chain() && !is_history) || identity.kind == FileIdentity::Kind::unknown_field)
      require_writable(path);
    if (checkpoint_ && start.from == From::job) {
      config_.fail("history", text("{} holds a chain whose checkpoint {} is missing; restore that{}, or move this away",
                                   path, checkpoint_->path(),
                                   std::filesystem::exists(previous_->path()) ? " or copy " + previous_->path() : ""));
    }
    if (start.last.is_null() && !identity.chain.empty() && identity.chain != start.chain) {
      config_.fail("history", text("writing {} would destroy {}; choose another name, or move that file away", path,
                                   identity.description()));
    }
    start.history = required_history_cut(path, start.last);
    return !checkpoint_ || start.history.dropped_lines > 0;
  });
  if (drops_lines) require_no_checkpoint_needs_history(start);
}

/// A history does not say whether its chain has a checkpoint, so those of its folder are asked.
void ChainStore::require_no_checkpoint_needs_history(const Start& start) const {
  std::istringstream paths(on_first_rank(communicator(), [&] { return checkpoints_beside(*history_path_); }));
  for (std::string path; std::getline(paths, path, '\0');) {
    if (checkpoint_ && is_version_of(path, checkpoint_->path())) continue;
    Json last;
    try {
      last = archives_->read_state(path, checkpoint_kind).value("last", Json());
    } catch (const InputError&) {
      continue;
    }
    if (!last.is_object() || last.value("trajectory", Json()) < start.next) continue;
    if (on_first_rank(communicator(), [&] { return history_cut_at(*history_path_, last).found; })) {
      config_.fail("history", text("writing {} would destroy the history of the checkpoint {}; choose another name, or "
                                   "name that `checkpoint` to go on",
                                   *history_path_, path));
    }
  }
}

void ChainStore::restore(const Start& start) const {
  const Checkpoint& source = start.from == From::checkpoint ? *checkpoint_ : *previous_;
  source.restore();
  config_.context().log().note(text("resuming from {} after trajectory {}", source.path(), start.next - 1));
}

std::string ChainStore::save_failed_field(int trajectory, const std::string& failure) const {
  std::optional<KeptFile> kept;
  const std::string path = on_first_rank(communicator(), [&] {
    std::string name = text("{}.{}.ildg", failed_stem_, trajectory);
    for (int n = 2;
         config_.files().user_of(name) || identify_file(name).belongs_to_chain() || may_be_configuration(name); ++n) {
      name = text("{}.{}-{}.ildg", failed_stem_, trajectory, n);
    }
    kept.emplace(name, config_.context().log());
    return name;
  });
  archives_->write_labelled(path, "failed trajectory", {{{"failure", failure}}}, gauge_->links(),
                            {trajectory, "", Distribution(keys_.terms).description()});
  return path;
}

ChainStore::Recording::Recording(const ChainStore& store, const Start& start, Json& report)
    : store_(store), chain_(start.chain) {
  report["history"] = Json::array();
  if (!store.history_path_) return;
  open_history(start, report);
  if (!store.checkpoint_) return;

  const Checkpoint& checkpoint = *store.checkpoint_;
  const Checkpoint& previous = *store.previous_;
  Log& log = store.config_.context().log();
  checkpoint.remove_partial_files();
  if (start.from == From::job || !store.previous_is_of(chain_)) {
    on_first_rank(store.communicator(), [&] {
      const KeptFile foreign(previous.path(), log);
      std::filesystem::remove(previous.path());
    });
  }
  if (start.from != From::job) {
    store.restore(start);
    report["resumed_after"] = start.next - 1;
  }
  if (start.from != From::checkpoint) {
    std::optional<KeptFile> damaged;
    on_first_rank(store.communicator(), [&] { damaged.emplace(checkpoint.path(), log); });
    checkpoint.save(chain_, start.last);
  }
}

void ChainStore::Recording::open_history(const Start& start, Json& report) {
  const std::string& path = *store_.history_path_;
  Log& log = store_.config_.context().log();
  HistoryCut cut;
  const bool empty = on_first_rank(store_.communicator(), [&] {
    remove_partial_files(path);
    if (history_is_empty(path)) return true;
    // The lock keeps other runs out, but not a user who restores the file while earlier tasks run.
    const bool as_surveyed = std::filesystem::file_size(path) == start.history.file_bytes;
    cut = as_surveyed ? start.history : required_history_cut(path, start.last);
    // A kill leaves only lines of this chain to drop, and no more than lie between its checkpoints.
    const std::int64_t checkpoints_back = start.from == From::previous_checkpoint ? 2 : 1;
    const bool ours = store_.checkpoint_ && (!start.last.is_null() || identify_file(path).chain == chain_);
    if (!ours || cut.dropped_lines > checkpoints_back * store_.config_.get<int>("checkpoint_every")) {
      const std::string kept = kept_history(path, cut);
      old_history_.emplace(path, log, history_is_repeated);
      write_file(path, kept);
    }
    return false;
  });
  history_.emplace(path, store_.communicator());
  history_->rewind_to(cut);
  if (empty && !start.last.is_null()) {
    log.warn(text("{} was missing or empty; it now starts at trajectory {}", path, start.next - 1));
    history_->append(start.last, true);
    cut.entries.push_back(start.last);
  }
  report["history"] = std::move(cut.entries);
}

void ChainStore::Recording::add(const Json& entry, bool saves) {
  if (history_) history_->append(entry, saves && store_.checkpoint_);
  if (!saves || !store_.checkpoint_) return;
  store_.checkpoint_->keep_as(store_.previous_->path());
  store_.checkpoint_->save(chain_, entry);
}

}  // namespace trefoil::hmc
