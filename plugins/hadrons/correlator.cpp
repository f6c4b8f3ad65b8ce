#include "correlator.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numbers>
#include <numeric>

#include "spin.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::hadrons {
namespace {

/// By rising n^2, and then with n_x slowest.
std::vector<std::array<int, 3>> momenta_up_to(int largest_square) {
  const auto square = [](const std::array<int, 3>& n) { return n[0] * n[0] + n[1] * n[1] + n[2] * n[2]; };
  const int reach = static_cast<int>(std::sqrt(largest_square));
  const int side = 2 * reach + 1;
  std::vector<std::array<int, 3>> list;
  for (int i = 0; i < side * side * side; ++i) {
    const std::array n{i / (side * side) - reach, i / side % side - reach, i % side - reach};
    if (square(n) <= largest_square) list.push_back(n);
  }
  std::ranges::stable_sort(list, {}, square);
  return list;
}

/// Overwrites the numbers of an array [momentum][t][re, im].
void fill(Json& rows, const Correlator& correlator) {
  auto value = correlator.begin();
  for (Json& row : rows) {
    for (Json& pair : row) {
      pair[0].get_ref<double&>() = value->real();
      pair[1].get_ref<double&>() = value->imag();
      ++value;
    }
  }
}

}  // namespace

Complex crossing_phase(const Theta& theta, int origin, int distance, const Lattice& lattice) {
  const bool crosses = origin + distance >= lattice.global()[time_direction];
  const double turn = crosses ? std::fmod(theta[time_direction], 2) : 0;
  return std::abs(turn) == 1 ? -1 : std::polar(1.0, std::numbers::pi * turn);
}

Momenta::Momenta(const Config& config, std::shared_ptr<const Lattice> lattice) : lattice_(std::move(lattice)) {
  const Json& momenta = config.json().at("momenta");
  numbers_ = momenta.is_array() ? momenta.get<decltype(numbers_)>() : momenta_up_to(momenta);
}

Projection Momenta::projection(const Coordinate& origin, const Theta& theta) const {
  Projection made{{}, origin};
  for (const auto& n : numbers_)
    made.momenta.push_back({n[0] + theta[0] / 2, n[1] + theta[1] / 2, n[2] + theta[2] / 2});
  return made;
}

void Momenta::add_traces(Correlator& sum, Complex weight, const SpinMatrix& matrix,
                         const std::vector<SpinBlock>& blocks) {
  const SpinMatrix weighted = weight * matrix;
  for (std::size_t n = 0; n < sum.size(); ++n) sum[n] += trace(weighted, blocks[n]);
}

void Momenta::count_from(const Coordinate& origin, const Theta& theta, Correlator& correlator) const {
  const int start = origin[time_direction];
  const Complex phase = crossing_phase(theta, start, times(), *lattice_);
  for (auto row = correlator.begin(); row != correlator.end(); row += times()) {
    std::for_each(row, row + start, [&](Complex& value) { value *= phase; });
    std::rotate(row, row + start, row + times());
  }
}

void Momenta::describe(Json& report, const std::string& key, const std::optional<Axis>& first) const {
  std::vector<std::string> names{"momentum", "t", "complex"};
  if (first) names.insert(names.begin(), first->name);
  report["axes"][key] = names;

  std::vector<std::string> momenta;
  momenta.reserve(numbers_.size());
  for (const auto& n : numbers_) momenta.push_back(text("{},{},{}", n[0], n[1], n[2]));
  std::vector<int> slices(times());
  std::iota(slices.begin(), slices.end(), 0);
  if (first) report["coordinates"][first->name] = first->labels;
  report["coordinates"]["momentum"] = momenta;
  report["coordinates"]["t"] = slices;
}

Json Momenta::room(std::size_t correlators) const {
  Json::array_t rows(numbers_.size(), Json::array_t(times(), Json::array({0.0, 0.0})));
  return Json::array_t(correlators, Json(std::move(rows)));
}

void Momenta::report(Json& report, const std::string& key, const Correlator& correlator) const {
  describe(report, key, std::nullopt);
  fill(report[key] = std::move(room(1)[0]), correlator);
}

void Momenta::report(Json& report, const std::string& key, const Axis& axis,
                     const std::vector<Correlator>& correlators) const {
  this->report(report, key, axis, correlators, room(correlators.size()));
}

void Momenta::report(Json& report, const std::string& key, const Axis& axis, const std::vector<Correlator>& correlators,
                     Json room) const {
  describe(report, key, axis);
  for (std::size_t n = 0; n < correlators.size(); ++n) fill(room[n], correlators[n]);
  report[key] = std::move(room);
}

}  // namespace trefoil::hadrons
