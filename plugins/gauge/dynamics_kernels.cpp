#include <algorithm>

#include "kept_plan.hpp"
#include "rectangles.hpp"
#include "staples.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/service/dynamics.hpp"

namespace trefoil {
namespace {

using sdk::Cx;

/// For the link U = U_d(x), with V the weighted sum of its 6 plaquette staples and 18 rectangle staples:
///
///   returns offset + Re tr (U V),   and if it has a force, force_d(x) += the traceless part of i (U V - (U V)^dagger)
template <bool Halos>
struct GaugeLoops {
  static constexpr int lanes = sdk::link_lanes;
  static constexpr bool items_share_data = true;

  sdk::Surroundings surroundings;
  sdk::ShellReader<9, Halos> links;
  LoopWeights weights;  ///< Of each staple.
  double offset = 0;
  sdk::BothParts<9> force = {};

  TREFOIL_INLINE sdk::Term<lanes> operator()(sdk::Site<lanes> site, int item) const {
    const int part = item / dimensions;
    const int d = item % dimensions;
    const auto point = surroundings.point(site, part);
    const sdk::Spot centre = surroundings.spot(point, part);
    auto sum = sdk::zero<sdk::LinkReal, 9>();
    TREFOIL_KEEP_LOOP
    for (int n = 1; n < dimensions; ++n) {
      const sdk::PlaneOf<sdk::ShellReader<9, Halos>> plane{links, centre, surroundings.axis(point, d),
                                                           surroundings.axis(point, d ^ n)};
      sum = settled(sum + closing_paths<+1>(plane, weights));
      sum = sum + closing_paths<-1>(plane, weights);
    }
    const LinkMatrix loops = times(links.load(centre, d), sum);
    if (force.parts[part].data != nullptr) force.add(site, part, d, sdk::force_of(loops));
    return {offset + trace(loops).re, sdk::LinkReal{}};
  }
};

/// Z = the traceless part of i (Z - Z^dagger), on each link.
struct ProjectToAlgebra {
  static constexpr int lanes = sdk::link_lanes;

  sdk::BothParts<9> field;

  TREFOIL_INLINE void operator()(sdk::Site<lanes> site, int item) const {
    const auto& part = field.parts[item / dimensions];
    part.store(site, sdk::force_of(part.load(site, item % dimensions)), item % dimensions);
  }
};

/// U_d(x) = exp(i time P_d(x)) U_d(x). It takes one site at a time, since each exponent is scaled by its own norm.
struct EvolveLinks {
  static constexpr int lanes = 1;
  using Matrix = sdk::ColourMatrix<double>;

  sdk::BothParts<9> links, momenta;
  double time;

  /// exp(i h) for a traceless Hermitian h. Since h^3 = t h + det h, with t = tr h^2 / 2, Horner's rule needs only the
  /// three coefficients of 1, h and h^2.
  TREFOIL_INLINE static Matrix exponential(Matrix h) {
    constexpr int order = 18;  // for |h| <= 1
    constexpr int most_halvings = 64;
    int halvings = 0;
    for (; halvings < most_halvings && norm2(h).re > 1; ++halvings) h = 0.5 * h;
    const Matrix square = multiply(h, h);
    const double t = trace(square).re / 2;
    const double determinant = dot(h, square).re / 3;
    Cx<double> c[3] = {{1, 0}, {}, {}};
    TREFOIL_UNROLL
    for (int n = order; n > 0; --n) {
      const Cx<double> constant = determinant / n * times_i(c[2]);
      const Cx<double> linear = 1.0 / n * times_i(c[0] + t * c[2]);
      c[2] = 1.0 / n * times_i(c[1]);
      c[1] = linear;
      c[0] = {1 + constant.re, constant.im};
    }
    Matrix result = add_product(c[1] * h, c[2], square);
    TREFOIL_UNROLL
    for (int n = 0; n < 9; n += 4) result[n] = result[n] + c[0];
    for (; halvings > 0; --halvings) result = multiply(result, result);
    return result;
  }

  TREFOIL_INLINE void operator()(sdk::Site<1> site, int item) const {
    const int part = item / dimensions;
    const int d = item % dimensions;
    const Matrix rotation = exponential(time * momenta.parts[part].load(site, d));
    links.parts[part].store(site, multiply(rotation, links.parts[part].load(site, d)), d);
  }
};

/// The sum and the maximum of tr (F_d(x)^dagger F_d(x)). Each of `slots` threads per part leaves those of its share of
/// the links, as the real and the imaginary part of its result.
struct SquaredNorms {
  static constexpr int lanes = 1;

  sdk::BothParts<9> field;
  int sites, slots;
  Cx<double>* results;

