// Gaussian smearing. A step is one launch for both parities and a whole batch, which then share what they read:
//
//   out(x) = own in(x) + sum_{d = x, y, z} hop_d U_d(x) in(x + d) + hop_d^* U_d(x - d)^dagger in(x - d)
//
// Nothing crosses a face in time, so ranks that split only time do not communicate.
#pragma once

#include <numbers>

#include "trefoil/field/blas.hpp"
#include "trefoil/sdk/formula.hpp"
#include "trefoil/service/quark_sources.hpp"

namespace trefoil::hadrons {

inline constexpr int spatial_faces = face_of(time_direction, +1);

/// Runs of N components of one part, each anywhere within a field of a batch.
template <class Format, int N>
struct Runs {
  using Word = typename Format::Word;
  using R = sdk::Simd<Word, sdk::lanes_for<Format>>;

  Runs() = default;

  /// The chunk counts the runs of all fields in turn.
  Runs(Fields fields, sdk::Chunk chunk, int part) {
    const int components = fields.space().components;
    constexpr std::size_t words_per_component = 2 * sdk::tile_sites<Word>;
    stride = words_per_component * sdk::group_size(components) * sdk::group_count(components);
    for (int i = 0; i < chunk.count; ++i) {
      const int first = (chunk.first + i) * N;
      data[i] =
          fields[first / components].storage(part).template as<Word>() + words_per_component * (first % components);
    }
  }

  template <class Place>
  TREFOIL_INLINE sdk::Vec<R, N> load(Place site, int run) const {
    R words[2 * N];
    sdk::Tiles<Word, 2 * N>{data[run], stride}.template read<sdk::Reuse::often>(words, site);
    return Format::template decode<N>(words);
  }

  TREFOIL_INLINE void store(sdk::Site<sdk::lanes_for<Format>> site, int run, const sdk::Vec<R, N>& values) const {
    R words[2 * N];
    Format::encode(words, values);
    sdk::Tiles<Word, 2 * N>{data[run], stride}.write(site, words);
  }

  Word* data[sdk::batch_limit] = {};
  std::size_t stride = 0;
};

/// A site sends its value backwards as it is, and forwards through its own link.
template <class Format, int N>
struct RunCarrier {
  using Values = sdk::Vec<typename Runs<Format, N>::R, N>;

  Runs<Format, N> in;
  sdk::View<Format, 9> links;

  template <int Direction, int Step, class Place>
  TREFOIL_INLINE Values carry(Place site, int run) const {
    return Step < 0 ? loaded(site, run) : rotated<Adjoint::yes>(site, Direction, loaded(site, run));
  }

  template <class Place>
  TREFOIL_STAGE Values loaded(Place site, int run) const {
    return in.load(site, run);
  }

  template <Adjoint Dagger, class Place>
  TREFOIL_STAGE Values rotated(Place site, int direction, const Values& values) const {
    return sdk::rotate<Dagger>(links.load(site, direction), values);
  }
};

/// An item is a run and a part. The parts are the faster index, since each reads what the other does.
template <class Format, int N>
struct GaussianStep {
  static constexpr int lanes = sdk::lanes_for<Format>;
  static constexpr bool items_share_data = true;
  static constexpr int gpu_registers = std::is_same_v<Format, sdk::Double> ? 168 : 128;

  using Real = typename Format::Real;
  using R = sdk::Simd<Real, lanes>;
  using Values = sdk::Vec<R, N>;

  sdk::Geometry geometry;
  int first_site;
  Real own;
  sdk::Cx<Real> hop[3] = {};
  int runs = 0;
  RunCarrier<Format, N> from[2] = {};
  sdk::Ghosts<Format, N> ghosts[2] = {};  ///< By the part that they come from.
  Runs<Format, N> out[2] = {};

  TREFOIL_INLINE void operator()(sdk::Site<lanes> offset, int item) const { compute<true>(offset, item); }

  template <bool Halos>
  TREFOIL_INLINE void compute(sdk::Site<lanes> offset, int item) const {
    const sdk::Site<lanes> site{first_site + offset.index};
    const int part = item % 2;
    const int run = item / 2;
    Values sum = sdk::broadcast<R>(own) * from[part].loaded(site, run);
    add_hops<0, Halos>(sum, site, geometry.point(site, part), part, run);
    out[part].store(site, run, sum);
  }

  template <int Face, bool Halos>
  TREFOIL_INLINE void add_hops(Values& sum, sdk::Site<lanes> site, const sdk::Point<lanes>& point, int part,
                               int run) const {
    constexpr int d = Face / 2;
    constexpr int step = Face % 2 == 0 ? +1 : -1;
    Values arrived = from[1 - part].template carry<d, -step>(geometry.place(geometry.neighbour(point, d, step)), run);
    const auto leaves = geometry.leaves(point, d, step);
    if (Halos && ghosts[1 - part].has(d) && sdk::any(leaves)) {
      replace(arrived, leaves, ghosts[1 - part].template load<d, step>(geometry, point, run));
    }
    if (step > 0) arrived = from[part].template rotated<Adjoint::no>(site, d, arrived);
    add(sum, step > 0 ? hop[d] : conj(hop[d]), arrived);
    if constexpr (Face + 1 < spatial_faces) add_hops<Face + 1, Halos>(sum, site, point, part, run);
  }

  TREFOIL_STAGE static void add(Values& sum, sdk::Cx<Real> weight, const Values& values) {
    sum = settled(add_product(sum, sdk::broadcast<R>(weight), values));
  }

