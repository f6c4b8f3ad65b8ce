// A gauge field from a file.
#include "gauge_reader.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/definition.hpp"

namespace trefoil::io {
namespace {

class GaugeFile final : public GaugeField, public ReadFromFile, public StatesProvenance {
 public:
  explicit GaugeFile(const Config& config) : GaugeFile(config.context(), GaugeReader(config)) {}

  void load() override {
    reader_.load(modify());
    loaded_version_ = version();
    log_.note("read " + reader_.summary());
  }

  Provenance provenance() const override { return version() == loaded_version_ ? reader_.provenance() : Provenance{}; }

  std::string file_key() const override { return "path"; }
  void check_inputs() override { reader_.check(); }
  void describe(Json& report) const override {
    GaugeField::describe(report);
    reader_.describe(report);
  }

 private:
  GaugeFile(const Context& context, GaugeReader reader)
      : GaugeField(context.backend(), reader.lattice(), reader.open() ? TimeBoundary::open : TimeBoundary::periodic),
        reader_(std::move(reader)),
        log_(context.log()) {}

  GaugeReader reader_;
  Log& log_;
  std::uint64_t loaded_version_ = 0;
};

TREFOIL_NODE("gauge_file", GaugeFile);

}  // namespace
}  // namespace trefoil::io
