#include "trefoil/field/halo.hpp"

#include <utility>

#include "grids.hpp"
#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/backend.hpp"
#include "trefoil/field/field_access.hpp"

namespace trefoil {
namespace {

Space on_box(Space space, const Coordinate& extents) {
  space.lattice = std::make_shared<Lattice>(extents);
  return space;
}

Coordinate margin_of(const Lattice& lattice, int depth) {
  Coordinate margin{};
  for (int d = 0; d < dimensions; ++d) margin[d] = lattice.has_halo(d) ? depth : 0;
  return margin;
}

Coordinate bordered_extents(const Lattice& lattice, int depth) {
  Coordinate extents = margin_of(lattice, 2 * depth);
  for (int d = 0; d < dimensions; ++d) extents[d] += lattice.local()[d];
  return extents;
}

Coordinate slab_extents(const Lattice& lattice, int depth, int direction) {
  Coordinate extents = bordered_extents(lattice, depth);
  extents[direction] = depth;
  return extents;
}

}  // namespace

void HaloExchange::Copies::add(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (!runs.empty() && runs.back().to + runs.back().bytes == to && runs.back().from + runs.back().bytes == from) {
    runs.back().bytes += bytes;
  } else {
    runs.push_back({to, from, bytes});
  }
}

void HaloExchange::Copies::queue(Backend& backend) const {
  for (const Run& run : runs) backend.side_copy(run.to, run.from, run.bytes);
}

HaloExchange::HaloExchange(std::shared_ptr<Backend> backend, const Lattice& lattice, const Buffer& sent,
                           const Buffer& received, const std::vector<Face>& faces)
    : backend_(std::move(backend)),
      communicator_(lattice.communicator()),
      transport_(backend_->transport_among(communicator_)) {
  Copies outward;
  std::size_t remote_bytes = 0;
  backend_->traffic.halo_exchanges += faces.empty() ? 0 : 1;
  for (const Face& face : faces) {
    backend_->traffic.halo_bytes += face.bytes;
    const std::byte* const from = sent.data() + face.offset;
    std::byte* const to = received.data() + face.offset;
    const auto neighbour = [&](int sign) {
      return lattice.neighbour_rank(face.direction, sign * face.step) +
             lattice.neighbour_rank(face.second_direction, sign * face.second_step) - communicator_.rank();
    };
    const bool stays =
        lattice.grid()[face.direction] == 1 && (face.second_step == 0 || lattice.grid()[face.second_direction] == 1);
    if (stays && transport_ == nullptr) {
      outward.add(to, from, face.bytes);
    } else {
      messages_.push_back({neighbour(+1), neighbour(-1), from, to, face.bytes});
      remote_bytes += face.bytes;
    }
  }
  if (messages_.empty()) {  // Copies on the device alone take less time than a change of queue.
    for (const Copies::Run& run : outward.runs) backend_->queue_copy(run.to, run.from, run.bytes);
    return;
  }
  if (transport_ != nullptr) {
    backend_->side_fork();
    transport_->exchange(messages_, backend_->native_side_queue());
    return;
  }
  if (!backend_->uses_host_memory() && !communicator_.reaches_memory_of(backend_->name())) {
    staging_ = Buffer(backend_, 2 * remote_bytes, Memory::staging);
    std::byte* next = staging_.data();
    for (Message& message : messages_) {
      outward.add(next, std::exchange(message.send, next), message.bytes);
      inward_.add(std::exchange(message.receive, next + remote_bytes), next + remote_bytes, message.bytes);
      next += message.bytes;
    }
  }
  backend_->side_fork();
  outward.queue(*backend_);
  if (backend_->uses_host_memory()) transfer_ = communicator_.start(messages_);
}

void HaloExchange::finish() {
  if (messages_.empty()) return;
  if (transport_ != nullptr) return backend_->side_join();
  if (!transfer_) {
    backend_->side_wait();
    transfer_ = communicator_.start(messages_);
  }
  transfer_->wait();
  // The next exchange may get the same staging memory: it too waits for the side queue before the host writes there.
  inward_.queue(*backend_);
  backend_->side_join();
}

void require_halo_depth(const Lattice& lattice, int depth, const std::string& node_path) {
  for (int d = 0; d < dimensions; ++d) {
    if (!lattice.has_halo(d) || lattice.local()[d] >= depth) continue;
    const std::string remedy = lattice.grid()[d] == 1
                                   ? "force no halo there"
                                   : grid_remedy(lattice.global(), lattice.communicator().size(), depth);
    throw InputError(node_path,
                     text("this node reads {} sites away, and on the grid {} the local {} extent is only {}; {}", depth,
                          to_string(lattice.grid(), ","), axis_names[d], lattice.local()[d], remedy));
  }
}

BorderedField with_border(const Field& field, int depth) {
  const Lattice& lattice = field.lattice();
  const Coordinate margin = margin_of(lattice, depth);
  if (!lattice.has_halos()) return {field, margin};

  const Field whole(on_box(field.space(), bordered_extents(lattice, depth)));
  copy_box(whole, margin, field, {}, lattice.local());
  // Each direction's slabs span the borders of the directions before it, which is how the corners arrive.
  for (int d = 0; d < dimensions; ++d) {
    if (!lattice.has_halo(d)) continue;
    if (depth > lattice.local()[d]) throw std::invalid_argument("a border is deeper than the local lattice");
    const Coordinate extents = slab_extents(lattice, depth, d);
    const Field sent(on_box(field.space(), extents));
    const Field received(sent.space());
    for (const int step : {+1, -1}) {
      Coordinate from{};
      Coordinate to{};
      from[d] = step > 0 ? lattice.local()[d] : depth;
      to[d] = from[d] - step * lattice.local()[d];
      copy_box(sent, {}, whole, from, extents);
      for (int part = 0; part < sent.lattice().parts(); ++part) {
        const Face face{d, step, 0, sent.storage(part).size()};
        HaloExchange(field.space().backend, lattice, sent.storage(part), received.storage(part), {face}).finish();
      }
      copy_box(whole, to, received, {}, extents);
    }
  }
  return {whole, margin};
}

std::size_t border_bytes(const Space& space, int depth) {
  const Lattice& lattice = *space.lattice;
  if (!lattice.has_halos()) return 0;
  std::size_t slab = 0;
  for (int d = 0; d < dimensions; ++d) {
    if (lattice.has_halo(d)) slab = std::max(slab, on_box(space, slab_extents(lattice, depth, d)).bytes());
  }
  return on_box(space, bordered_extents(lattice, depth)).bytes() + 2 * slab;
}

}  // namespace trefoil
