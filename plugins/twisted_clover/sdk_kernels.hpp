// Kernels in one format: the stored data, and the launches.
#pragma once

#include "build_clover.hpp"
#include "pass_kernel.hpp"
#if TREFOIL_GPU
#include "batch_gpu.hpp"
#include "schur_pass_gpu.hpp"
#endif

namespace trefoil::twisted_clover {

template <class Format, int LinkSize, int Flavours>
class SdkKernels final : public Kernels {
 public:
  SdkKernels(const Space& space, const Parameters& parameters)
      : space_(space),
        parameters_(parameters),
        plan_(space.backend, space.lattice, sdk::packet_sites<Kernel::lanes>,
              Format::precision == Precision::half ? 2048 : 64) {
    for (int part = 0; part < 2; ++part) {
      const int sites = space.lattice->sites_in(part);
      links_[part] = Buffer(space.backend, Links::View::bytes(sites, Links::groups));
      if (parameters.has_blocks()) clover_[part] = Buffer(space.backend, Blocks<Format>::bytes(sites, 2));
    }
    if (parameters.has_blocks() && Format::precision == Precision::double_) shell_plan_ = sdk::shell_plan(space);
  }

  void prepare(const Field& gauge, [[maybe_unused]] const Kernels& exact) override {
    const OpenSlices open(*space_.lattice, parameters_.open);
    const sdk::Sum<sdk::lanes_for<sdk::Double>> squares(gauge.space(), 1, Links::groups);
    for (int part = 0; part < 2; ++part) {
      const StoreLinks<Format, LinkSize> kernel{sdk::Geometry(*space_.lattice),
                                                part,
                                                sdk::view<sdk::Double, 9>(gauge, part),
                                                sdk::view<sdk::Double, 9>(gauge, 1 - part),
                                                links(part),
                                                open};
      sdk::for_each(*space_.backend, {space_.lattice->sites_in(part)}, Links::groups, kernel, squares.partials(part));
    }
    finite_ = std::isfinite(squares.finish().read_real().front());
    if (!parameters_.has_blocks()) return;
    if constexpr (std::is_same_v<Format, sdk::Double>) {
      sdk::ShellSweep sweep(*shell_plan_);
      const sdk::Shelled<9> u = sweep.send<9>(gauge, Reach::planes);
      sweep.run([&]<bool Halos>(sdk::Range range, const sdk::Around<Halos>& around) {
        const BuildClover<Halos> kernel{around.surroundings,
                                        around.read(u),
                                        {{clover(0), 2 * block_size}, {clover(1), 2 * block_size}},
                                        parameters_.kappa * parameters_.csw,
                                        2 * parameters_.kappa * (parameters_.cf - 1),
                                        open};
        sdk::for_each(*space_.backend, range, 2, kernel);
      });
    } else {
      for (int part = 0; part < 2; ++part) {
        const RoundClover<Format> kernel{{exact.clover_blocks(part).as<double>(), 2}, {clover(part), 2}};
        sdk::for_each(*space_.backend, {space_.lattice->sites_in(part)}, 2, kernel);
      }
    }
  }

  std::optional<Scalars> run(const Pass& pass) override {
    const int part = pass.out.space().first_part();
    std::optional<sdk::Sum<Kernel::lanes>> sum;
    if (pass.wants_norm) sum.emplace(pass.out.space(), pass.out.size(), rows);
    sdk::for_each_chunk(pass.out.size(), [&](sdk::Chunk chunk) {
      const Kernel kernel = kernel_of(pass, chunk);
      const auto compute = [&](sdk::Range range, const sdk::Ghosts<Format, 6>& ghosts) {
        launch(kernel, ghosts, range, chunk.count, sum ? sum->partials(part, chunk.first) : sdk::Partials{});
      };
      if (kernel.hops) {
        sdk::sweep<Format, 6>(plan_, part, 1 - part, Flavours * chunk.count, kernel.hop.carrier, compute);
      } else {
        compute({space_.lattice->sites_in(part)}, {});
      }
    });
    return sum ? std::optional(sum->finish()) : std::nullopt;
  }

  Buffer clover_blocks(int part) const override { return clover_[part]; }

 private:
  using Real = typename Format::Real;
  using Links = StoredLinks<Format, LinkSize>;
  using Kernel = PassKernel<Format, LinkSize, Flavours>;

  /// The items that a launch has for one source.
  static constexpr int rows = Flavours / Kernel::held;

  Links links(int part) const { return {links_[part].template as<typename Links::View::Word>()}; }
  auto* clover(int part) const { return clover_[part].template as<typename Blocks<Format>::Word>(); }

