// Linear algebra on batches of fields: the i-th field of each argument meets the i-th coefficient.
// Sums are taken in double over all ranks, in an order that depends on neither the thread count nor the batch.
#pragma once

#include "trefoil/field.hpp"
#include "trefoil/scalars.hpp"

namespace trefoil {

void set_zero(Fields x);

/// y = a x + b y. The precisions may differ. If b is the constant 0, y is not read.
void axpby(const Coefficient& a, Fields x, const Coefficient& b, Fields y);

/// axpby, returning |y|^2.
Scalars axpby_norm2(const Coefficient& a, Fields x, const Coefficient& b, Fields y);

/// x += a p, and then p = r + b p, in one pass. x may have a finer precision than p and r.
void axpy_xpby(const Coefficient& a, Fields p, Fields x, Fields r, const Coefficient& b);

/// The precisions may differ.
inline void copy(Fields to, Fields from) { axpby(1.0, from, 0.0, to); }

Scalars norm2(Fields x);

/// x^dagger y
Scalars dot(Fields x, Fields y);

/// x^dagger y on each global time slice, for fields on all sites.
std::vector<Complex> dot_by_time(const Field& x, const Field& y);

/// |x|. Waits for the device.
double norm(const Field& x);

}  // namespace trefoil
