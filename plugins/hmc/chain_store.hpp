// All that a chain keeps on the disk: its checkpoint and the one before, its history, and the files of its
// measurements. Whatever could make a run refuse them is found by `survey`, which changes nothing.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "checkpoint.hpp"
#include "history.hpp"
#include "numbered_files.hpp"
#include "trefoil/file/chain_files.hpp"

namespace trefoil::hmc {

/// Every call is collective.
class ChainStore {
 public:
  /// Where a run takes up its chain.
  struct Start {
    enum class From { job, checkpoint, previous_checkpoint };

    From from = From::job;
    std::string chain;
    Json last;                ///< The last entry of the history; null before the first trajectory.
    int next;                 ///< The number of the next trajectory.
    HistoryCut history = {};  ///< At `last`, on the first rank.
  };

  /// The files while a run writes them.
  class Recording {
   public:
    /// Sets the links and solvers if the run resumes, and puts the history so far into the report.
    Recording(const ChainStore& store, const Start& start, Json& report);

    /// `saves` asks for a checkpoint, if the chain has any.
    void add(const Json& entry, bool saves);

   private:
    void open_history(const Start& start, Json& report);

    const ChainStore& store_;
    std::string chain_;
    std::optional<KeptFile> old_history_;
    std::optional<HistoryFile> history_;
  };

  /// Reads a task's keys `checkpoint`, `history` and `failed_field`.
  ChainStore(const Config& config, std::shared_ptr<GaugeField> gauge, ChainKeys keys, const AdaptiveNodes& adaptive,
             std::vector<NumberedFiles> numbered);

  /// As Exclusive::reserve.
  std::shared_ptr<const void> reserve();
  bool reserved() const { return !reservation_.expired(); }

  /// For a run up to the trajectory `last`. Throws an InputError if it cannot start, or would destroy a file.
  Start survey(int last) const;

  /// Sets the links and the solvers from the checkpoint that `start` names.
  void restore(const Start& start) const;

  /// Returns the name of the file.
  std::string save_failed_field(int trajectory, const std::string& failure) const;

 private:
  std::string writable_file(std::string_view key) const;
  std::string new_chain() const;
  Start find_start() const;
  void require_room_for_previous() const;
  void require_own_history(Start& start) const;
  void require_no_checkpoint_needs_history(const Start& start) const;
  bool previous_is_of(const std::string& chain) const;
  Communicator& communicator() const;

  Config config_;
  std::shared_ptr<GaugeField> gauge_;
  std::shared_ptr<const Archives> archives_;
  ChainKeys keys_;
  std::vector<NumberedFiles> numbered_;
  std::string failed_stem_;
  std::optional<std::string> start_file_;
  std::optional<Checkpoint> checkpoint_;
  std::optional<Checkpoint> previous_;
  std::optional<std::string> history_path_;
  std::weak_ptr<const void> reservation_;
};

}  // namespace trefoil::hmc
