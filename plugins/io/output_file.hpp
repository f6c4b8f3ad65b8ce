// A file that all ranks write together, and that replaces the old one only when it is complete.
#pragma once

#include <optional>

#include "site_array.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/field.hpp"
#include "trefoil/file/atomic_file.hpp"
#include "trefoil/file/file_lock.hpp"
#include "trefoil/measure/measurement.hpp"

namespace trefoil::io {

/// Every call is collective. Text is the first rank's.
class OutputFile {
 public:
  OutputFile(const std::string& path, Communicator& communicator);

  void append(std::string_view bytes);
  /// `amend` sees the sites, and may change them, on their way into the file.
  Checksum append(const Field& field, Encoding encoding, Checksum::Kind kind, const VisitSites& amend = nullptr);
  /// The sites that `fill` gives.
  Checksum append(const Lattice& lattice, int components, Encoding encoding, Checksum::Kind kind,
                  const VisitSites& fill);
  /// Leaves room for an array, which the caller fills.
  SiteArray append_array(const Lattice& lattice, int components, Encoding encoding);
  void overwrite(std::uint64_t offset, std::string_view bytes);
  void commit();

 private:
  Communicator& communicator_;
  std::optional<AtomicFile> file_;  ///< On the first rank.
  std::string temporary_path_;
  std::uint64_t size_ = 0;
};

/// A task that writes the file of its key `path`; along a Markov chain, one file per trajectory.
class WritingTask : public Task, public PerTrajectory, public NumberedOutput, public Exclusive {
 public:
  void set_trajectory(int number) final;
  std::string join_chain() override;
  std::shared_ptr<const void> reserve() final;

  /// Outside a chain, these throw an InputError if the file belongs to one, or to another run.
  void load() override { WritingTask::check_inputs(); }
  void check_inputs() override;

 protected:
  /// Throws an InputError if an OutputFile could not be made there. Collective.
  explicit WritingTask(const Config& config);

  /// Throws an InputError if the task may not replace this file. Only the first rank calls it.
  virtual void require_replaceable(const std::string& path) const { require_writable(path); }

  bool in_chain() const { return in_chain_; }

  std::string path_;

 private:
  Config task_;
  std::string stated_path_;
  bool in_chain_ = false;
  std::weak_ptr<const void> reservation_;
};

/// Big-endian, in a task's `precision`.
Encoding output_encoding(const Config& config);

}  // namespace trefoil::io
