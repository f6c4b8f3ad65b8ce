// The inverses of the cpu backend, in the notation of inverses.hpp. Threads share out the walkers, and each walker
// flushes when it has accepted `delay` moves.
#include <algorithm>

#include "inverses.hpp"
#include "openblas.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/plugin.hpp"

namespace trefoil::slater {
namespace {

using openblas::gemm;
using openblas::gemv;

template <class T>
double size_of(const T& number) {
  return std::abs(std::real(number)) + std::abs(std::imag(number));
}

template <class T>
class OpenblasInverses final : public Inverses {
 public:
  explicit OpenblasInverses(const Batch& batch)
      : batch_(batch),
        n_(batch.options.electrons),
        k_(*batch.options.delay),
        square_(n_ * n_),
        panel_(n_ * k_),
        threads_(std::min(batch.backend->host_threads(), batch.options.walkers)),
        numbers_(batch.backend, batch.options.walkers * walker_size()),
        moved_(batch.backend, batch.options.walkers * k_),
        panels_(batch.backend, threads_ * 2 * panel_),
        work_(batch.backend, threads_ * work_size()),
        pivots_(batch.backend, threads_ * n_),
        pending_(batch.options.walkers) {}

  std::string description() const override { return text("OpenBLAS for {}", openblas_get_corename()); }

  std::vector<int> invert(const double* matrices, const std::vector<int>& walkers) override {
    std::vector<char> inverted(walkers.size());
    share_out(walkers.size(), square_, [&](int i, int thread) {
      inverted[i] = invert_one(walkers[i], wide(matrices) + walkers[i] * square_, thread);
    });
    std::vector<int> singular;
    for (std::size_t i = 0; i < walkers.size(); ++i) {
      if (inverted[i] == 0) singular.push_back(walkers[i]);
    }
    return singular;
  }

  void select(int electron) override {
    each_walker(panel_, [&](int walker, int /*thread*/) {
      const View w = view(walker);
      std::copy_n(w.x.data + electron * n_, n_, w.column);
      if (w.count == 0) return;
      gemv(1, w.u, CblasNoTrans, w.column, 0, w.overlaps);
      for (int t = 0; t < w.count; ++t) w.overlaps[t] -= w.moved[t] == electron ? 1 : 0;
      gemv(1, w.t, CblasNoTrans, w.overlaps, 0, w.weights);
      gemv(-1, w.y, CblasTrans, w.weights, 1, w.column);
    });
  }

  void contract(const Contraction& contraction, Complex* ratios) override {
    each_walker(n_, [&](int walker, int /*thread*/) {
      const Wide r = ratios != nullptr ? ratio(walker) : 1;
      if (ratios != nullptr) ratios[walker] = r;
      for (int i = walker * contraction.count; i < (walker + 1) * contraction.count; ++i) {
        const Wide product = dot(wide(contraction.rows) + i * n_, view(walker).column);
        contraction.results[i] = r == 0.0 ? 0.0 : product / r;
      }
    });
  }

  void accept(int electron, const std::uint8_t* accepted) override {
    each_walker(panel_, [&](int walker, int thread) {
      if (accepted[walker] == 0) return;
      const Wide r = ratio(walker);
      if (!is_usable(size_of(r))) {
        batch_.refused.data()[walker] = 1 + electron;
        return;
      }
      batch_.determinants.data()[walker].multiply(std::real(r), std::imag(r));
      std::copy_n(proposed(walker), n_, matrix(walker) + electron * n_);
      append(walker, electron, r);
      if (pending_[walker] == k_) flush_one(walker, thread);
    });
  }

  void flush() override {
    each_walker(square_, [&](int walker, int thread) { flush_one(walker, thread); });
  }

  std::vector<double> drifts() override {
    std::vector<double> result(pending_.size());
    each_walker(square_, [&](int walker, int thread) { result[walker] = drift(walker, thread); });
    return result;
  }

  std::vector<Complex> columns(int walker) override {
    const T* x = view(walker).x.data;
    return {x, x + square_};
  }

 private:
  using Wide = openblas::Wide<T>;
  using Matrix = openblas::Matrix<T>;

