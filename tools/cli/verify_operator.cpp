#include <algorithm>
#include <list>

#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/linear/stencil_operator.hpp"
#include "verify.hpp"

namespace trefoil::cli {
namespace {

constexpr std::array both_ways{Adjoint::no, Adjoint::yes};

Field combined(Complex a, const Field& x, Complex b, const Field& y) {
  Field sum(y.space());
  copy(sum, y);
  axpby(a, x, b, sum);
  return sum;
}

class OperatorChecks {
 public:
  explicit OperatorChecks(OperatorPtr op)
      : op_(std::move(op)), x_(noise(op_->space(), 1)), y_(noise(op_->space(), 2)) {}

  Findings run(const Gauges& gauges, bool covariant) {
    linearity();
    adjoint();
    batches();
    if (covariant && op_->space().components % 3 == 0) covariance(gauges);
    if (const auto* blocks = ability<EvenOddBlocks>(*op_)) even_odd(*blocks);
    if (const auto* stencil = ability<Stencil>(*op_)) hops(*stencil);
    precisions();
    return findings_;
  }

 private:
  void note(const std::string& claim, double found, double limit = rounding_limit) {
    cli::note(findings_, {claim, found, limit});
  }

  /// (y, A x) against (B y, x)
  double pairing(const Field& ax, const Field& by) const {
    const double difference = std::abs(dot(y_, ax).read().front() - dot(by, x_).read().front());
    return difference == 0 ? 0 : difference / norm(ax);
  }

  void linearity() {
    const Complex a(0.6, -1.1);
    const Complex b(-0.3, 0.8);
    for (const Adjoint way : both_ways) {
      note("linearity", deviation(applied(*op_, combined(a, x_, b, y_), way),
                                  combined(a, applied(*op_, x_, way), b, applied(*op_, y_, way))));
      const Field updated = combined(0, y_, 1, y_);
      const double square = apply_axpby_norm2(*op_, a, x_, b, updated, way).read_real().front();
      note("update", deviation(updated, combined(a, applied(*op_, x_, way), b, y_)));
      note("update", std::abs(std::sqrt(square) / norm(updated) - 1));
    }
  }

  void adjoint() {
    const Field image = applied(*op_, x_);
    note("adjoint", pairing(image, applied(*op_, y_, Adjoint::yes)));
    if (!op_->positive()) return;
    note("positivity", pairing(image, applied(*op_, y_)));
    note("positivity", -dot(x_, image).read_real().front() / (norm(x_) * norm(image)));
  }

  /// More fields than one launch takes.
  void batches() {
    constexpr int count = 17;
    std::vector in(count, x_);
    in[1] = in.back() = y_;
    const auto out = make_fields(op_->space(), count);
    op_->apply(out, in);
    for (const int i : {0, 1, count - 2, count - 1}) note("batches", deviation(out[i], applied(*op_, in[i])));
  }

  void covariance(const Gauges& gauges) {
    const Field wanted = gauge_rotated(applied(*op_, x_));
    const auto* stencil = ability<Stencil>(*op_);
    const Origin before = stencil != nullptr ? stencil->origin() : Origin{};
    std::list<RotatedLinks> rotated;
    for (const auto& gauge : gauges) rotated.emplace_back(*gauge);
    note("gauge covariance", deviation(applied(*op_, gauge_rotated(x_)), wanted));
    if (stencil != nullptr) note("stencil: the origin follows the links", before.same_hops(stencil->origin()) ? 1 : 0);
  }

  void even_odd(const EvenOddBlocks& blocks) {
    const Field local(op_->space());
    const Field work(op_->space());
    for (const Adjoint way : both_ways) {
      for (const Parity p : {Parity::even, Parity::odd}) {
        blocks.diagonal(local[p], x_[p], way);
        blocks.diagonal_inverse(work[p], local[p], way);
        note("even-odd: inverse", deviation(work[p], x_[p]), 100 * rounding_limit);
        blocks.off_diagonal(work[p], x_[opposite(p)], way);
      }
      note("even-odd: blocks", deviation(combined(1, local, 1, work), applied(*op_, x_, way)));
    }
    for (const SchurForm form :
         {SchurForm{Parity::odd, false}, {Parity::even, false}, {Parity::odd, true}, {Parity::even, true}}) {
      schur(blocks, form);
    }
  }

