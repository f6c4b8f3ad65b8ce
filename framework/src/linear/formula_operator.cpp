#include "trefoil/linear/formula_operator.hpp"

#include <algorithm>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "trefoil/field/boundary.hpp"
#include "trefoil/field/stencil_plan.hpp"
#include "trefoil/gauge/gauge_field.hpp"

namespace trefoil {
namespace {

/// An Origin views its kind, and a multigrid keeps origins after their operators have gone. So the text is never freed.
std::string_view lasting_kind(const std::string& kind) {
  static std::mutex mutex;
  static std::set<std::string> kinds;
  const std::scoped_lock lock(mutex);
  return *kinds.insert(kind).first;
}

}  // namespace

struct FormulaOperator::Shared {
  /// A node's keys, in the form of an Origin: the numbers, and a text for all else.
  struct OriginKeys {
    OriginKeys(const Config& config, const std::vector<std::string>& local_keys) {
      nlohmann::json keys = config.json();
      keys.erase("gauge");
      for (const std::string& key : local_keys) {
        if (!keys.value(key, nlohmann::json()).is_number()) continue;
        local.push_back(keys[key]);
        keys.erase(key);
      }
      keys = keys.flatten();
      for (nlohmann::json& value : keys) {
        if (value.is_number()) hops.push_back(std::exchange(value, nullptr));
      }
      kind = lasting_kind(keys.dump(-1, ' ', false, Json::error_handler_t::replace));
    }

    std::string_view kind;
    std::vector<double> hops;
    std::vector<double> local;
  };

  struct Copy {
    std::unique_ptr<FormulaKernels> kernels;
    std::optional<std::uint64_t> version;
  };

  OriginKeys origin;
  Traits traits;
  std::shared_ptr<const GaugeField> gauge;
  std::array<Complex, 4> phases;
  std::array<Copy, 3> copies = {};  ///< By precision.
};

FormulaOperator::FormulaOperator(const Config& config, Traits traits)
    : FormulaOperator(std::make_shared<Shared>(Shared{{config, traits.local_keys},
                                                      std::move(traits),
                                                      config.node<GaugeField>("gauge"),
                                                      boundary_phases(config)}),
                      Precision::double_) {}

FormulaOperator::FormulaOperator(std::shared_ptr<Shared> shared, Precision precision)
    : shared_(std::move(shared)), space_(shared_->gauge->links().space().with(precision)) {
  space_.components = shared_->traits.components;
  auto& kernels = shared_->copies[static_cast<int>(precision)].kernels;
  if (!kernels) kernels = shared_->traits.make_kernels(space_);
}

bool FormulaOperator::positive() const { return shared_->traits.positive; }
Chirality FormulaOperator::chirality() const { return shared_->traits.chirality; }
double FormulaOperator::twist() const { return shared_->traits.twist; }

Origin FormulaOperator::origin() const {
  const Shared::OriginKeys& keys = shared_->origin;
  return {shared_->gauge.get(), shared_->gauge->version(), keys.kind, keys.hops, keys.local};
}

OperatorPtr FormulaOperator::copy_in(Precision precision) const {
  return OperatorPtr(new FormulaOperator(shared_, precision));
}

void FormulaOperator::run(const FormulaPass& pass) const {
  Shared::Copy& stored = shared_->copies[static_cast<int>(space_.precision)];
  if (stored.version != shared_->gauge->version()) {
    stored.kernels->prepare(shared_->gauge->links(), shared_->phases);
    stored.version = shared_->gauge->version();
  }
  stored.kernels->run(pass);
}

void FormulaOperator::apply(Fields out, Fields in, Adjoint adjoint) const {
  require_operands(out, space_, in, space_);
  for (const Parity parity : {Parity::even, Parity::odd}) {
    run({restrict_to(parity, out), restrict_to(parity, in), restrict_to(opposite(parity), in), adjoint});
  }
}

void FormulaOperator::diagonal(Fields out, Fields in, Adjoint adjoint) const {
  require_block_operands(out, in, space_, true);
  run({.out = out, .x = in, .adjoint = adjoint});
}

void FormulaOperator::diagonal_inverse(Fields out, Fields in, Adjoint adjoint) const {
  require_block_operands(out, in, space_, true);
  run({.out = out, .x = in, .adjoint = adjoint, .inverts = true});
}

void FormulaOperator::off_diagonal(Fields out, Fields in, Adjoint adjoint) const {
  require_block_operands(out, in, space_, false);
  run({.out = out, .in = in, .adjoint = adjoint});
}

void FormulaOperator::hop(Fields out, Fields in, int direction, int step) const {
  require_operands(out, space_, in, space_);
  for (const Parity parity : {Parity::even, Parity::odd}) {
    run({.out = restrict_to(parity, out),
         .in = restrict_to(opposite(parity), in),
         .only_face = face_of(direction, step)});
  }
}

}  // namespace trefoil
