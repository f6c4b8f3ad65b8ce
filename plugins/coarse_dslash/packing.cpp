// Between fields and plain vectors. An item is one group of components of one source.
#include "access.hpp"
#include "team.hpp"
#include "trefoil/sdk/geometry.hpp"
#include "trefoil/sdk/view.hpp"

namespace trefoil::coarse_dslash {
namespace {

/// A Placement, for one part of a field.
class Places {
 public:
  /// Where the entries of some sites begin, and whether they count.
  template <int L>
  struct Sites {
    sdk::Int<L> vector, slot;
    sdk::Mask<L> counts;
    int real;  ///< The lanes that are not padding.
  };

  Places(const Space& space, int part, const Placement& placement, Dense dense)
      : geometry_(*space.lattice),
        by_run_(placement.chirality.run),
        dense_(dense),
        part_(part),
        components_(space.components),
        run_(placement.chirality.run),
        flip_(placement.chirality.by_parity ? part : 0),
        kinds_(placement.kinds),
        width_(placement.width),
        shift_(placement.shift),
        slot_shift_(placement.slot_shift),
        negated_from_(placement.negated_from),
        face_(placement.face.value_or(-1)),
        paired_((run_ | components_ | width_ | dense.stride | dense.offset) % 2 == 0) {
    for (int d = 0; d < dimensions; ++d) {
      block_[d] = placement.block[d];
      blocks_[d] = space.lattice->local()[d] / block_[d];
      by_block_[d] = sdk::Divisor(block_[d]);
    }
  }

  template <int L>
  TREFOIL_INLINE Sites<L> find(sdk::Site<L> site) const {
    const sdk::Point<L> point = geometry_.point(site, part_);
    sdk::Int<L> block{};
    sdk::Int<L> position{};
    sdk::Mask<L> counts = sdk::broadcast<sdk::Int<L>>(face_) < 0;
    TREFOIL_UNROLL
    for (int d = dimensions - 1; d >= 0; --d) {
      const sdk::Int<L> outer = by_block_[d].quotient(point.x[d]);
      const sdk::Int<L> inner = point.x[d] - outer * block_[d];
      block = block * blocks_[d] + outer;
      position = position * block_[d] + inner;
      if (face_ / 2 == d) counts |= inner == (face_ % 2 == 0 ? block_[d] - 1 : 0);
    }
    return {kinds_ * (block >> shift_), width_ * (position >> slot_shift_), counts,
            L == 1 ? 1 : sdk::min(L, geometry_.sites[part_] - site.index)};
  }

  /// Calls `move(entries, i, lane)` with the place of the group's components from i on: one or two at a time.
  template <int N, int L, class Move>
  TREFOIL_INLINE void visit(Sites<L> sites, int source, int group, const Move& move) const {
    paired_ ? walk<N, 2>(sites, source, group, move) : walk<N, 1>(sites, source, group, move);
  }

  TREFOIL_INLINE float sign(int component) const { return component < negated_from_ ? 1.0F : -1.0F; }

 private:
  template <int Step>
  struct alignas(Step* number_bytes) Entries {
    static constexpr int size = Step;
    Cx<float> values[Step];
  };

  template <int N, int Step, int L, class Move>
  TREFOIL_INLINE void walk(Sites<L>& sites, int source, int group, const Move& move) const {
    int places[N / Step];
    TREFOIL_UNROLL
    for (int i = 0; i < N; i += Step) {
      const int component = group * N + i;
      const int run = by_run_.quotient(component);
      places[i / Step] = ((run + flip_) & 1) * dense_.sources * dense_.stride + component - (run - run / 2) * run_;
    }
    for (int lane = 0; lane < sites.real; ++lane) {
      Number* const entries = numbers(dense_, sdk::lane(sites.vector, lane), source) + sdk::lane(sites.slot, lane);
#if !TREFOIL_GPU
      constexpr int ahead = 64;  // A block's entries come in pieces too short for the processor's own prefetcher.
      __builtin_prefetch(entries + places[0] + ahead);
      __builtin_prefetch(entries + places[N / Step / 2] + ahead);
#endif
      TREFOIL_UNROLL
      for (int i = 0; i < N; i += Step) {
        if (N != 12 && group * N + i >= components_) break;
        move(*reinterpret_cast<Entries<Step>*>(entries + places[i / Step]), i, lane);
      }
    }
  }

