#include "pieces.hpp"

#include <algorithm>
#include <functional>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::host {

Pieces part_of(const Pieces& pieces, std::size_t first, std::size_t doubles) {
  Pieces part;
  for (const std::span<double> piece : pieces) {
    const std::size_t skipped = std::min(first, piece.size());
    const std::size_t taken = std::min(doubles, piece.size() - skipped);
    if (taken > 0) part.push_back(piece.subspan(skipped, taken));
    first -= skipped;
    doubles -= taken;
  }
  return part;
}

double* PieceLists::add(int count, void* const* pieces) {
  double* const token = &tokens_[added_++ % tokens_.size()];
  lists_[token].assign(pieces, pieces != nullptr && count > 0 ? pieces + count : pieces);
  return token;
}

Pieces PieceLists::resolve(const double* array, std::size_t doubles) const {
  constexpr std::less<> before;
  if (before(array, &tokens_.front()) || before(&tokens_.back(), array)) return {{const_cast<double*>(array), doubles}};
  const auto found = lists_.find(array);
  if (found == lists_.end()) {
    throw InputError("a result of trefoil_pieces serves only the next call; ask for it again");
  }
  const std::vector<void*>& list = found->second;
  if (list.empty()) throw InputError("trefoil_pieces got no pieces; give a list, and a count of 1 or more");
  if (doubles % list.size() != 0) {
    throw InputError(text("an array of {} doubles has no {} pieces of equal size", doubles, list.size()));
  }
  Pieces pieces;
  for (void* const piece : list) {
    if (piece == nullptr) throw InputError(text("piece {} of an array is NULL", pieces.size()));
    pieces.emplace_back(static_cast<double*>(piece), doubles / list.size());
  }
  return pieces;
}

}  // namespace trefoil::host
