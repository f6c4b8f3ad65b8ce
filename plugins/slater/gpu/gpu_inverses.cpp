// The inverses of the cuda and hip backends: their memory, and the order of their kernels.
#include "inversion_kernels.hpp"
#include "product_kernel.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/plugin.hpp"
#include "update_kernels.hpp"

namespace trefoil::slater::gpu {
namespace {

/// A matrix for each walker.
template <class T>
class Matrices {
 public:
  Matrices(const Batch& batch, int rows, int columns)
      : shape_{nullptr, rows, columns}, array_(batch.backend, batch.options.walkers * shape_.size()) {}

  Stack<T> stack() const { return {array_.data(), shape_.rows, shape_.columns}; }
  Operand operand() const { return {array_.data(), shape_.columns, shape_.size()}; }
  Operand transposed() const { return {array_.data(), shape_.columns, shape_.size(), true}; }
  std::vector<T> read(int walker) const { return array_.read(walker * shape_.size(), shape_.size()); }

 private:
  Stack<T> shape_;
  Array<T> array_;
};

template <class T>
class GpuInverses final : public Inverses {
 public:
  GpuInverses(const Batch& batch, std::shared_ptr<VendorProducts> vendor) : batch_(batch), vendor_(std::move(vendor)) {}

  std::string description() const override { return vendor_ ? vendor_->name() : "portable kernels"; }

  std::vector<int> invert(const double* matrices, const std::vector<int>& walkers) override {
    const int count = static_cast<int>(walkers.size());
    listed_.write(walkers);
    const Inversion<W> v{n_,
                         listed_.data(),
                         {reinterpret_cast<const W*>(matrices), n_, n_},
                         work_.stack(),
                         panel_.stack(),
                         pivot_rows_.stack(),
                         origins_.stack(),
                         fresh_determinants_.data()};
    launch<start_inversion<W>>(count, block_, v);
    for (int first = 0; first < n_; first += panel_width) {
      const int width = std::min(panel_width, n_ - first);
      launch<eliminate_panel<W>>(count, block_, v, first, width);
      multiply<W>({count, n_, n_, width, 1, panel_.transposed(), pivot_rows_.operand(), 1, work_.operand()});
    }
    launch<finish_inversion<T>>(count, block_, v, x_.stack(), batch_.determinants.data(), singular_.data());

    const std::vector<int> failed = singular_.read(0, count);
    std::vector<int> singular;
    for (int i = 0; i < count; ++i) {
      if (failed[i] != 0) singular.push_back(walkers[i]);
    }
    return singular;
  }

  void select(int electron) override { launch<select_column<T>>(walkers_, block_, state(), electron); }

  void contract(const Contraction& contraction, Complex* ratios) override {
    launch<contract_column<T>>(
        walkers_, block_, state(), Stack<const W>{reinterpret_cast<const W*>(contraction.rows), contraction.count, n_},
        reinterpret_cast<Cx<double>*>(contraction.results), reinterpret_cast<Cx<double>*>(ratios));
  }

  void accept(int electron, const std::uint8_t* accepted) override {
    launch<append_move<T>>(walkers_, block_, state(), electron, accepted);
    if (++pending_ == k_) flush();
  }

  void flush() override {
    if (pending_ == 1) {
      launch<update_rank_one<T>>(walkers_ * n_, block_for((n_ + 7) / 8), state());
    } else if (pending_ > 1) {
      multiply<T>({walkers_, n_, pending_, n_, 1, x_.operand(), u_.transposed(), 0, overlaps_.operand()});
      launch<subtract_moved<T>>(walkers_, block_for(pending_), state());
      multiply<T>({walkers_, n_, pending_, pending_, 1, overlaps_.operand(), t_.transposed(), 0, weights_.operand()});
      multiply<T>({walkers_, n_, n_, pending_, -1, weights_.operand(), y_.operand(), 1, x_.operand()});
    }
    pending_ = 0;
  }

  std::vector<double> drifts() override {
    launch<measure_drift<T>>(walkers_, block_, state(), panel_.stack(), drifts_.data());
    return drifts_.read();
  }