  TREFOIL_STAGE static void replace(Values& values, sdk::Mask<lanes> where, const Values& others) {
    TREFOIL_UNROLL
    for (int i = 0; i < N; ++i) {
      values[i] = {sdk::select(where, others[i].re, values[i].re), sdk::select(where, others[i].im, values[i].im)};
    }
  }
};

/// The mere chance of a ghost costs a GPU more registers than it has.
template <class Step>
struct WithoutHalos : Step {
  TREFOIL_INLINE void operator()(sdk::Site<Step::lanes> offset, int item) const {
    this->template compute<false>(offset, item);
  }
};

/// Its buffers take their memory only when `apply` uses them.
template <class Format, int N>
class Smearer {
 public:
  Smearer(const Space& space, std::size_t fields)
      : lattice_(*space.lattice),
        plan_(space.backend, space.lattice, sdk::packet_sites<Kernel::lanes>),
        runs_(fields * space.components / N),
        spare_(make_fields(space.with(Format::precision), fields)),
        rounded_(make_fields(space.with(Format::precision), rounds ? fields : 0)) {
    const int at_once = std::min<int>(runs_, sdk::batch_limit);
    const auto halo = [&] { return Buffer(space.backend, sdk::View<Format, N>::bytes(slots(), at_once)); };
    for (int part = 0; part < 2; ++part) {
      sent_[part] = halo();
      received_[part] = halo();
      if (rounds) rounded_links_[part] = Buffer(space.backend, Links::bytes(lattice_.sites_in(part), dimensions));
    }
  }

  void apply(Fields psi, const Field& links, const GaussianSteps& steps, std::optional<int> time) {
    const auto [first_site, end_site] = sites_of(time);
    const int sites = end_site - first_site;
    if (sites == 0) return;
    const double own = 1 / (1 + 6 * steps.alpha);
    Kernel kernel{sdk::Geometry(lattice_), first_site, static_cast<Real>(own)};
    for (int d = 0; d < time_direction; ++d) {
      const Complex hop =
          std::polar(steps.alpha * own, -2 * std::numbers::pi * steps.momentum[d] / lattice_.global()[d]);
      kernel.hop[d] = {static_cast<Real>(hop.real()), static_cast<Real>(hop.imag())};
    }
    for (int part = 0; part < 2; ++part) kernel.from[part].links = in_format(links, part);

    if (rounds) copy(rounded_, psi);
    if (time) set_zero(spare_);
    Fields in = rounds ? Fields(rounded_) : psi;
    Fields out = spare_;
    for (int n = 0; n < steps.steps; ++n, std::swap(in, out)) {
      sdk::for_each_chunk(runs_, [&](sdk::Chunk chunk) {
        kernel.runs = chunk.count;
        for (int part = 0; part < 2; ++part) {
          kernel.from[part].in = {in, chunk, part};
          kernel.out[part] = {out, chunk, part};
          if (slots() > 0) kernel.ghosts[part] = exchange(kernel.from[part], part, chunk.count);
        }
        launch(kernel, sites);
      });
    }
    if (in.data() != psi.data()) copy(psi, in);
  }

 private:
  using Kernel = GaussianStep<Format, N>;
  using Real = typename Format::Real;
  using Links = sdk::View<Format, 9>;
  static constexpr bool rounds = Format::precision != Precision::double_;

  int slots() const { return plan_.first_slots()[spatial_faces]; }

  void launch(const Kernel& kernel, int sites) const {
    if constexpr (sdk::on_gpu) {
      if (slots() == 0) return sdk::for_each(*plan_.backend(), {sites}, 2 * kernel.runs, WithoutHalos<Kernel>{kernel});
    }
    sdk::for_each(*plan_.backend(), {sites}, 2 * kernel.runs, kernel);
  }

  /// Within a part, from the start of a packet. The sites that this adds stay zero.
  std::pair<int, int> sites_of(std::optional<int> time) const {
    if (!time) return {0, lattice_.sites_in(0)};
    const int t = *time - lattice_.origin()[time_direction];
    const int times = lattice_.local()[time_direction];
    if (t < 0 || t >= times) return {0, 0};
    constexpr int packet = sdk::packet_sites<Kernel::lanes>;
    const int slice = lattice_.sites_in(0) / times;
    return {t * slice / packet * packet, (t + 1) * slice};
  }

  Links in_format(const Field& links, int part) const {
    const auto exact = sdk::view<sdk::Double, 9>(links, part);
    if constexpr (rounds) {
      const Links to{rounded_links_[part].template as<Real>(), dimensions};
      const sdk::PhaseLinks<Format> kernel{sdk::Geometry(lattice_), part, exact, to, {{1, 0}, {1, 0}, {1, 0}, {1, 0}}};
      sdk::for_each(links.backend(), {lattice_.sites_in(part)}, time_direction, kernel);
      return to;
    } else {
      return exact;
    }
  }

  sdk::Ghosts<Format, N> exchange(const RunCarrier<Format, N>& carrier, int part, int runs) {
    const auto slots_in = [&](const Buffer& buffer) {
      return sdk::Ghosts<Format, N>{{buffer.as<Real>(), runs}, plan_.first_slots()};
    };
    const sdk::PackFaces<RunCarrier<Format, N>, Format, N> pack{carrier, slots_in(sent_[part]), plan_.slot_sites(part)};
    sdk::for_each(*plan_.backend(), {slots()}, runs, pack);
    std::vector<Face> faces = plan_.faces(runs * N * sizeof(sdk::Cx<Real>));
    std::erase_if(faces, [](const Face& face) { return face.direction == time_direction; });
    HaloExchange(plan_.backend(), lattice_, sent_[part], received_[part], faces).finish();
    return slots_in(received_[part]);
  }

  const Lattice& lattice_;
  StencilPlan plan_;
  std::size_t runs_;
  std::vector<Field> spare_, rounded_;
  std::array<Buffer, 2> sent_, received_, rounded_links_;
};

}  // namespace trefoil::hadrons
