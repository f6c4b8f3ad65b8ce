// The one halo exchange. It moves bytes; what they mean is up to the kernels that pack and read them.
#pragma once

#include <memory>
#include <vector>

#include "trefoil/field/communicator.hpp"
#include "trefoil/field/field.hpp"
#include "trefoil/field/transport.hpp"

namespace trefoil {

/// The bytes that go to the rank one `step` (+1 or -1) along `direction`. What comes from the other side takes the same
/// place in the receiving buffer.
struct Face {
  int direction;
  int step;
  std::size_t offset;
  std::size_t bytes;
  int second_direction = 0;  ///< For a diagonal neighbour, which is also `second_step` along this other direction.
  int second_step = 0;
};

/// Queue the kernels that pack, construct the exchange, queue the work that needs no halo, call `finish`, and then
/// queue the rest. A rank that is its own neighbour copies on the device.
class HaloExchange {
 public:
  HaloExchange(std::shared_ptr<Backend> backend, const Lattice& lattice, const Buffer& sent, const Buffer& received,
               const std::vector<Face>& faces);
  /// Whether anything is left for `finish` to wait for.
  bool travels() const { return !messages_.empty(); }
  void finish();

 private:
  /// Adjacent copies are merged, since each costs a GPU some microseconds.
  struct Copies {
    struct Run {
      std::byte* to;
      const std::byte* from;
      std::size_t bytes;
    };

    void add(std::byte* to, const std::byte* from, std::size_t bytes);
    void queue(Backend& backend) const;

    std::vector<Run> runs;
  };

  std::shared_ptr<Backend> backend_;
  Communicator& communicator_;
  Transport* transport_;  ///< Null if the communicator moves the messages.
  std::vector<Message> messages_;
  Buffer staging_;
  Copies inward_;
  std::unique_ptr<Transfer> transfer_;
};

/// A rank's part of a field, surrounded by its neighbours' sites, corners included.
struct BorderedField {
  Field field;        ///< On a lattice of its own, larger by twice the margin. Local site x is at x + margin.
  Coordinate margin;  ///< Zero in a direction without halos, where `field` wraps round by itself.
};

/// Throws an InputError if the lattice is split into pieces that are thinner than `depth`. A node that reads so far
/// calls it in its constructor, so that `trefoil check` finds that.
void require_halo_depth(const Lattice& lattice, int depth, const std::string& node_path = "");

/// For a field on all sites, and a depth no larger than the local extents. Without halos, nothing is copied.
BorderedField with_border(const Field& field, int depth);

/// The memory that `with_border` needs.
std::size_t border_bytes(const Space& space, int depth);

}  // namespace trefoil
