// Formats for the links and the clover term that spend no bits on exponents. A GPU's hop is bound by reading them.
#pragma once

#include "trefoil/sdk/packed_format.hpp"

namespace trefoil::twisted_clover {

using sdk::Packed;

/// Links need no scale of their own. With all three rows they need not be unitary, and then keep their exponents.
template <class Format, int LinkSize>
using LinkFormat =
    std::conditional_t<std::is_same_v<Format, sdk::Half>, sdk::UnitHalf,
                       std::conditional_t<sdk::on_gpu && LinkSize == 6, Packed<typename Format::Real, false>, Format>>;

/// The term in double also serves the forces.
template <class Format>
using CloverFormat =
    std::conditional_t<sdk::on_gpu && std::is_same_v<Format, sdk::Single>, Packed<float, true>, Format>;

}  // namespace trefoil::twisted_clover