  /// M (-M_qq^-1 M_qp x, x) is the asymmetric S x on parity p.
  void schur(const EvenOddBlocks& blocks, SchurForm form) {
    const Parity p = form.parity;
    const Parity q = opposite(p);
    const Field psi = combined(0, x_, 1, x_);
    const Field work(op_->space());
    blocks.off_diagonal(work[q], x_[p], Adjoint::no);
    blocks.diagonal_inverse(psi[q], combined(0, work[q], -1, work[q]), Adjoint::no);
    const Field image = applied(*op_, psi);
    if (form.symmetric) blocks.diagonal_inverse(work[p], image[p], Adjoint::no);
    const OperatorPtr s = schur_complement(op_, form);
    const Field got = applied(*s, x_[p]);
    note("even-odd: Schur complements", deviation(got, form.symmetric ? work[p] : image[p]), 100 * rounding_limit);
    const Complex back = dot(applied(*s, y_[p], Adjoint::yes), x_[p]).read().front();
    note("even-odd: Schur complements", std::abs(dot(y_[p], got).read().front() - back) / norm(got),
         100 * rounding_limit);
  }

  /// A term that reads only the site x + shift turns a phase at that site into one at x.
  void hops(const Stencil& stencil) {
    const auto hop = [&](const Field& in, int d, int step) {
      Field out(op_->space());
      stencil.hop(out, in, d, step);
      return out;
    };
    const Field local = applied(*op_, x_);
    const Field local_of_modulated = applied(*op_, modulated(x_));
    const double size = norm(local);
    for (int d = 0; d < dimensions; ++d) {
      for (const int step : {+1, -1}) {
        Coordinate shift{};
        shift[d] = step;
        const Field term = hop(x_, d, step);
        const Field term_of_modulated = hop(modulated(x_), d, step);
        note("stencil: directions", deviation(term_of_modulated, modulated(term, shift)));
        note("stencil: gamma_5-hermiticity", pairing(term, gamma5(hop(gamma5(y_, stencil), d, -step), stencil)));
        axpby(-1.0, term, 1.0, local);
        axpby(-1.0, term_of_modulated, 1.0, local_of_modulated);
      }
    }
    note("stencil: apply less the hops is local", norm(combined(-1, modulated(local), 1, local_of_modulated)) / size);
  }

  static Field gamma5(const Field& in, const Stencil& stencil) {
    Field out(in.space());
    for (const Parity parity : {Parity::even, Parity::odd}) {
      std::vector<Complex> values = download(in[parity]);
      for (std::size_t n = 0; n < values.size(); ++n) {
        values[n] *=
            1 - 2 * stencil.chirality().of(static_cast<int>(n % in.space().components), static_cast<int>(parity));
      }
      upload(out[parity], values);
    }
    return out;
  }

  void precisions() {
    const std::vector<Field> wanted = results_of(*op_);
    for (const Precision precision : {Precision::single, Precision::half}) {
      const OperatorPtr low = in_precision(op_, precision);
      if (!low) continue;
      const std::vector<Field> got = results_of(*low);
      for (std::size_t i = 0; i < got.size(); ++i) {
        note(text("precision {}", name_of(precision)), deviation(got[i], wanted.at(i)), 30 * epsilon(precision));
      }
    }
  }

  OperatorPtr op_;
  Field x_, y_;
  Findings findings_;
};

}  // namespace

Findings verify_operator(const OperatorPtr& op, const Gauges& gauges, bool covariant) {
  return OperatorChecks(op).run(gauges, covariant);
}

std::vector<Field> results_of(const Operator& op) {
  const Field x = noise(op.space(), 1);
  std::vector<Field> results{applied(op, x), applied(op, x, Adjoint::yes)};
  if (const auto* blocks = ability<EvenOddBlocks>(op)) {
    blocks->diagonal_inverse(results.emplace_back(op.space().with(Sites::even)), x[Parity::even], Adjoint::no);
  }
  if (const auto* stencil = ability<Stencil>(op)) stencil->hop(results.emplace_back(op.space()), x, time_direction, -1);
  return results;
}

}  // namespace trefoil::cli