  /// One walker. The rows of `x` are the columns of its inverse.
  struct View {
    int count;  ///< Of the pending moves.
    int* moved;
    Matrix x, u, y, t;
    T* column;
    T* overlaps;
    T* weights;
  };

  /// A whole number of cache lines, so that rounding cannot depend on a walker's place in the batch.
  std::size_t walker_size() const { return (square_ + 2 * panel_ + (k_ + 2) * k_ + n_ + 15) / 16 * 16; }

  static constexpr int lapack_block = 64;
  std::size_t work_size() const { return (square_ + lapack_block * n_ + 15) / 16 * 16; }

  View view(int walker) const {
    T* next = numbers_.data() + walker * walker_size();
    const auto take = [&](std::size_t size) { return std::exchange(next, next + size); };
    const int count = pending_[walker];
    return {count,
            moved_.data() + walker * k_,
            {take(square_), n_, n_, n_},
            {take(panel_), count, n_, n_},
            {take(panel_), count, n_, n_},
            {take(k_ * k_), count, count, k_},
            take(n_),
            take(k_),
            take(k_)};
  }

  static const Wide* wide(const double* numbers) { return reinterpret_cast<const Wide*>(numbers); }
  const Wide* proposed(int walker) const { return wide(batch_.proposed.data()) + walker * n_; }
  Wide* matrix(int walker) const { return reinterpret_cast<Wide*>(batch_.matrices.data()) + walker * square_; }

  /// Calls work(item, thread). `cost` is roughly the numbers that an item touches.
  template <class Work>
  void share_out(std::size_t items, std::size_t cost, const Work& work) const {
    constexpr std::size_t least_shared = 8192;  // Less work than this does not pay for waking a thread.
    // An array takes its memory when first used, which must not happen on two threads.
    std::ignore = std::tuple(numbers_.data(), moved_.data(), panels_.data(), work_.data(), pivots_.data(),
                             batch_.determinants.data());
    if (!has_room_) openblas::require_address_space(threads_);
    has_room_ = true;
    const openblas::OneThread one_thread;
    const int threads = items * cost >= least_shared ? threads_ : 1;
#pragma omp parallel for schedule(static) num_threads(threads) if (threads > 1)
    for (int thread = 0; thread < threads; ++thread) {
      for (std::size_t item = items * thread / threads; item < items * (thread + 1) / threads; ++item) {
        work(static_cast<int>(item), thread);
      }
    }
  }

  template <class Work>
  void each_walker(std::size_t cost, const Work& work) const {
    share_out(pending_.size(), cost, work);
  }

  /// The sum of term(j) over a row, in four chains that do not wait for each other.
  template <class Term>
  auto row_sum(const Term& term) const {
    std::array<decltype(term(0)), 4> sums{};
    int j = 0;
    for (; j + 4 <= n_; j += 4)
      sums = {sums[0] + term(j), sums[1] + term(j + 1), sums[2] + term(j + 2), sums[3] + term(j + 3)};
    for (; j < n_; ++j) sums[0] += term(j);
    return sums[0] + sums[1] + sums[2] + sums[3];
  }

  template <class Number>
  Wide dot(const Wide* row, const Number* column) const {
    return row_sum([&](int j) { return row[j] * Wide(column[j]); });
  }

  Wide ratio(int walker) const {
    const Wide* u = proposed(walker);
    const T* column = view(walker).column;
    const Wide r = dot(u, column);
    const double terms = row_sum([&](int j) { return size_of(u[j]) * size_of(column[j]); });
    return is_lost(size_of(r), terms, batch_.options.precision) ? 0 : r;
  }

  void append(int walker, int electron, Wide r) {
    const View w = view(walker);
    T* const u = w.u.data + w.count * n_;
    T* const y = w.y.data + w.count * n_;
    T* const t = w.t.data + w.count * k_;
    const T scale(1.0 / r);
    std::transform(proposed(walker), proposed(walker) + n_, u, [](Wide value) { return T(value); });
    std::transform(w.column, w.column + n_, y, [&](T value) { return scale * value; });
    std::fill_n(t, k_, T{});
    t[w.count] = 1;
    if (w.count > 0) {
      gemv(1, w.y, CblasNoTrans, u, 0, w.overlaps);
      gemv(-1, w.t, CblasTrans, w.overlaps, 1, t);
    }
    w.moved[pending_[walker]++] = electron;
  }

