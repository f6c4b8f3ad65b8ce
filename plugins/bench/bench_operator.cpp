// The time of one application of the asymmetric Schur complement on odd sites, or of one hop to them.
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
      : context_(config.context()),
        full_(config.node<Operator>("operator")),
        copy_(in_precision(full_, config.get<Precision>("precision"))),
        sources_(config.get<int>("sources")),
        hop_(config.find<bool>("hop") == true),
        link_reals_(config.find<int>("link_reals")) {
    if (!copy_) config.fail("precision", "the operator has no copy in this precision");
    schur_ = schur_complement(copy_, {});
    if (!schur_) config.fail("operator", "this operator has no even-odd blocks");
    if (hop_ && !link_reals_) config.fail("hop", "the bound of a hop needs `link_reals`; add that key");
  }

  std::size_t workspace() const override {
    return sources_ * (2 * schur_->space().bytes() + schur_->workspace()) + 2 * full_->space().bytes();
  }

  void run(Json& report) override {
    const Space space = schur_->space();
    const double bandwidth = report_bandwidth(context_, report);
    const auto in = noise(hop_ ? space.with(Sites::even) : space, sources_);
    const auto out = make_fields(space, sources_);
    const auto call = [&] {
      hop_ ? ability<EvenOddBlocks>(*copy_)->off_diagonal(out, in, Adjoint::no) : schur_->apply(out, in);
    };
    const double seconds = median_seconds(context_, call) / sources_;

    double error = 0;
    for (int i = 0; i < sources_; ++i) {
      const double mine = hop_ ? hop_deviation(out[i], in[i]) : deviation(out[i], in[i]);
      if (!(mine <= 20 * epsilon(space.precision))) {
        throw std::runtime_error(text("the timed result is wrong: it is off by {:.2e} for source {}", mine, i));
      }
      error = std::max(error, mine);
    }

    // Whole links, whole clover blocks and each spinor once make 528 reals a site for twisted clover.
    const double sites = static_cast<double>(volume(space.lattice->global())) / 2;
    const double least =
        hop_ ? hop_bytes(space, sources_, link_reals_.value()) : schur_bytes(space, sources_, link_reals_);
    const double ratio = (link_reals_ ? least : 528 * bytes_per_real(space.precision) * sites) / seconds / bandwidth;
    report["seconds_per_call"] = seconds;
    report["bound_seconds"] = least / bandwidth;
    report["stream_ratio"] = ratio;
    report["relative_error"] = error;
    context_.log().note(text("{} in {} on {}: {:.1f} us a call and source, {:.3g} ns a site",
                             hop_ ? "Hop" : "Schur complement", name_of(space.precision),
                             to_string(space.lattice->global()), 1e6 * seconds, 1e9 * seconds / sites));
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

  /// M (in, 0) is M_oe in on the odd sites.
  double hop_deviation(const Field& out, const Field& in) const {
    const Field psi(full_->space());
    set_zero(psi);
    copy(psi[Parity::even], in);
    const Field wanted = applied(*full_, psi)[Parity::odd];
    const double size = norm(wanted);
    axpby(-1.0, out, 1.0, wanted);
    return norm(wanted) / size;
  }

  Context& context_;
  OperatorPtr full_;
  OperatorPtr copy_;  ///< In the precision that is timed.
  OperatorPtr schur_;
  int sources_;
  bool hop_;
  std::optional<int> link_reals_;
};

TREFOIL_NODE("bench_operator", BenchOperator);

}  // namespace
}  // namespace trefoil::bench
