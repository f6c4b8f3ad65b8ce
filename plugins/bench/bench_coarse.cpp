// The time of one application of a coarse operator with random matrices, and of its hop onto one parity.
#include "timing.hpp"
#include "trefoil/blas.hpp"
#include "trefoil/coarse.hpp"
#include "trefoil/config.hpp"
#include "trefoil/halo.hpp"
#include "trefoil/stencil_plan.hpp"
#include "trefoil/task.hpp"

namespace trefoil::bench {
namespace {

class BenchCoarse final : public Task {
 public:
  explicit BenchCoarse(const Config& config)
      : context_(config.context()),
        space_{context_.backend(), distribute(config.get<Coordinate>("lattice"), context_.partition()),
               2 * config.get<int>("vectors"), Precision::single},
        storage_(config.get<Precision>("precision")),
        sources_(config.get<int>("sources")),
        hops_(context_.service<CoarseKernels>()->hops(space_, space_.components / 2, storage_)),
        matrix_(context_.service<CoarseKernels>()->matrix(hops_)) {}

  std::size_t workspace() const override { return (3 * space_.components + 5 * sources_) * space_.bytes(); }

  void run(Json& report) override {
    using Part = CoarseMatrix::Part;
    const double bandwidth = report_bandwidth(context_, report);
    const std::vector<Sample> samples = fill();
    const auto in = noise(space_, sources_);
    const auto out = make_fields(space_, sources_);
    const auto even = restrict_to(Parity::even, in);
    const auto odd = restrict_to(Parity::odd, out);
    const double hop = median_seconds(context_, [&] { matrix_->apply(Part::off_diagonal, odd, even, Adjoint::no); });
    const double whole = median_seconds(context_, [&] { matrix_->apply(Part::whole, out, in, Adjoint::no); });

    double error = 0;
    for (int i = 0; i < sources_; ++i) {
      const double mine = deviation(samples, out[i], in[i]);
      if (!(mine <= 20 * epsilon(storage_))) {
        throw std::runtime_error(text("the timed result is wrong: it is off by {:.2e} for source {}", mine, i));
      }
      error = std::max(error, mine);
    }
    const double entries =
        9.0 * space_.components * space_.components * static_cast<double>(volume(space_.lattice->global()));
    const double ratio = entries * (storage_ == Precision::half ? 4 : 8) / whole / bandwidth;
    report["seconds_per_call"] = whole / sources_;
    report["hop_seconds"] = hop;
    report["stream_ratio"] = ratio;
    report["gflop_per_s"] = 8e-9 * entries * sources_ / whole;
    report["relative_error"] = error;
    context_.log().note(text("coarse operator of {} vectors in {} on {}: {:.1f} us a call and source",
                             space_.components / 2, name_of(storage_), to_string(space_.lattice->global()),
                             1e6 * whole / sources_));
    context_.log().note(
        text("hop onto one parity: {:.1f} us for {} source{}", 1e6 * hop, sources_, sources_ == 1 ? "" : "s"));
    context_.log().note(text("stream ratio {:.2f}; verified to {:.1e}", ratio, error));
  }

 private:
  /// The matrices of one site, as [face][column][row]. The last is the sum of all nine.
  struct Sample {
    std::int64_t site;
    std::vector<Complex> entries;
  };

  std::vector<Sample> fill() const {
    std::vector<Sample> samples;
    for (const std::int64_t third : {0, 1, 2, 3}) samples.push_back({third * (space_.local_sites() - 1) / 3, {}});
    const auto columns = make_fields(space_, space_.components);
    for (int face = 0; face <= face_count; ++face) {
      for (int j = 0; j < space_.components; ++j) {
        fill_gaussian(columns[j], RandomStream(face, "benchmark matrix", j));
        for (Sample& sample : samples) {
          sample.entries.resize(sample.entries.size() + space_.components);
          download(columns[j], std::span(sample.entries).last(space_.components), sample.site);
        }
      }
      face < face_count ? hops_->set_columns(face, 0, columns) : matrix_->set_diagonal(columns, 0);
    }
    return samples;
  }

  /// M psi(x) = sum psi(x) + sum_f Y_f (psi(x + f) - psi(x)), in double on the host.
  double deviation(const std::vector<Sample>& samples, const Field& out, const Field& in) const {
    const BorderedField bordered = with_border(in, 1);
    const Coordinate& extents = bordered.field.lattice().local();
    const int n = space_.components;
    const auto psi = [&](Coordinate x) {
      for (int d = 0; d < dimensions; ++d) x[d] = (x[d] + bordered.margin[d] + extents[d]) % extents[d];
      std::vector<Complex> values(n);
      download(bordered.field, values, lexicographic(x, extents));
      return values;
    };
    std::array<double, 2> squares{};
    for (const Sample& sample : samples) {
      const Coordinate x = coordinate_at(sample.site, space_.lattice->local());
      const std::vector<Complex> here = psi(x);
      std::vector<Complex> rest(n);
      download(out, rest, sample.site);
      for (const Complex z : rest) squares[1] += std::norm(z);
      for (int face = 0; face <= face_count; ++face) {
        Coordinate next = x;
        if (face < face_count) next[face / 2] += face % 2 == 0 ? +1 : -1;
        const std::vector<Complex> there = psi(next);
        for (int k = 0; k < n * n; ++k) {
          rest[k % n] -=
              sample.entries[face * n * n + k] * (face < face_count ? there[k / n] - here[k / n] : here[k / n]);
        }
      }
      for (const Complex z : rest) squares[0] += std::norm(z);
    }
    context_.communicator().sum(squares);
    return std::sqrt(squares[0] / squares[1]);
  }

  Context& context_;
  Space space_;
  Precision storage_;
  int sources_;
  std::shared_ptr<CoarseHops> hops_;
  std::unique_ptr<CoarseMatrix> matrix_;
};

TREFOIL_NODE("bench_coarse", BenchCoarse);

}  // namespace
}  // namespace trefoil::bench
