// Batches of matrix products on a GPU.
#pragma once

#include <cstddef>
#include <string>

#include "trefoil/core/component.hpp"
#include "trefoil/core/types.hpp"

namespace trefoil::slater {

/// A row-major matrix of each member of a batch. Strides count numbers.
struct Operand {
  void* data;
  int row_stride;
  std::size_t batch_stride;
  bool transposed = false;  ///< Without a conjugate.
};

/// c = alpha a b + beta c, where c is rows x columns. If beta is 0, c is not read.
struct Product {
  int batch;
  int rows;
  int columns;
  int inner;
  double alpha;
  Operand a;
  Operand b;
  double beta;
  Operand c;
};

/// A vendor's library, as a plugin of its own, so that all else works without it.
class VendorProducts : public Component {
 public:
  static constexpr const char* service = "slater_products";

  virtual std::string name() const = 0;
  virtual void multiply(const Product& product, Precision precision, bool complex) = 0;
};

}  // namespace trefoil::slater
