#include <cmath>
#include <nlohmann/json.hpp>

#include "ildg.hpp"
#include "nersc.hpp"
#include "openqcd.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/field/halo.hpp"
#include "trefoil/file/chain_files.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"

namespace trefoil::io {
namespace {

class SaveGauge final : public WritingTask, public LabelledOutput {
 public:
  explicit SaveGauge(const Config& config)
      : WritingTask(config),
        context_(config.context()),
        format_(config.get<std::string>("format")),
        encoding_(output_encoding(config)),
        gauge_(config.node<GaugeField>("gauge")),
        kernels_(context_.service<GaugeKernels>()) {
    if (format_ == "openqcd" && encoding_.bits != 64)
      config.fail("precision", "openQCD's files are in double; remove this key");
    if (format_ == "nersc" && gauge_->open())
      config.fail("format", "a NERSC file cannot state open boundaries; use openqcd or ildg");
  }

  std::size_t workspace() const override { return border_bytes(gauge_->links().space(), 1); }

  void set_label(const GaugeField& gauge, const ChainLabel& label) override {
    if (!follows(*gauge_, gauge)) return;
    provenance_ = {label.trajectory, label.chain, label.action};
    if (const auto* derived = dynamic_cast<const DerivedGaugeField*>(gauge_.get())) {
      provenance_.action += "; these links are derived by " + derived->definition().dump();
    }
    labelled_version_ = gauge.version();
  }

  void run(Json& report) override {
    const Field& links = gauge_->links();
    const double plaquette = kernels_->plaquette(links);
    if (!std::isfinite(plaquette))
      throw std::runtime_error("the links are not finite, so " + path_ + " is not written");

    if (labelled_version_ != gauge_->version()) provenance_ = inherited_provenance();
    Communicator& communicator = context_.communicator();
    std::optional<KeptFile> kept;
    fail_together(communicator, [&] {
      if (communicator.rank() == 0 && !in_chain() && holds_other_work()) kept.emplace(path_, context_.log());
    });
    OutputFile file(path_, communicator);
    std::optional<Checksum> checksum;
    if (format_ == "openqcd") {
      write_openqcd(file, links, plaquette);
    } else {
      checksum = (format_ == "ildg" ? write_ildg : write_nersc)(file, links, encoding_, plaquette, provenance_);
    }
    file.commit();
    report["path"] = path_;
    if (checksum) report["checksum"] = checksum->hex();
    report["plaquette"] = plaquette;
    context_.log().note(text("wrote {}: {}, {} bits{}", path_, format_, encoding_.bits,
                             checksum ? ", checksum " + checksum->hex() : ""));
  }

 private:
  /// A copy of a chain's configuration does not belong to that chain.
  Provenance inherited_provenance() const {
    const auto* file = dynamic_cast<const StatesProvenance*>(gauge_.get());
    Provenance stated = file != nullptr ? file->provenance() : Provenance{};
    stated.chain.clear();
    return stated;
  }

  bool holds_other_work() const {
    const std::string action = read_provenance(path_).value_or(Provenance{}).action;
    return may_be_configuration(path_) || (!action.empty() && action != provenance_.action);
  }

  /// A field that states no origin may be this task's own earlier output, so `run` keeps it.
  void require_replaceable(const std::string& path) const override { require_no_chain_file(path); }

  Context& context_;
  std::string format_;
  Encoding encoding_;
  std::shared_ptr<const GaugeField> gauge_;
  std::shared_ptr<const GaugeKernels> kernels_;
  Provenance provenance_;
  std::optional<std::uint64_t> labelled_version_;
};

TREFOIL_NODE("save_gauge", SaveGauge);

}  // namespace
}  // namespace trefoil::io