  Kernel kernel_of(const Pass& pass, sdk::Chunk chunk) {
    const int part = pass.out.space().first_part();
    const double sign = pass.adjoint == Adjoint::no ? 1 : -1;
    const double twist = sign * (2 * parameters_.kappa * parameters_.mu + pass.rho);
    const double splitting = 2 * parameters_.kappa * parameters_.epsilon;
    Kernel k{};
    k.has_in = pass.in.has_value();
    k.hops = k.has_in && pass.in->space().first_part() != part;
    k.hop.geometry = sdk::Geometry(*space_.lattice);
    k.hop.part = part;
    k.hop.carrier = {{}, links(1 - part), static_cast<Real>(sign)};
    if (k.has_in) k.hop.carrier.in = {*pass.in, chunk, pass.in->space().first_part()};
    k.hop.links = links(part);
    const Real factor = finite_ ? static_cast<Real>(pass.factor) : std::numeric_limits<Real>::quiet_NaN();
    for (int face = 0; face < face_count; ++face)
      k.hop.factors[face] = pass.only_face.value_or(face) == face ? factor : 0;
#if !TREFOIL_GPU
    k.hop.routes = routes_.of(part);
    k.hop.common_factor = factor;
#endif
    k.local_term = {clover(part), twist, splitting};
    k.adjoint_local_term = {clover(part), -twist, splitting};
    k.local = pass.local;
    k.has_x = pass.x.has_value();
    if (k.has_x) k.x = {*pass.x, chunk, part};
    k.has_added = pass.source.has_value();
    if (k.has_added) k.added = {*pass.source, chunk, part};
    k.added_weight = static_cast<Real>(pass.source_weight);
    k.out = {pass.out, chunk, part};
    k.previous = pass.previous ? decltype(k.out){*pass.previous, chunk, part} : k.out;
    k.inverts_out = pass.inverted.has_value();
    if (k.inverts_out) k.inverted = {*pass.inverted, chunk, part};
    k.a = {pass.a, chunk};
    k.b = {pass.b, chunk};
    k.scales = !pass.a.is(1);
    k.has_previous = !pass.b.is(0);
    k.wants_norm = pass.wants_norm;
    return k;
  }

  /// A second kernel is worth its compile time where the first is not bound by memory.
  void launch(Kernel kernel, const sdk::Ghosts<Format, 6>& ghosts, sdk::Range range, int sources,
              sdk::Partials partials) const {
    if constexpr (sdk::on_gpu && Format::precision == Precision::half && LinkSize == 6 && Flavours == 1) {
      if (ghosts.has(0) && parameters_.boundary_phases[0].imag() == 0) {
        set_faces(kernel, ghosts, 1);
        return sdk::for_each(*space_.backend, range, sources, WithInnerGhostsInX<Kernel>{kernel}, partials);
      }
    }
    set_faces(kernel, ghosts, 0);
#if TREFOIL_GPU
    if constexpr (Format::precision != Precision::double_ && LinkSize == 6 && Flavours == 1) {
      if (BatchPass<Format>{kernel}.try_launch(*space_.backend, range, sources, partials)) return;
    }
    if constexpr (LinkSize == 6 &&
                  (Format::precision == Precision::half || (Flavours == 2 && sizeof(Real) == sizeof(float)))) {
      using First = SchurPass<Kernel, Pass::Local::inverse_on_in>;
      using Second = SchurPass<Kernel, Pass::Local::diagonal_on_x>;
      if (First::serves(kernel)) return launch_on_sites(First{kernel}, range, sources, partials);
      if (Second::serves(kernel)) return launch_on_sites(Second{kernel}, range, sources, partials);
    }
#endif
    launch_on_sites(kernel, range, sources, partials);
  }

  template <class Chosen>
  void launch_on_sites(const Chosen& kernel, sdk::Range range, int sources, sdk::Partials partials) const {
#if TREFOIL_GPU
    if constexpr (Flavours == 2) {
      InFlavourLanes<Chosen>{kernel}.launch(*space_.backend, range, sources, partials);
    } else
#endif
    {
      sdk::for_each(*space_.backend, range, sources, kernel, partials);
    }
  }

  /// A face has the boundary phase if it is also a face of the whole lattice.
  void set_faces(Kernel& kernel, const sdk::Ghosts<Format, 6>& ghosts, int first_edge_direction) const {
    const Lattice& lattice = *space_.lattice;
    auto& hop = kernel.hop;
    hop.ghosts = ghosts;
    for (int d = 0; d < dimensions; ++d) {
      for (const int step : {+1, -1}) {
        const bool outermost = lattice.origin()[d] == (step > 0 ? lattice.global()[d] - lattice.local()[d] : 0);
        const Complex phase = outermost ? parameters_.boundary_phases[d] : 1.0;
        const int face = face_of(d, step);
        hop.phases[face] = {static_cast<Real>(phase.real()), static_cast<Real>(step * phase.imag())};
        const bool edge = (ghosts.has(d) && d >= first_edge_direction) || hop.phases[face].im != 0;
        hop.inner_weights[face] = edge ? 0 : hop.factors[face] * hop.phases[face].re;
        hop.edges[face] = !edge ? -1 : step > 0 ? lattice.local()[d] - 1 : 0;
        hop.has_edges = hop.has_edges || edge;
      }
    }
  }

  Space space_;
  Parameters parameters_;
  StencilPlan plan_;
  std::optional<ShellPlan> shell_plan_;  ///< For the clover term in double.
#if !TREFOIL_GPU
  RouteTables<Kernel::lanes> routes_{space_};
#endif
  std::array<Buffer, 2> links_;
  std::array<Buffer, 2> clover_;
  bool finite_ = true;  ///< Of the links. Fixed point holds no NaN, so the factor of the hops carries it on.
};

template <class Format>
std::unique_ptr<Kernels> make_kernels(const Space& space, const Parameters& parameters) {
  if (parameters.flavours == 2) return std::make_unique<SdkKernels<Format, 6, 2>>(space, parameters);
  if (parameters.compress_links) return std::make_unique<SdkKernels<Format, 6, 1>>(space, parameters);
  return std::make_unique<SdkKernels<Format, 9, 1>>(space, parameters);
}

}  // namespace trefoil::twisted_clover
