#include "link_survey.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "all_ranks.hpp"
#include "encoding.hpp"
#include "input_file.hpp"
#include "link.hpp"
#include "site_array.hpp"

namespace trefoil::io {
namespace {

double square(const Complex& z) { return z.real() * z.real() + z.imag() * z.imag(); }

/// Every element enters the first argument of the maximum, which is how a NaN comes through.
double squared_deviation(const Complex* u) {
  const std::array<Complex, 3> c = third_row(u);
  double a_a = -1;
  double b_b = -1;
  double c_error = 0;
  Complex a_b;
  for (int j = 0; j < 3; ++j) {
    a_a += square(u[j]);
    b_b += square(u[3 + j]);
    a_b += product(conj(u[j]), u[3 + j]);
    c_error += square(u[6 + j] - c[j]);
  }
  return std::max(c_error, std::max(square(a_b), std::max(a_a * a_a, b_b * b_b)));
}

}  // namespace

void LinkSurvey::add(std::span<const Complex> links, std::int64_t first_site, const Lattice& lattice) {
  const int last_time = lattice.global()[time_direction] - 1 - lattice.origin()[time_direction];
  const std::int64_t first_cut = lexicographic({0, 0, 0, last_time}, lattice.local());
  for (std::size_t n = 0; n < links.size() / link_size; ++n) {
    const auto link = links.subspan(n * link_size, link_size);
    const bool cut = open_ && n % dimensions == time_direction &&
                     first_site + static_cast<std::int64_t>(n / dimensions) >= first_cut;
    const double squared =
        cut ? static_cast<double>(std::ranges::count(link, 0.0) < std::ssize(link)) : squared_deviation(link.data());
    largest_square_ = std::max(largest_square_, squared);
    if (squared <= largest_deviation * largest_deviation) continue;
    const Coordinate site = global_site(lattice, first_site + static_cast<std::int64_t>(n / dimensions));
    add_bad(link, site, static_cast<int>(n % dimensions), lattice.global());
  }
}

void LinkSurvey::add_bad(std::span<const Complex> link, const Coordinate& site, int direction,
                         const Coordinate& extents) {
  const int t = site[time_direction];
  first_bad_ = std::min(first_bad_, dimensions * lexicographic(site, extents) + direction);
  ++bad_;
  if (!std::ranges::all_of(link, is_finite)) ++not_finite_;
  if (std::ranges::all_of(link, [](const Complex& z) { return z == 0.0; })) ++zero_;
  if (direction != time_direction && t == 0) ++in_first_slice_;
  if (site[direction] + 1 < extents[direction]) return;

  const std::array<Complex, 3> cofactors = third_row(link.data());
  const Complex determinant =
      link[6] * conj(cofactors[0]) + link[7] * conj(cofactors[1]) + link[8] * conj(cofactors[2]);
  std::array<Complex, link_size> special;
  std::ranges::copy(link, special.begin());
  remove_phase(special, std::polar(1.0, arg(determinant) / 3));
  if (squared_deviation(special.data()) <= largest_deviation * largest_deviation) {
    ++with_phase_[direction];
    determinants_[direction] += determinant;
  }
}

LinkSurvey LinkSurvey::total(Communicator& communicator) const {
  LinkSurvey sum;
  for (const LinkSurvey& part : from_all_ranks(communicator, *this)) {
    sum.largest_square_ = std::max(sum.largest_square_, part.largest_square_);
    sum.first_bad_ = std::min(sum.first_bad_, part.first_bad_);
    sum.bad_ += part.bad_;
    sum.not_finite_ += part.not_finite_;
    sum.zero_ += part.zero_;
    sum.in_first_slice_ += part.in_first_slice_;
    for (int d = 0; d < dimensions; ++d) {
      sum.with_phase_[d] += part.with_phase_[d];
      sum.determinants_[d] += part.determinants_[d];
    }
  }
  return sum;
}

double LinkSurvey::deviation() const { return std::sqrt(largest_square_); }

std::optional<Complex> LinkSurvey::boundary_determinant(int direction, const Coordinate& extents) const {
  const std::int64_t slice = volume(extents) / extents[direction];
  const Complex mean = determinants_[direction] / static_cast<double>(slice);
  const bool only_boundaries = bad_ == std::reduce(with_phase_.begin(), with_phase_.end());
  if (!only_boundaries || with_phase_[direction] != slice || abs(mean) < 1 - largest_deviation) return std::nullopt;
  return mean;
}

void LinkSurvey::require_known_boundaries(const std::string& path, const Coordinate& extents) const {
  if (not_finite_ > 0) return;
  constexpr std::string_view remedy = "a field has to be periodic, or open with U_t = 0 on its last slice";
  const std::int64_t slice = volume(extents) / extents[time_direction];
  if (bad_ == slice && zero_ == bad_) {
    refuse(path, "it has open boundaries of another kind: {} links, one per site of a time slice, are zero; {}", bad_,
           remedy);
  }
  if (bad_ == 3 * slice && in_first_slice_ == bad_) {
    refuse(path, "it has Schroedinger functional boundaries: the {} spatial links at t = 0 are not in SU(3); {}", bad_,
           remedy);
  }
}

void LinkSurvey::require_su3(const std::string& path, const Coordinate& extents) const {
  if (in_su3()) return;
  const std::string first = text("U_{}({})", axis_names[first_bad_ % dimensions],
                                 to_string(coordinate_at(first_bad_ / dimensions, extents), ","));
  if (not_finite_ > 0) {
    refuse(path, "NaN or infinity in {} of its links, and the first bad link is {}; fetch or write it again",
           not_finite_, first);
  }
  refuse(path,
         "not SU(3): {} of its links deviate by up to {:.1e}, the first being {}; it is damaged, or of another group",
         bad_, deviation(), first);
}

}  // namespace trefoil::io
