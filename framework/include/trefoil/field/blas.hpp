// Linear algebra on batches of fields: the i-th field of each argument meets the i-th coefficient.
// Sums are taken in double over all ranks, in an order that depends on neither the thread count nor the batch.
#pragma once

#include "trefoil/field/field.hpp"
#include "trefoil/field/scalars.hpp"

namespace trefoil {

void set_zero(Fields x);

/// Takes the memory of x now, and leaves its values undefined. A host gives memory only once it is written, so there
/// `like` is copied into each field, by the threads that will use it.
void occupy(Fields x, const Field& like);

/// y = a x + b y. The precisions may differ. If b is the constant 0, y is not read.
void axpby(const Coefficient& a, Fields x, const Coefficient& b, Fields y);

/// axpby, returning |y|^2.
Scalars axpby_norm2(const Coefficient& a, Fields x, const Coefficient& b, Fields y);

/// x += a p, and then p = r + b p, in one pass. x may have a finer precision than p and r.
void axpy_xpby(const Coefficient& a, Fields p, Fields x, Fields r, const Coefficient& b);

/// Takes steps that were put off, for several pairs of p and x that share the fields r. For each r[k] in turn,
///
///   p[i] = r[k] + beta[n] p[i], and then x[i] += alpha[n] p[i],   with n = i r.size() + k.
///
/// It reads and writes each p and x once, and takes at most `most_deferred_steps`. p and x have the precision of r, but
/// at least single.
void take_deferred_steps(Fields r, std::span<const double> beta, Fields p, std::span<const double> alpha, Fields x);
inline constexpr int most_deferred_steps = 16;

/// The precisions may differ.
inline void copy(Fields to, Fields from) { axpby(1.0, from, 0.0, to); }

Scalars norm2(Fields x);

/// x^dagger y
Scalars dot(Fields x, Fields y);

/// basis[i]^dagger y, in one sum over ranks; y comes from memory once for every 16 fields of the basis.
/// For a batch of y, `basis` holds one basis after the other, all of one length, and so does the result.
Scalars dots(Fields basis, Fields y);

/// y = sum_i a[i] basis[i] + b y, returning |y|^2. Batches are as for `dots`: `a` has one value per field of `basis`,
/// and `b` one per y. y is no part of the basis, and may have a finer precision. If b is the constant 0, y is not read.
Scalars combine(const Coefficient& a, Fields basis, const Coefficient& b, Fields y);

/// The root of the mean over sites of |r(site)|^2 / |x(site)|^2. A site where x is zero counts as 1. Waits.
double heavy_quark_residual(const Field& r, const Field& x);

/// Cuts the global lattice into blocks, colours them like a chessboard, and zeroes x on those of the other colour.
/// The block at the origin is even.
void keep_blocks(Fields x, const Coordinate& block, Parity colour);

/// x^dagger y on each global time slice, for fields on all sites.
std::vector<Complex> dot_by_time(const Field& x, const Field& y);

/// |x|, also where its square is beyond the range of double. These wait for the device.
double norm(const Field& x);
/// The same for a batch, from its `norm2`.
std::vector<double> norms(Fields x, const Scalars& squares);

}  // namespace trefoil