  sdk::Geometry geometry_;
  sdk::Divisor by_run_, by_block_[dimensions];
  int block_[dimensions] = {}, blocks_[dimensions] = {};
  Dense dense_;
  int part_, components_, run_, flip_, kinds_, width_, shift_, slot_shift_, negated_from_, face_;
  bool paired_;
};

/// dense[vector(x, c)][source][slot(x, c)] = sign(c) psi_c(x), for the component c; zero off the Placement's face.
template <class Format, int N>
struct Pack {
  static constexpr int lanes = sdk::lanes_for<Format>;
  using R = sdk::Simd<float, lanes>;

  Places places;
  sdk::BatchView<Format, N> fields;
  int first_source;
  bool negates, skips_zeros;

  TREFOIL_INLINE void operator()(sdk::Site<lanes> site, int item) const {
    const int source = item / fields.groups;
    const int group = item % fields.groups;
    const Places::Sites<lanes> sites = places.find(site);
    if (skips_zeros && !sdk::any(sites.counts)) return;
    auto values = sdk::zero<R, N>();
    if (sdk::any(sites.counts)) {
      values = sdk::convert<float>(fields[source].template load<sdk::Reuse::later>(site, group));
      TREFOIL_UNROLL
      for (int i = 0; i < N; ++i) {
        values[i] = {sdk::select(sites.counts, values[i].re, R{}), sdk::select(sites.counts, values[i].im, R{})};
      }
    }
    set_signs(values, group);
    places.visit<N>(sites, first_source + source, group, [&]<class Entries>(Entries& entries, int i, int lane) {
      Entries moved;
      for (int n = 0; n < Entries::size; ++n) {
        moved.values[n] = {sdk::lane(values[i + n].re, lane), sdk::lane(values[i + n].im, lane)};
      }
      entries = moved;
    });
  }

  TREFOIL_INLINE void set_signs(sdk::Vec<R, N>& values, int group) const {
    TREFOIL_UNROLL
    for (int i = 0; i < N; ++i) {
      if (negates) values[i] = sdk::broadcast<R>(places.sign(group * N + i)) * values[i];
    }
  }
};

/// psi_c(x) = sign(c) dense[vector(x, c)][source][slot(x, c)], or with `adds`, psi_c(x) += that.
template <class Format, int N>
struct Unpack : Pack<Format, N> {
  bool adds;

  TREFOIL_INLINE void operator()(sdk::Site<Unpack::lanes> site, int item) const {
    const int source = item / this->fields.groups;
    const int group = item % this->fields.groups;
    const auto field = this->fields[source];
    const Places& from = this->places;
    auto values = sdk::zero<typename Unpack::R, N>();
    field.prefetch(site, group);
    from.visit<N>(from.find(site), this->first_source + source, group,
                  [&]<class Entries>(const Entries moved, int i, int lane) {
                    for (int n = 0; n < Entries::size; ++n) {
                      sdk::lane(values[i + n].re, lane) = moved.values[n].re;
                      sdk::lane(values[i + n].im, lane) = moved.values[n].im;
                    }
                  });
    this->set_signs(values, group);
    const auto converted = sdk::convert<typename Format::Real>(values);
    field.store(site, adds ? converted + field.load(site, group) : converted, group);
  }
};

/// Launches `finish(pack)` for each chunk of the fields.
template <class Finish>
void run(Fields fields, int part, Dense dense, const Placement& placement, const Finish& finish) {
  const Space& space = fields.space();
  const Places places(space, part, placement, dense);
  sdk::with_layout(space, [&]<class Format, int N>(sdk::View<Format, N>) {
    sdk::for_each_chunk(fields.size(), [&](sdk::Chunk chunk) {
      const Pack<Format, N> kernel{
          places, {fields, chunk, part}, chunk.first, placement.negated_from < space.components, placement.skips_zeros};
      sdk::for_each(*space.backend, {space.lattice->sites_in(part)}, chunk.count * kernel.fields.groups,
                    finish(kernel));
    });
  });
}

/// to[n] = from[table[n]]
struct Gather {
  Dense to, from;
  const int* table;

  TREFOIL_INLINE void operator()(int n) const {
    const Number* in = numbers(from, table[n], 0);
    Team::each(1, to.sources * to.stride, [&](int, int i) { numbers(to, n, 0)[i] = in[i]; });
  }
};

}  // namespace

void pack(Dense dense, Fields fields, int part, const Placement& placement) {
  run(fields, part, dense, placement, [](const auto& kernel) { return kernel; });
}

void unpack(Fields fields, int part, Dense dense, const Placement& placement, bool add) {
  run(fields, part, dense, placement, [add]<class Format, int N>(const Pack<Format, N>& kernel) {
    return Unpack<Format, N>{kernel, add};
  });
}

void gather(const Backend& backend, Dense to, Dense from, const int* table, int count) {
  for_each_task(backend, count, Gather{to, from, table});
}

}  // namespace trefoil::coarse_dslash
