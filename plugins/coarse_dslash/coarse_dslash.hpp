// The fast versions of what coarse.hpp describes.
#pragma once

#include "trefoil/service/coarse.hpp"

namespace trefoil::coarse_dslash {

std::unique_ptr<Prolongator> make_prolongator(const Aggregation& aggregation, Precision storage);
std::shared_ptr<CoarseHops> make_hops(const Space& space, int positive, Precision storage);
std::unique_ptr<CoarseMatrix> make_matrix(std::shared_ptr<const CoarseHops> hops);

}  // namespace trefoil::coarse_dslash
