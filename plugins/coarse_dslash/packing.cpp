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
  /// Where a site's entries of the first chirality begin, and whether it counts.
  struct Site {
    Number* entries;
    bool counts;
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

  TREFOIL_INLINE Site find(sdk::Site<1> site, int source) const {
    const sdk::Point<1> point = geometry_.point(site, part_);
    int block = 0;
    int position = 0;
    bool counts = face_ < 0;
    TREFOIL_UNROLL
    for (int d = dimensions - 1; d >= 0; --d) {
      const int outer = by_block_[d].quotient(point.x[d]);
      const int inner = point.x[d] - outer * block_[d];
      block = block * blocks_[d] + outer;
      position = position * block_[d] + inner;
      counts = counts || (face_ == 2 * d && inner == block_[d] - 1) || (face_ == 2 * d + 1 && inner == 0);
    }
    return {numbers(dense_, kinds_ * (block >> shift_), source) + width_ * (position >> slot_shift_), counts};
  }

  /// Calls `move(entries, i)` with the place of the group's components from i on, which come one or two at a time.
  template <int N, class Move>
  TREFOIL_INLINE void visit(const Site& site, int group, const Move& move) const {
    paired_ ? walk<N, 2>(site, group, move) : walk<N, 1>(site, group, move);
  }

  TREFOIL_INLINE float sign(int component) const { return component < negated_from_ ? 1.0F : -1.0F; }

 private:
  template <int Step>
  struct alignas(Step* number_bytes) Entries {
    static constexpr int size = Step;
    Cx<float> values[Step];
  };

  template <int N, int Step, class Move>
  TREFOIL_INLINE void walk(const Site& site, int group, const Move& move) const {
    TREFOIL_UNROLL
    for (int i = 0; i < N; i += Step) {
      const int component = group * N + i;
      if (N != 12 && component >= components_) return;
      const int run = by_run_.quotient(component);
      const int place = ((run + flip_) & 1) * dense_.sources * dense_.stride + component - (run - run / 2) * run_;
      move(*reinterpret_cast<Entries<Step>*>(site.entries + place), i);
    }
  }

  sdk::Geometry geometry_;
  sdk::Divisor by_run_, by_block_[dimensions];
  int block_[dimensions] = {}, blocks_[dimensions] = {};
  Dense dense_;
  int part_, components_, run_, flip_, kinds_, width_, shift_, slot_shift_, negated_from_, face_;
  bool paired_;
};

template <class Format, int N>
struct Pack {
  static constexpr int lanes = 1;

  Places places;
  sdk::BatchView<Format, N> fields;
  int first_source;
  bool negates;

  TREFOIL_INLINE void operator()(sdk::Site<1> site, int item) const {
    const int source = item / fields.groups;
    const int group = item % fields.groups;
    const Places::Site place = places.find(site, first_source + source);
    auto values = place.counts ? sdk::convert<float>(fields[source].load(site, group)) : sdk::zero<float, N>();
    TREFOIL_UNROLL
    for (int i = 0; i < N; ++i) {
      if (negates) values[i] = places.sign(group * N + i) * values[i];
    }
    places.visit<N>(place, group, [&]<class Entries>(Entries& entries, int i) {
      Entries moved;
      for (int n = 0; n < Entries::size; ++n) moved.values[n] = values[i + n];
      entries = moved;
    });
  }
};

template <class Format, int N>
struct Unpack : Pack<Format, N> {
  bool adds;

  TREFOIL_INLINE void operator()(sdk::Site<1> site, int item) const {
    const auto field = this->fields[item / this->fields.groups];
    const int group = item % field.groups;
    const Places& from = this->places;
    auto values = sdk::zero<float, N>();
    from.visit<N>(from.find(site, this->first_source + item / field.groups), group,
                  [&]<class Entries>(const Entries moved, int i) {
                    for (int n = 0; n < Entries::size; ++n) values[i + n] = moved.values[n];
                  });
    TREFOIL_UNROLL
    for (int i = 0; i < N; ++i) {
      if (this->negates) values[i] = from.sign(group * N + i) * values[i];
    }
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
          places, {fields, chunk, part}, chunk.first, placement.negated_from < space.components};
      sdk::for_each(*space.backend, {space.lattice->sites_in(part)}, chunk.count * kernel.fields.groups,
                    finish(kernel));
    });
  });
}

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
