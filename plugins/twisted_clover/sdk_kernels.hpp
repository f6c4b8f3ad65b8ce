// Kernels in one format: the stored data, and the launches.
#pragma once

#include "pass_kernel.hpp"

namespace trefoil::twisted_clover {

/// Copies the first rows of each link into an array of its direction, which the hop then reads as one stream.
template <class Format, int LinkSize>
struct StoreLinks {
  static constexpr int lanes = sdk::lanes_for<sdk::Double>;

  sdk::View<sdk::Double, 9> from;
  sdk::View<Format, LinkSize> to[4];

  TREFOIL_INLINE void operator()(sdk::Site<lanes> site, int direction) const {
    to[direction].store(site, sdk::convert<typename Format::Real>(sdk::slice<LinkSize>(from.load(site, direction), 0)));
  }
};

template <class Format, int LinkSize>
class SdkKernels final : public Kernels {
 public:
  SdkKernels(const Space& space, const Parameters& parameters)
      : space_(space), parameters_(parameters), plan_(space.backend, space.lattice, sdk::packet_sites<lanes>) {
    for (int part = 0; part < 2; ++part) {
      const int sites = space.lattice->sites_in(part);
      for (Buffer& links : links_[part]) links = Buffer(space.backend, Links::bytes(sites, 1));
      if (parameters.csw != 0) clover_[part] = Buffer(space.backend, Clover::bytes(sites, 2));
    }
  }

  void prepare(const Field& links) override {
    for (int part = 0; part < 2; ++part) {
      StoreLinks<LinkFormat<Format>, LinkSize> kernel{sdk::view<sdk::Double, 9>(links, part), {}};
      view_links(kernel.to, part);
      sdk::for_each(*space_.backend, {space_.lattice->sites_in(part)}, dimensions, kernel);
    }
    if (parameters_.csw == 0) return;
    const BorderedField bordered = with_border(links, 1);
    for (int part = 0; part < 2; ++part) {
      const BuildClover<Format> kernel{{links, bordered}, clover(part), part, parameters_.kappa * parameters_.csw};
      sdk::for_each(*space_.backend, {space_.lattice->sites_in(part)}, 1, kernel);
    }
  }

  std::optional<Scalars> run(const Pass& pass) override {
    const int part = pass.out.space().first_part();
    std::optional<sdk::Sum<lanes>> sum;
    if (pass.wants_norm) sum.emplace(pass.out.space(), pass.out.size(), 1);
    sdk::for_each_chunk(pass.out.size(), [&](sdk::Chunk chunk) {
      const Arguments arguments = arguments_of(pass, chunk);
      const auto compute = [&](sdk::Range range, const sdk::Ghosts<Format, 6>& ghosts) {
        launch(arguments, ghosts, range, chunk.count, sum ? sum->partials(part, chunk.first) : sdk::Partials{});
      };
      if (arguments.hops) {
        sdk::sweep<Format, 6>(plan_, part, 1 - part, chunk.count, arguments.carrier, compute);
      } else {
        compute({space_.lattice->sites_in(part)}, {});
      }
    });
    return sum ? std::optional(sum->finish()) : std::nullopt;
  }

 private:
  using Real = typename Format::Real;
  using Word = typename Format::Word;
  using Links = sdk::View<LinkFormat<Format>, LinkSize>;
  using Clover = sdk::View<Format, block_size>;
  using Arguments = PassArguments<Format, LinkSize>;
  static constexpr int lanes = sdk::lanes_for<Format>;

  Clover clover(int part) const { return {clover_[part].template as<Word>(), 2}; }

  void view_links(Links* views, int part) const {
    for (int d = 0; d < dimensions; ++d) views[d] = {links_[part][d].template as<Word>(), 1};
  }

  /// The boundary phase where this rank's face is the lattice's, and 1 elsewhere.
  Cx<Real> phase(int direction, int step) const {
    const Lattice& lattice = *space_.lattice;
    const int edge = step > 0 ? lattice.global()[direction] - lattice.local()[direction] : 0;
    const Complex value = lattice.origin()[direction] == edge ? parameters_.boundary_phases[direction] : 1.0;
    return {static_cast<Real>(value.real()), static_cast<Real>(step * value.imag())};
  }

  Arguments arguments_of(const Pass& pass, sdk::Chunk chunk) const {
    const int part = pass.out.space().first_part();
    const Real sign = pass.adjoint == Adjoint::no ? 1 : -1;
    Arguments k{};
    k.geometry = sdk::Geometry(*space_.lattice);
    k.part = part;
    k.has_in = pass.in.has_value();
    k.hops = k.has_in && pass.in->space().first_part() != part;
    if (k.has_in) k.carrier.in = {*pass.in, chunk, k.hops ? 1 - part : part};
    k.carrier.sign = sign;
    view_links(k.carrier.links, 1 - part);
    view_links(k.links, part);
    for (int d = 0; d < dimensions; ++d) {
      for (const int step : {+1, -1}) k.phases[face_of(d, step)] = phase(d, step);
    }
    k.clover = clover(part);
    k.out = {pass.out, chunk, part};
    k.has_x = pass.x.has_value();
    if (k.has_x) k.x = {*pass.x, chunk, part};
    k.a = {pass.a, chunk};
    k.b = {pass.b, chunk};
    k.factor = static_cast<Real>(pass.factor);
    k.twist = sign * static_cast<Real>(2 * parameters_.kappa * parameters_.mu);
    k.local = pass.local;
    k.scales = !pass.a.is(1);
    k.reads_out = !pass.b.is(0);
    k.wants_norm = pass.wants_norm;
    return k;
  }

  /// Launches without edges get a kernel of their own where that pays: on a GPU, with the default links.
  void launch(Arguments k, const sdk::Ghosts<Format, 6>& ghosts, sdk::Range range, int sources,
              sdk::Partials partials) const {
    k.ghosts = ghosts;
    for (int face = 0; face < face_count; ++face) {
      const bool edge = ghosts.has(face / 2) || k.phases[face].im != 0;
      k.inner_weights[face] = edge ? 0 : k.factor * k.phases[face].re;
      k.has_edges = k.has_edges || edge;
    }
    if constexpr (sdk::on_gpu && LinkSize == 6) {
      if (!k.has_edges)
        return sdk::for_each(*space_.backend, range, sources, PassKernel<Format, 6, false>{k}, partials);
    }
    sdk::for_each(*space_.backend, range, sources, PassKernel<Format, LinkSize, true>{k}, partials);
  }

  Space space_;
  Parameters parameters_;
  StencilPlan plan_;
  std::array<std::array<Buffer, 4>, 2> links_;
  std::array<Buffer, 2> clover_;
};

template <class Format>
std::unique_ptr<Kernels> make_kernels(const Space& space, const Parameters& parameters) {
  if (parameters.compress_links) return std::make_unique<SdkKernels<Format, 6>>(space, parameters);
  return std::make_unique<SdkKernels<Format, 9>>(space, parameters);
}

}  // namespace trefoil::twisted_clover
