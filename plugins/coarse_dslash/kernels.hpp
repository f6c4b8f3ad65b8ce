// What the coarse operator and the prolongator ask of a backend.
//
// Both are many small matrix products. So fields are first packed into plain vectors, one per coarse site and source;
// one kernel multiplies, and the result is unpacked.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "trefoil/field/backend.hpp"
#include "trefoil/linear/stencil_operator.hpp"

namespace trefoil::coarse_dslash {

/// A complex number in single.
struct Number;

inline constexpr std::size_t number_bytes = 2 * sizeof(float);

/// Numbers as [vector][source][stride], of which a kernel uses those from `offset` on.
struct Dense {
  Number* data = nullptr;
  int sources = 0;
  int stride = 0;
  int offset = 0;

  Dense from(int first) const { return {data, sources, stride, offset + first}; }
};

/// Owns what a Dense points to.
class DenseBuffer {
 public:
  DenseBuffer(const std::shared_ptr<Backend>& backend, std::size_t vectors, std::size_t sources, int stride)
      : buffer_(backend, vectors * sources * stride * number_bytes),
        sources_(static_cast<int>(sources)),
        stride_(stride) {}

  Dense view() const { return {buffer_.as<Number>(), sources_, stride_}; }
  const Buffer& buffer() const { return buffer_; }
  void clear() const { buffer_.backend().fill_bytes(buffer_.data(), 0, buffer_.size()); }

 private:
  Buffer buffer_;
  int sources_;
  int stride_;
};

/// Equal matrices, cut into panels of rows: [matrix][panel][column][row]. Each column has a scale. In half, an entry is
/// one word as in sdk::UnitHalf; in single, a panel's column holds its real parts and then its imaginary ones.
struct Matrices {
  std::byte* entries;
  float* scales;
  int count, rows, columns;
  int panel_rows, panels;
  bool half;
};

/// The rows of a panel that suit the product.
int panel_rows_for(int rows);

/// Owns what a Matrices points to.
class MatrixBuffer {
 public:
  MatrixBuffer() = default;
  MatrixBuffer(const std::shared_ptr<Backend>& backend, int count, int rows, int columns, Precision storage)
      : shape_{nullptr, nullptr, count, rows, columns, panel_rows_for(rows), 0, storage == Precision::half} {
    shape_.panels = (rows - 1) / shape_.panel_rows + 1;
    const std::size_t all_columns = std::size_t{1} * count * columns;
    entries_ = Buffer(backend, all_columns * shape_.panels * shape_.panel_rows * number_bytes / (shape_.half ? 2 : 1));
    scales_ = Buffer(backend, all_columns * sizeof(float));
  }

  Matrices view() const {
    Matrices matrices = shape_;
    matrices.entries = entries_.data();
    matrices.scales = scales_.as<float>();
    return matrices;
  }

 private:
  Matrices shape_{};
  Buffer entries_;
  Buffer scales_;
};

/// Where the components of a field lie in a Dense. The vector is kinds * (block >> shift) + chirality, with blocks in
/// lexicographic order. Within it, a site's `width` entries start at width * (its position in the block >> slot_shift).
struct Placement {
  Coordinate block = {1, 1, 1, 1};
  int shift = 0;
  Chirality chirality;
  int kinds = 1;
  int width;
  int slot_shift = 0;
  int negated_from = 1 << 30;              ///< The components from this one on change their sign.
  std::optional<int> face = std::nullopt;  ///< If given, sites that are not on this face of their block count as zero,
  bool skips_zeros = false;                ///< and with this, their entries may be left alone.
};

/// Between one part of each field and the sources of `dense`. Entries to which no component belongs are left alone.
void pack(Dense dense, Fields fields, int part, const Placement& placement);
void unpack(Fields fields, int part, Dense dense, const Placement& placement, bool add);

/// The matrices that a launch takes: the first `count`, or so many of a list in device memory.
struct Selection {
  int count;
  const int* list = nullptr;

  constexpr int operator[](int n) const { return list != nullptr ? list[n] : n; }
};

/// weight * sum over `count` terms t from `first` on of A[m]_t in[vector], where A[m]_t is `length` columns of matrix
/// m from `column_of(t)` on. With a table, the vector is table[8 m + t], and a negative entry n stands for the vector
/// ~n of `ghosts`. Without one, it is the same columns of the vector m.
struct Factor {
  Matrices a;
  Dense in;
  int length = a.columns;
  float weight = 1;
  int first = 0;
  int count = 1;
  const int* table = nullptr;
  Dense ghosts = {};
  int gap = 0;                     ///< The columns before each term that no term has.
  Selection selected = {a.count};  ///< That of a product's first factor counts.