  void flush_one(int walker, int thread) {
    const View w = view(walker);
    const Matrix overlaps{panels_.data() + thread * 2 * panel_, n_, w.count, w.count};
    const Matrix weights{overlaps.data + panel_, n_, w.count, w.count};
    if (w.count == 1) {
      gemv(1, w.x, CblasNoTrans, w.u.data, 0, overlaps.data);
      overlaps.data[w.moved[0]] -= 1;
      openblas::ger(-1, overlaps.data, w.y.data, w.x);
    } else if (w.count > 1) {
      gemm(1, w.x, w.u, CblasTrans, 0, overlaps);
      for (int t = 0; t < w.count; ++t) overlaps.data[w.moved[t] * w.count + t] -= 1;
      gemm(1, overlaps, w.t, CblasTrans, 0, weights);
      gemm(-1, weights, w.y, CblasNoTrans, 1, w.x);
    }
    pending_[walker] = 0;
  }

  bool invert_one(int walker, const Wide* a, int thread) const {
    Wide* const fresh = work_.data() + thread * work_size();
    std::copy_n(a, square_, fresh);
    Determinant determinant;
    const auto multiply = [&](Wide factor) { determinant.multiply(std::real(factor), std::imag(factor)); };
    if (!openblas::invert(fresh, n_, pivots_.data() + thread * n_, fresh + square_, lapack_block * n_, multiply)) {
      return false;
    }
    for (int e = 0; e < n_; ++e) {
      for (int j = 0; j < e; ++j) std::swap(fresh[e * n_ + j], fresh[j * n_ + e]);
    }
    for (int e = 0; e < n_; ++e) {
      if (is_singular(row_sum([&](int j) { return size_of(a[e * n_ + j]) * size_of(fresh[e * n_ + j]); }), n_)) {
        return false;
      }
    }
    std::transform(fresh, fresh + square_, view(walker).x.data, [](Wide value) { return T(value); });
    batch_.determinants.data()[walker] = determinant;
    return true;
  }

  double drift(int walker, int thread) const {
    const Wide* a = matrix(walker);
    const T* x = view(walker).x.data;
    Wide* const sizes = work_.data() + thread * work_size();
    Wide* const image = sizes + n_;
    std::fill_n(image, n_, Wide{});
    for (int e = 0; e < n_; ++e) {
      const double size = row_sum([&](int j) { return size_of(a[e * n_ + j]); });
      const double weight = size * probe(e);
      sizes[e] = size;
#pragma omp simd
      for (int j = 0; j < n_; ++j) image[j] += weight * Wide(x[e * n_ + j]);
    }
    double sum = 0;
    for (int e = 0; e < n_; ++e) sum += std::norm(dot(a + e * n_, image) / std::real(sizes[e]) - probe(e));
    return std::sqrt(sum / n_);
  }

  Batch batch_;
  std::int64_t n_;
  std::int64_t k_;
  std::size_t square_;
  std::size_t panel_;
  int threads_;
  mutable bool has_room_ = false;
  Array<T> numbers_;  ///< By walker.
  Array<int> moved_;
  Array<T> panels_;  ///< By thread.
  Array<Wide> work_;
  Array<blasint> pivots_;
  std::vector<int> pending_;
};

class OpenblasKernels final : public InverseKernels {
 public:
  explicit OpenblasKernels(Context& context) {
    if (openblas::underuses_processor()) {
      context.log().warn(
          "Slater updates use OpenBLAS's slow Prescott kernels; start the program with OPENBLAS_CORETYPE=Haswell, or "
          "SkylakeX if the processor has AVX-512");
    }
  }

  std::unique_ptr<Inverses> make(const Batch& batch) const override {
    return make_inverses<OpenblasInverses, std::complex>(batch);
  }
};

TREFOIL_SERVICE(InverseKernels::service, OpenblasKernels);

}  // namespace
}  // namespace trefoil::slater
