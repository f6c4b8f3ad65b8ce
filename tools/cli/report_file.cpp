#include "report_file.hpp"

#include <filesystem>

#include "trefoil/atomic_file.hpp"

namespace trefoil::cli {
namespace {

std::string report_text(const Json& report) {
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

ReportFile::ReportFile(std::string path, Graph& graph) : path_(std::move(path)), log_(graph.context().log()) {
  graph.claim_file(path_, "--report", true);
  require_writable(path_);
  if (is_stream(path_)) return;
  partial_path_ = path_ + ".partial";
  graph.claim_file(partial_path_, "the unfinished --report", true);
}

void ReportFile::keep(const Json& report) {
  constexpr std::size_t large = std::size_t{256} << 10U;
  const auto now = std::chrono::steady_clock::now();
  if (partial_path_.empty() || now < next_keep_) return;
  const std::string contents = report_text(report);
  if (contents.size() > large) next_keep_ = now + std::chrono::seconds(10);  // Thousands of short tasks stay fast.
  try {
    write_file(partial_path_, contents);
  } catch (const std::system_error& error) {
    log_.warn(error.what());
  }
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
