// The time of one application of a coarse operator with random matrices, and of its hop onto one parity.
#include "least_bytes.hpp"
#include "timing.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/core/task.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/halo.hpp"
#include "trefoil/field/stencil_plan.hpp"
#include "trefoil/service/coarse.hpp"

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
    fill();
    const auto in = noise(space_, sources_);
    const auto out = make_fields(space_, sources_);
    const auto even = restrict_to(Parity::even, in);
    const auto odd = restrict_to(Parity::odd, out);
    const double hop = median_seconds(context_, [&] { matrix_->apply(Part::off_diagonal, odd, even, Adjoint::no); });
    const double whole = median_seconds(context_, [&] { matrix_->apply(Part::whole, out, in, Adjoint::no); });

    const double error = deviation(out, in);
    if (!(error <= 20 * epsilon(storage_))) {
      throw std::runtime_error(text("the timed result is wrong: it is off by {:.2e}", error));
    }
    const double entries =
        9.0 * space_.components * space_.components * static_cast<double>(volume(space_.lattice->global()));
    const double ratio = 2 * entries * bytes_per_real(storage_) / whole / bandwidth;
    // Four of a site's eight hops follow from its neighbours'.
    const double matrix_bytes = space_.components * field_bytes(space_.with(storage_));
    report["bound_seconds"] = (5 * matrix_bytes / sources_ + 2 * field_bytes(space_)) / bandwidth;
    report["hop_bound_seconds"] = (4 * matrix_bytes + sources_ * field_bytes(space_)) / bandwidth;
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
  using Samples = std::vector<std::vector<Complex>>;  ///< [site][component]

  static RandomStream stream_of(int matrix, int column) {
    return {static_cast<std::uint64_t>(matrix), "benchmark matrix", static_cast<std::uint64_t>(column)};
  }

  /// The matrices 0 to 3 are the forward hops, and 4 is the sum of all nine.
  void fill() const {
    const auto columns = make_fields(space_, space_.components);
    for (int matrix = 0; matrix <= dimensions; ++matrix) {
      for (int j = 0; j < space_.components; ++j) fill_gaussian(columns[j], stream_of(matrix, j));
      if (matrix < dimensions) hops_->set_columns(matrix, 0, columns);
    }
    hops_->complete();
    matrix_->set_diagonal(columns, 0);
  }

  /// The values of a field at x + step direction, for a few sites x.
  Samples sampled(const Field& field, int direction = 0, int step = 0) const {
    const BorderedField bordered = with_border(field, 1);
    const Coordinate& extents = bordered.field.lattice().local();
    Samples values;
    for (const std::int64_t third : {0, 1, 2, 3}) {
      Coordinate x = coordinate_at(third * (space_.local_sites() - 1) / 3, space_.lattice->local());
      x[direction] += step;
      for (int d = 0; d < dimensions; ++d) x[d] = (x[d] + bordered.margin[d] + extents[d]) % extents[d];
      download(bordered.field, values.emplace_back(space_.components), lexicographic(x, extents));
    }
    return values;
  }

  /// The columns of Y_f at the sampled sites, or for `face_count` those of the sum.
  std::vector<Samples> sampled_matrix(int face) const {
    const int n = space_.components;
    const bool backward = face % 2 == 1;
    const Field column(space_);
    std::vector<Samples> stored(n);
    for (int j = 0; j < n; ++j) {
      fill_gaussian(column, stream_of(face / 2, j));
      stored[j] = backward ? sampled(column, face / 2, -1) : sampled(column);
    }
    if (!backward) return stored;
    const auto gamma5 = [&](int component) { return component < n / 2 ? 1.0 : -1.0; };
    std::vector<Samples> columns = stored;
    for (std::size_t site = 0; site < stored.front().size(); ++site) {
      for (int j = 0; j < n; ++j) {
        for (int row = 0; row < n; ++row) columns[j][site][row] = gamma5(row) * gamma5(j) * conj(stored[row][site][j]);
      }
    }
    return columns;
  }

  /// y += factor matrix x, at each site.
  static void add_product(Samples& y, double factor, const std::vector<Samples>& columns, const Samples& x) {
    for (std::size_t site = 0; site < y.size(); ++site) {
      for (std::size_t j = 0; j < columns.size(); ++j) {
        for (std::size_t row = 0; row < columns.size(); ++row)
          y[site][row] += factor * columns[j][site][row] * x[site][j];
      }
    }
  }

  /// M psi(x) = sum psi(x) + sum_f Y_f (psi(x + f) - psi(x)), in double on the host. Returns the largest deviation.
  double deviation(const std::vector<Field>& out, const std::vector<Field>& in) const {
    std::vector<Samples> results(sources_);
    for (int i = 0; i < sources_; ++i) results[i] = sampled(out[i]);
    std::vector<Samples> rests = results;
    for (int face = 0; face <= face_count; ++face) {
      const std::vector<Samples> y = sampled_matrix(face);
      const bool hops = face < face_count;
      for (int i = 0; i < sources_; ++i) {
        add_product(rests[i], hops ? 1 : -1, y, sampled(in[i]));
        if (hops) add_product(rests[i], -1, y, sampled(in[i], face / 2, 1 - 2 * (face % 2)));
      }
    }
    double largest = 0;
    for (int i = 0; i < sources_; ++i) {
      std::array squares{square_of(rests[i]), square_of(results[i])};
      context_.communicator().sum(squares);
      const double mine = std::sqrt(squares[0] / squares[1]);
      largest = mine > largest || std::isnan(mine) ? mine : largest;
    }
    return largest;
  }

  static double square_of(const Samples& samples) {
    double sum = 0;
    for (const std::vector<Complex>& sample : samples) {
      for (const Complex z : sample) sum += std::norm(z);
    }
    return sum;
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