  std::vector<Complex> columns(int walker) override {
    std::vector<Complex> result;
    for (const T& number : x_.read(walker)) result.emplace_back(parts(number).re, parts(number).im);
    return result;
  }

 private:
  using W = Wide<T>;

  State<T> state() const {
    return {n_,
            pending_,
            batch_.options.precision,
            moved_.data(),
            x_.stack(),
            u_.stack(),
            y_.stack(),
            t_.stack(),
            column_.stack(),
            overlaps_.stack(),
            weights_.stack(),
            {reinterpret_cast<W*>(batch_.matrices.data()), n_, n_},
            {reinterpret_cast<W*>(batch_.proposed.data()), 1, n_},
            batch_.determinants.data(),
            batch_.refused.data()};
  }

  template <auto Kernel, class... Arguments>
  void launch(unsigned blocks, dim3 block, const Arguments&... arguments) const {
    const auto queue = static_cast<sdk::vendor::Stream>(batch_.backend->native_queue());
    sdk::vendor::check(sdk::vendor::launch<Kernel>(blocks, block, queue, false, arguments...), "launching a kernel");
  }

  template <class Number>
  void multiply(const Product& product) const {
    const Precision precision = std::is_same_v<Number, W> ? Precision::double_ : Precision::single;
    if (vendor_) return vendor_->multiply(product, precision, is_complex<T>);
    launch<multiply_tiles<Number>>(product.batch * tiles_of(product.rows) * tiles_of(product.columns),
                                   {tile_threads, tile_threads}, product);
  }

  template <class Element>
  Array<Element> array(int size) const {
    return {batch_.backend, static_cast<std::size_t>(size)};
  }

  Batch batch_;
  std::shared_ptr<VendorProducts> vendor_;
  int walkers_ = batch_.options.walkers;
  int n_ = batch_.options.electrons;
  int k_ = *batch_.options.delay;
  dim3 block_ = block_for(n_);

  int pending_ = 0;
  Array<int> moved_ = array<int>(k_);
  Matrices<T> x_{batch_, n_, n_};
  Matrices<T> u_{batch_, k_, n_};
  Matrices<T> y_{batch_, k_, n_};
  Matrices<T> t_{batch_, k_, k_};
  Matrices<T> column_{batch_, 1, n_};
  Matrices<T> overlaps_{batch_, n_, k_};
  Matrices<T> weights_{batch_, n_, k_};

  // For inversions and drifts.
  Matrices<W> work_{batch_, n_, n_};
  Matrices<W> panel_{batch_, panel_width, n_};
  Matrices<W> pivot_rows_{batch_, panel_width, n_};
  Matrices<int> origins_{batch_, 1, n_};
  Array<int> listed_ = array<int>(walkers_);
  Array<int> singular_ = array<int>(walkers_);
  Array<Determinant> fresh_determinants_ = array<Determinant>(walkers_);
  Array<double> drifts_ = array<double>(walkers_);
};

class GpuKernels final : public InverseKernels {
 public:
  explicit GpuKernels(Context& context) : context_(context) {}

  std::unique_ptr<Inverses> make(const Batch& batch) const override {
    return make_inverses<GpuInverses, Cx>(batch, batch.options.portable ? nullptr : vendor_products());
  }

 private:
  /// Null if no plugin offers them, or if its library is missing.
  std::shared_ptr<VendorProducts> vendor_products() const {
    if (std::exchange(searched_, true)) return vendor_;
    const auto offers = [](const Manifest& manifest) {
      return manifest.backend == sdk::vendor::backend_name && manifest.offers(VendorProducts::service);
    };
    const std::vector<Manifest>& manifests = context_.registry().manifests();
    try {
      if (std::any_of(manifests.begin(), manifests.end(), offers)) vendor_ = context_.service<VendorProducts>();
    } catch (const InputError& error) {
      context_.log().warn(std::string("Slater updates use slower, portable matrix products: ") + error.what());
    }
    return vendor_;
  }

  Context& context_;
  mutable bool searched_ = false;
  mutable std::shared_ptr<VendorProducts> vendor_;
};

TREFOIL_SERVICE(InverseKernels::service, GpuKernels);

}  // namespace
}  // namespace trefoil::slater::gpu
