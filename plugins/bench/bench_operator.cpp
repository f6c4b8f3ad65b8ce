// The time of one application of the asymmetric Schur complement on odd sites.
#include "least_bytes.hpp"
#include "timing.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/linear/operator.hpp"

namespace trefoil::bench {
namespace {

class BenchOperator final : public Task {
 public:
  explicit BenchOperator(const Config& config)
      : context_(config.context()), full_(config.node<Operator>("operator")), sources_(config.get<int>("sources")) {
    const OperatorPtr copy = in_precision(full_, config.get<Precision>("precision"));
    if (!copy) config.fail("precision", "the operator has no copy in this precision");
    schur_ = schur_complement(copy, {});
    if (!schur_) config.fail("operator", "this operator has no even-odd blocks");
  }

  std::size_t workspace() const override {
    return sources_ * (2 * schur_->space().bytes() + schur_->workspace()) + 2 * full_->space().bytes();
  }

  void run(Json& report) override {
    const Space space = schur_->space();
    const double bandwidth = report_bandwidth(context_, report);
    const auto in = noise(space, sources_);
    const auto out = make_fields(space, sources_);
    const double seconds = median_seconds(context_, [&] { schur_->apply(out, in); }) / sources_;

    double error = 0;
    for (int i = 0; i < sources_; ++i) {
      const double mine = deviation(out[i], in[i]);
      if (!(mine <= 20 * epsilon(space.precision))) {
        throw std::runtime_error(text("the timed result is wrong: it is off by {:.2e} for source {}", mine, i));
      }
      error = std::max(error, mine);
    }

    // Whole links, whole clover blocks and each spinor once make 528 reals a site.
    const double sites = static_cast<double>(volume(space.lattice->global())) / 2;
    const double ratio = 528 * bytes_per_real(space.precision) * sites / seconds / bandwidth;
    report["seconds_per_call"] = seconds;
    report["bound_seconds"] = schur_bytes(space, sources_) / bandwidth;
    report["stream_ratio"] = ratio;
    report["relative_error"] = error;
    context_.log().note(text("Schur complement in {} on {}: {:.1f} us a call and source, {:.3g} ns a site",
                             name_of(space.precision), to_string(space.lattice->global()), 1e6 * seconds,
                             1e9 * seconds / sites));
    context_.log().note(text("stream ratio {:.2f}; verified to {:.1e}", ratio, error));
  }

 private:
  /// M (-M_ee^-1 M_eo in, in) = (0, S in), evaluated in the full operator's precision.
  double deviation(const Field& out, const Field& in) const {
    const EvenOddBlocks& blocks = *ability<EvenOddBlocks>(*full_);
    const Field psi(full_->space());
    const Field result(full_->space());
    axpby(-1.0, in, 0.0, psi[Parity::odd]);
    blocks.off_diagonal(result[Parity::even], psi[Parity::odd], Adjoint::no);
    blocks.diagonal_inverse(psi[Parity::even], result[Parity::even], Adjoint::no);
    copy(psi[Parity::odd], in);
    full_->apply(result, psi);
    const double size = norm(result);
    axpby(-1.0, out, 1.0, result[Parity::odd]);
    return norm(result) / size;
  }

  Context& context_;
  OperatorPtr full_;
  OperatorPtr schur_;
  int sources_;
};

TREFOIL_NODE("bench_operator", BenchOperator);

}  // namespace
}  // namespace trefoil::bench
