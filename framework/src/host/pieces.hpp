// A host's arrays, each of which lies in one piece or in several.
#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

namespace trefoil::host {

/// The memory of an array, in its order. It may be the device's.
using Pieces = std::vector<std::span<double>>;

/// The memory of so many doubles, from number `first` on.
Pieces part_of(const Pieces& pieces, std::size_t first, std::size_t doubles);

/// What trefoil_pieces has been given since the last call ended.
class PieceLists {
 public:
  /// Returns the address that stands for the list.
  double* add(int count, void* const* pieces);
  void clear() { lists_.clear(); }

  /// For an address of `add`, or that of a whole array. Throws an InputError if a list cannot be an array of this size.
  Pieces resolve(const double* array, std::size_t doubles) const;

 private:
  std::array<double, 64> tokens_{};  ///< Their addresses are used in turn, so that one of an earlier call shows.
  std::size_t added_ = 0;
  std::map<const double*, std::vector<void*>> lists_;
};

}  // namespace trefoil::host
