// A task in which a fault strikes one rank, while the others go on.
#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>

#include "trefoil/core/config.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/gauge/gauge_field.hpp"

namespace trefoil::test {
namespace {

class Inject final : public Task {
 public:
  explicit Inject(const Config& config)
      : communicator_(config.context().communicator()),
        gauge_(config.node<GaugeField>("gauge")),
        fault_(config.get<std::string>("fault")),
        here_(communicator_.rank() == config.get<int>("rank")) {}

  void run(Json& report) override {
    communicator_.gather("");  // The first rank has then kept the earlier tasks.
    const Field& links = gauge_->modify();
    if (fault_ == "unwritten_field") report["is_nan"] = std::isnan(norm(Field(links.space())));
    if (fault_ == "nan_result") report["masses"] = {1.0, NAN};
    if (!here_) return;
    if (fault_ == "kill") static_cast<void>(std::raise(SIGKILL));
    if (fault_ == "exception") throw std::runtime_error("a planted failure");
    if (fault_ == "no_memory") Buffer(links.space().backend, std::size_t{1} << 50U).data();
    if (fault_ == "nan_link") {
      std::vector<Complex> site(GaugeField::components);
      download(links, site, 3);
      site[10] = NAN;
      upload(links, site, 3);
    }
  }

 private:
  Communicator& communicator_;
  std::shared_ptr<GaugeField> gauge_;
  std::string fault_;
  bool here_;
};

TREFOIL_NODE("inject", Inject);

}  // namespace
}  // namespace trefoil::test
