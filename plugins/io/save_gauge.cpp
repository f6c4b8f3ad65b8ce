#include <cmath>
#include <nlohmann/json.hpp>

#include "ildg.hpp"
#include "nersc.hpp"
#include "trefoil/context.hpp"
#include "trefoil/gauge_field.hpp"
#include "trefoil/halo.hpp"

namespace trefoil::io {
namespace {

class SaveGauge final : public WritingTask {
 public:
  explicit SaveGauge(const Config& config)
      : WritingTask(config),
        context_(config.context()),
        format_(config.get<std::string>("format")),
        encoding_(output_encoding(config)),
        gauge_(config.node<GaugeField>("gauge")),
        kernels_(context_.service<GaugeKernels>()) {}

  std::size_t workspace() const override { return border_bytes(gauge_->links().space(), 1); }

  void run(Json& report) override {
    const Field& links = gauge_->links();
    const double plaquette = kernels_->plaquette(links);
    if (!std::isfinite(plaquette))
      throw std::runtime_error("the links are not finite, so " + path_ + " is not written");

    OutputFile file(path_, context_.communicator());
    const Checksum checksum = (format_ == "ildg" ? write_ildg : write_nersc)(file, links, encoding_, plaquette, {});
    file.commit();

    report["path"] = path_;
    report["checksum"] = checksum.hex();
    report["plaquette"] = plaquette;
    context_.log().note(text("wrote {}: {}, {} bits, checksum {}", path_, format_, encoding_.bits, checksum.hex()));
  }

 private:
  Context& context_;
  std::string format_;
  Encoding encoding_;
  std::shared_ptr<const GaugeField> gauge_;
  std::shared_ptr<const GaugeKernels> kernels_;
};

TREFOIL_NODE("save_gauge", SaveGauge);

}  // namespace
}  // namespace trefoil::io