  TREFOIL_INLINE void operator()(sdk::Site<1> slot, int part) const {
    Cx<double> result{};
    for (int index = slot.index; index < sites; index += slots) {
      for (int d = 0; d < dimensions; ++d) {
        const double square = norm2(field.parts[part].load(sdk::Site<1>{index}, d)).re;
        result = {result.re + square, sdk::max(result.im, square)};
      }
    }
    results[part * slots + slot.index] = result;
  }
};

/// out_row(x) = value in_column(x), for the colour vectors of two spins: one row of a matrix such as gamma_5.
struct MultiplySpinRow {
  static constexpr int lanes = sdk::link_lanes;

  sdk::View<sdk::Double, 3> out, in;
  int row, column;
  Cx<double> value;

  TREFOIL_INLINE void operator()(sdk::Site<lanes> site, int /*item*/) const {
    out.store(site, sdk::broadcast<sdk::LinkReal>(value) * in.load(site, column), row);
  }
};

class SdkDynamicsKernels final : public DynamicsKernels {
 public:
  /// A link lies in 6 plaquettes of 4 links, and in 18 rectangles of 6.
  double loop_action(const Field& links, LoopWeights weights) const override {
    const LoopWeights share{weights.plaquette / 4, weights.rectangle / 6};
    const sdk::Sum<sdk::link_lanes> sum(links.space().with(Sites::even), 1, sdk::link_items);
    sweep_loops(links, share, 6 * share.plaquette + 18 * share.rectangle, {}, sum.partials(0));
    const Scalars total = sum.finish();
    total.sum_over(links.lattice().communicator());
    return total.read_real().front();
  }

  void add_loop_force(const Field& force, const Field& links, LoopWeights weights) const override {
    require_space(force, links.space(), 1);
    sweep_loops(links, weights, 0, sdk::BothParts<9>(force), {});
  }

  void draw_momenta(const Field& momenta, const RandomStream& stream) const override {
    fill_gaussian(momenta, stream);
    for_each_link(momenta, ProjectToAlgebra{sdk::BothParts<9>(momenta)});
  }

  void move_links(const Field& links, const Field& momenta, double time) const override {
    require_space(momenta, links.space(), 1);
    for_each_link(links, EvolveLinks{sdk::BothParts<9>(links), sdk::BothParts<9>(momenta), time});
  }

  LinkNorms link_norms(const Field& field) const override {
    constexpr int most_slots = 1 << 14;
    const int sites = field.lattice().sites_in(0);
    const int slots = sdk::on_gpu ? std::min(sites, most_slots) : (sites + 3) / 4;
    const Scalars results(field.space().backend, 2 * slots);
    const SquaredNorms kernel{sdk::BothParts<9>(field), sites, slots, reinterpret_cast<Cx<double>*>(results.data())};
    sdk::for_each(field.backend(), {slots}, 2, kernel);
    double sum = 0;
    double largest = 0;
    for (const Complex result : results.read()) {
      sum += result.real();
      largest = std::max(largest, result.imag());
    }
    return total_link_norms(field.lattice(), sum, largest);
  }

  void multiply_spin(const Field& out, const SpinMatrix& matrix, const Field& in) const override {
    const Space& space = in.space();
    require_space(out, space, 1);
    if (3 * std::ssize(matrix) != space.components) throw std::invalid_argument("a spin matrix has the wrong size");
    for (int part = space.first_part(); part < space.end_part(); ++part) {
      for (int row = 0; row < std::ssize(matrix); ++row) {
        const auto [column, value] = matrix[row];
        const MultiplySpinRow kernel{sdk::view<sdk::Double, 3>(out, part), sdk::view<sdk::Double, 3>(in, part), row,
                                     column, Cx<double>{value.real(), value.imag()}};
        sdk::for_each(in.backend(), {space.lattice->sites_in(part)}, 1, kernel);
      }
    }
  }

 private:
  void sweep_loops(const Field& links, LoopWeights weights, double offset, const sdk::BothParts<9>& force,
                   sdk::Partials partials) const {
    sdk::ShellSweep sweep(plans_.at(weights.depth() - 1).of(links.space(), weights.depth()));
    const sdk::Shelled<9> u = sweep.send<9>(links, Reach::planes);
    sweep.run([&]<bool Halos>(sdk::Range range, const sdk::Around<Halos>& around) {
      const GaugeLoops<Halos> kernel{
          around.surroundings, around.read(u), {-weights.plaquette / 3, -weights.rectangle / 3}, offset, force};
      sdk::for_each(links.backend(), range, sdk::link_items, kernel, partials);
    });
  }

  std::array<KeptPlan, 2> plans_;  ///< By depth, since an action may have terms of both.
};

TREFOIL_SERVICE(DynamicsKernels::service, SdkDynamicsKernels);

}  // namespace
}  // namespace trefoil