  constexpr int column_of(int term) const { return term * (gap + length) + gap; }
};

/// Turns a result y into x + weight (b - y).
struct Step {
  Dense x, b;
  Complex weight;
};

/// out[m] = the sum of one or two factors, whose matrices agree in count, rows and storage.
void multiply(const Backend& backend, Dense out, const Factor& first,
              const std::optional<Factor>& second = std::nullopt, const std::optional<Step>& step = std::nullopt);

/// Both hops of M = D + H, or of its Schur complement, from one reading of half the links.
///
/// Let x be a site of parity p, and y one of the other parity. Since Y_-f(y + f) = gamma_5 Y_f(y)^dagger gamma_5, the
/// eight links at y serve the hop to y and the hop back:
///
///   first hop    s(y)   = sum_f Y_f(y) psi(y + f)
///                out(y) = D(y) psi(y) + s(y), for M only
///                h_f(y) = gamma_5 Y_f(y)^dagger gamma_5 chi(y)
///   second hop   out(x) = D(x) psi(x) + weight sum_f h_-f(x + f)
///
/// For M, chi = psi and the weight is 1. For the Schur complement, chi = D^-1 s and the weight is -1.
/// Storing the eight h_f pays while the links are far larger than the vectors.
///
/// The kernels read the matrices before earlier kernels have ended, so another kernel has to run between the one that
/// writes those and them.
class FusedHops {
 public:
  /// What a hop also writes, for other ranks. If a site's entry n of the table is negative for the face f, the vector
  /// that crosses that face goes to the slot ~n + shifts[f]. `slots` may be null.
  struct Outgoing {
    Dense slots;
    int shifts[2 * dimensions];
  };

  /// `hops` is Y and psi, and source f of `hop_terms` gets h_f. With `out`, `local` is D and psi, and `step` applies to
  /// `out`. Without it, the matrix of `local` is D^-1. The weights of the factors are ignored.
  struct FirstHop {
    Factor hops, local;
    Dense hop_terms;
    int positive;       ///< As in CoarseKernels::hops.
    Outgoing outgoing;  ///< Gets h_f.
    std::optional<Dense> out = std::nullopt;
    std::optional<Step> step = std::nullopt;
  };

  /// weight sum_f h_-f(x + f). `table` and `ghosts` are as in Factor.
  struct SecondHop {
    Dense hop_terms;
    const int* table;
    Dense ghosts;
    float weight;
    Outgoing outgoing = {};  ///< Gets `out`.
  };

  virtual ~FusedHops() = default;

  virtual bool suits(const Matrices& hops, int sources) const = 0;
  virtual void first_hop(const Backend& backend, const FirstHop& hop) const = 0;

  /// out = diagonal + hop, with the step, if any.
  virtual void second_hop(const Backend& backend, Dense out, const Factor& diagonal, const SecondHop& hop,
                          const std::optional<Step>& step) const = 0;
};

/// Null if the backend has none.
std::unique_ptr<FusedHops> fused_hops();

/// to[n] = from[table[n]] for n below `count`.
void gather(const Backend& backend, Dense to, Dense from, const int* table, int count);

/// How a Dense holds matrices: a source is a column, or with `adjoint` a conjugated row. Entries whose row and column
/// lie on opposite sides of `split` change their sign. With a `table` as in Factor, matrix m is read at its neighbour
/// `face`.
struct Reading {
  bool adjoint = false;
  int split = 0;
  const int* table = nullptr;
  int face = 0;
  Dense ghosts = {};
};

/// Sets `count` columns from `first` on.
void store_columns(const Backend& backend, const Matrices& matrices, int first, int count, Dense from,
                   Reading reading = {});

/// Source j gets the column first + j of the matrices, counted through `kinds` consecutive ones, and zero in the rest.
void load_columns(const Backend& backend, Dense to, const Matrices& matrices, int first, int kinds);

/// Gram-Schmidt on the sources of each of `count` vectors.
void orthonormalise_sources(const Backend& backend, Dense vectors, int count);

/// d[m] += i twist gamma_5 - the sum of the square blocks of hops[m]. gamma_5 is -1 from the row `positive` on.
void subtract_hops(const Backend& backend, Dense d, const Matrices& hops, float twist, int positive);

/// Inverts `count` square matrices, and destroys them.
void invert(const Backend& backend, Dense inverses, Dense matrices, int count);

/// These two take one square matrix, whose columns are the sources of all vectors.
void set_unit_matrix(const Backend& backend, Dense matrix);

/// Leaves the inverse in `matrix` and its adjoint in `adjoint`, which may swap their memory. It pivots only within the
/// rows of a vector. With a twist, that meets no singular block.
void invert_by_blocks(const Backend& backend, Dense& matrix, Dense& adjoint);

}  // namespace trefoil::coarse_dslash
