#include "report_file.hpp"

#include <filesystem>

#include "trefoil/file/atomic_file.hpp"
#include "trefoil/file/chain_files.hpp"

namespace trefoil::cli {

std::string report_text(const Json& report) {
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

ReportFile::ReportFile(std::string path, Graph& graph) : path_(std::move(path)), log_(graph.context().log()) {
  graph.claim_file(path_, "--report", true);
  require_writable(path_);
  if (is_stream(path_)) return;
  partial_path_ = path_ + ".partial";
  graph.claim_file(partial_path_, "the unfinished --report", true);
  require_no_chain_file(partial_path_);
  lock_.emplace(path_);
}

void ReportFile::keep(const Json& report) {
  constexpr int always_kept = 10;
  constexpr double share_of_time = 0.05;
  if (partial_path_.empty() || (keeps_ >= always_kept && keeping_seconds_ > share_of_time * age_.seconds())) return;
  const Stopwatch watch;
  try {
    write_file(partial_path_, report_text(report));
  } catch (const std::system_error& error) {
    log_.warn(error.what());
  }
  ++keeps_;
  keeping_seconds_ += watch.seconds();
}

void ReportFile::finish(const Json& report) {
  write_file(path_, report_text(report));
  log_.note("\nreport: " + path_);
  if (partial_path_.empty()) return;
  std::error_code absent;
  std::filesystem::remove(partial_path_, absent);
  remove_partial_files(partial_path_);
}

}  // namespace trefoil::cli
