// The one kind of field: sites x complex components x precision, laid out as its backend likes.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "trefoil/core/types.hpp"
#include "trefoil/field/buffer.hpp"
#include "trefoil/field/lattice.hpp"

namespace trefoil {

/// All that is known of a field except its values.
struct Space {
  std::shared_ptr<Backend> backend;
  std::shared_ptr<const Lattice> lattice;
  int components = 0;  ///< Complex numbers per site. A spinor has 12, at 3 * spin + colour.
  Precision precision = Precision::double_;
  Sites sites = Sites::all;

  Space with(Precision other) const { return {backend, lattice, components, other, sites}; }
  Space with(Sites other) const { return {backend, lattice, components, precision, other}; }

  /// The lattice's parts that the space covers are [first_part(), end_part()).
  int first_part() const { return sites == Sites::odd ? 1 : 0; }
  int end_part() const { return sites == Sites::even ? 1 : lattice->parts(); }

  std::int64_t local_sites() const;
  /// The memory of one field on this rank.
  std::size_t bytes() const;

  bool operator==(const Space& other) const;
};

/// "12 components in half on the odd sites of 4x4x4x8"
std::string to_string(const Space& space);

/// A handle, like std::span: copies share the values, and `const` protects the handle only. Each part of the lattice
/// has storage of its own. The first values are undefined.
class Field {
 public:
  explicit Field(Space space);

  const Space& space() const { return space_; }
  Backend& backend() const { return *space_.backend; }
  const Lattice& lattice() const { return *space_.lattice; }
  const Buffer& storage(int part) const { return parts_[part]; }

  /// The sites of one parity, sharing their values with this field.
  Field operator[](Parity parity) const;

 private:
  Space space_;
  std::array<Buffer, 2> parts_;
};

/// A batch of fields of one space, borrowed for the length of a call.
class Fields : public std::span<const Field> {
 public:
  Fields(std::span<const Field> fields) : span(fields) {}
  Fields(const std::vector<Field>& fields) : span(fields) {}
  Fields(const Field& field) : span(&field, 1) {}

  const Space& space() const { return front().space(); }
};

std::vector<Field> make_fields(const Space& space, std::size_t count);

/// One parity of each field.
std::vector<Field> restrict_to(Parity parity, Fields fields);

/// Throws std::invalid_argument unless there are `count` fields, all of `space`.
void require_space(Fields fields, const Space& space, std::size_t count);

}  // namespace trefoil
