// The identities that a level must obey, tried on noise.
#pragma once

#include <map>
#include <string>

#include "trefoil/linear/operator.hpp"
#include "trefoil/service/coarse.hpp"

namespace trefoil::multigrid {

/// Its checks throw std::runtime_error if one fails by more than the rounding of the stored matrices explains.
class SelfCheck {
 public:
  SelfCheck(std::string path, Precision storage) : path_(std::move(path)), limit_(100 * epsilon(storage)) {}

  /// P^dagger P = 1, and P P^dagger v = v.
  void of_prolongator(const Prolongator& p, Fields vectors, const Space& coarse);

  /// The matrix is P^dagger M P, and so are their adjoints.
  void of_operator(const CoarseMatrix& matrix, const Prolongator& p, const Operator& finer, const Space& coarse);

  /// The largest deviations so far.
  void describe(Json& report) const;

 private:
  /// Overwrites `got`.
  void compare(const std::string& key, const std::string& claim, const Field& got, const Field& wanted);

  std::string path_;
  double limit_;
  std::map<std::string, double> worst_;
};

}  // namespace trefoil::multigrid
