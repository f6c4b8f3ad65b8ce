// Says what a file holds, and verifies it.
#include <nlohmann/json.hpp>

#include "fermion_file.hpp"
#include "gauge_reader.hpp"
#include "trefoil/core/task.hpp"

namespace trefoil::io {
namespace {

class FileInfo final : public Task {
 public:
  explicit FileInfo(const Config& config) {
    const std::string path = config.file("path");
    bool fermions = false;
    fail_together(config.context().communicator(), [&] {
      const InputFile input(path);
      if (!is_lime(input)) return;
      const LimeFile file(input);
      records_ = file.records();
      fermions = holds_fermions(file) && !config.has("format") && !config.has("lattice") && !config.has("field");
    });
    if (fermions) {
      fermions_.emplace(path, config.context());
    } else {
      gauge_.emplace(config);
    }
  }

  void check_inputs() override {
    if (gauge_) gauge_->check();
    if (fermions_) fermions_->verify();
  }

  void run(Json& report) override {
    for (const LimeRecord& record : records_) {
      report["records"].push_back({{"type", record.type}, {"offset", record.offset}, {"bytes", record.bytes}});
    }
    list_findings(report);  // The header is worth knowing also if the data are refused.
    check_inputs();
    list_findings(report);
  }

 private:
  void list_findings(Json& report) const {
    if (gauge_) gauge_->describe(report);
    if (fermions_) fermions_->describe(report);
  }

  std::vector<LimeRecord> records_;
  std::optional<GaugeReader> gauge_;
  std::optional<FermionReader> fermions_;
};

TREFOIL_NODE("file_info", FileInfo);

}  // namespace
}  // namespace trefoil::io
