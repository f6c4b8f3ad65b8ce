#include "mixings.hpp"

#include <Eigen/LU>
#include <nlohmann/json.hpp>

#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::moebius {
namespace {

/// Its index is chirality Ls + s, so it has two blocks.
using Dense = Eigen::MatrixXd;

Dense diagonal_at(const Config& config, const std::string& key, int ls) {
  const Json& stated = config.json().at(key);
  if (stated.is_array() && std::ssize(stated) != ls) {
    config.fail(key,
                text("it has {} numbers, and `ls` is {}; give one number, or one for each slice", stated.size(), ls));
  }
  Dense matrix = Dense::Zero(2 * ls, 2 * ls);
  for (int n = 0; n < 2 * ls; ++n) matrix(n, n) = stated.is_array() ? stated[n % ls] : stated;
  return matrix;
}

Mixing sparse(const std::shared_ptr<Backend>& backend, const Dense& matrix) {
  const auto ls = static_cast<int>(matrix.rows() / 2);
  const auto width = static_cast<int>((matrix.array() != 0).rowwise().count().maxCoeff());
  std::vector<Mixing::Entry> entries;
  for (int row = 0; row < 2 * ls; ++row) {
    for (int column = 0; column < ls; ++column) {
      const double weight = matrix(row, row / ls * ls + column);
      if (weight != 0) entries.push_back({weight, static_cast<float>(weight), column});
    }
    entries.resize((row + 1) * width, {0, 0, row % ls});
  }
  const bool scalar = matrix == matrix(0, 0) * Dense::Identity(2 * ls, 2 * ls);
  return {backend, std::move(entries), width, scalar ? std::optional(matrix(0, 0)) : std::nullopt};
}

}  // namespace

Mixing::Mixing(const std::shared_ptr<Backend>& backend, std::vector<Entry> entries, int width,
               std::optional<double> scalar)
    : host_entries_(std::move(entries)),
      entries_(backend, host_entries_.size() * sizeof(Entry)),
      width_(width),
      scalar_(scalar) {}

const Mixing::Entry* Mixing::entries() const {
  if (!uploaded_) entries_.backend().copy_bytes(entries_.data(), host_entries_.data(), entries_.size());
  uploaded_ = true;
  return entries_.as<Entry>();
}

Mixings Mixings::of(const Config& config) {
  const int ls = config.get<int>("ls");
  const double wilson = 4 - config.get<double>("m5");
  const Dense one = Dense::Identity(2 * ls, 2 * ls);
  Dense lambda = 0 * one;
  for (int s = 0; s < ls; ++s) {
    const int below = (s + ls - 1) % ls;
    lambda(s, below) = lambda(ls + below, ls + s) = s == 0 ? -config.get<double>("mass") : 1;
  }
  const Dense c5 = diagonal_at(config, "c5", ls);
  const Dense b = diagonal_at(config, "b5", ls) + c5.lazyProduct(lambda);
  const Dense a = wilson * b + one - lambda;
  const Dense inverse = a.inverse();
  constexpr double worst_condition = 1e10;
  if (!(a.norm() * inverse.norm() < worst_condition)) {
    throw InputError(config.path(),
                     "these b5, c5, m5 and mass make the site-local part of the operator singular; check them");
  }
  const auto made = [&](const Dense& matrix) { return sparse(config.context().backend(), matrix); };
  const auto blocks = [&](Adjoint adjoint) {
    const auto turned = [&](const Dense& matrix) {
      return made(adjoint == Adjoint::no ? matrix : Dense(matrix.transpose()));
    };
    return Blocks{turned(a), turned(inverse), turned(b), turned(b.lazyProduct(inverse))};
  };
  return {{blocks(Adjoint::no), blocks(Adjoint::yes)}, made(one), made(c5 / 2), made(one - wilson * c5)};
}

}  // namespace trefoil::moebius
