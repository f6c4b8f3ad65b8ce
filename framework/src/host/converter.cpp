#include "converter.hpp"

#include <algorithm>
#include <cmath>

#include "trefoil/core/format.hpp"
#include "trefoil/linear/dirac_parameters.hpp"

namespace trefoil::host {
namespace {

/// Where kernels find an array. On a device that is a copy, since the array may lie on either side. So it is for
/// several pieces.
class Staged {
 public:
  Staged(const Space& space, Pieces pieces) : pieces_(std::move(pieces)) {
    for (const std::span<double> piece : pieces_) bytes_ += piece.size_bytes();
    if (pieces_.size() > 1 || !space.backend->uses_host_memory()) copy_ = Buffer(space.backend, bytes_);
  }

  double* data() const { return copy_.size() > 0 ? copy_.as<double>() : pieces_.front().data(); }
  std::size_t bytes() const { return bytes_; }

  /// Copies the array in, and returns `data()`.
  double* fetch() const {
    for_each_piece([&](double* theirs, double* ours, std::size_t n) { copy_.backend().copy_bytes(ours, theirs, n); });
    return data();
  }

  void deliver() const {
    for_each_piece([&](double* theirs, double* ours, std::size_t n) { copy_.backend().copy_bytes(theirs, ours, n); });
  }

 private:
  template <class Copy>
  void for_each_piece(const Copy& copy) const {
    if (copy_.size() == 0) return;
    double* ours = data();
    for (const std::span<double> piece : pieces_) {
      copy(piece.data(), ours, piece.size_bytes());
      ours += piece.size();
    }
  }

  Pieces pieces_;
  std::size_t bytes_ = 0;
  Buffer copy_;
};

std::size_t doubles_of(const Space& space) { return 2 * space.local_sites() * space.components; }

/// The power of the Dirac operator's normalisation that an operator has.
int degree_of(const Operator& op) {
  if (const auto* product = ability<Factored>(op)) return 2 * degree_of(*product->factor());
  if (const auto* adjoint = ability<AdjointOf>(op)) return degree_of(*adjoint->original());
  if (const auto* schur = ability<ComplementOf>(op)) return schur->form().symmetric ? 0 : degree_of(*schur->whole());
  return 1;
}

}  // namespace

FermionMap Converter::map_for(const Node& node, const Config& config, const Space& space) const {
  if (layout_.spin != FermionMap::same_spin && space.components % 12 != 0) {
    throw InputError("/host/gamma_basis", text("{} has {} components, which make no spinors; remove this key",
                                               config.path(), space.components));
  }
  FermionMap map{layout_.spin};
  if (!layout_.spread_boundary) return map;
  constexpr std::array<double, dimensions> antiperiodic_time{0, 0, 0, 1};
  std::ranges::copy(underlying_parameters(node, config).theta.value_or(antiperiodic_time), std::begin(map.theta));
  return map;
}

double Converter::scale_of(const Operator& op, const Config& config) const {
  if (!layout_.mass_normalisation) return 1;
  const DiracParameters dirac = underlying_parameters(op, config);
  if (!dirac.kappa) {
    throw InputError("/host/normalisation", text("{} has no `kappa` to divide by; remove this key", dirac.path));
  }
  return std::pow(2 * *dirac.kappa, -degree_of(op));
}

std::vector<Pieces> Converter::split(const double* array, std::size_t count, const Space& space) const {
  const std::size_t doubles = doubles_of(space);
  const Pieces whole = lists_.resolve(array, count * doubles);
  std::vector<Pieces> fields(count);
  for (std::size_t n = 0; n < count; ++n) fields[n] = part_of(whole, n * doubles, doubles);
  return fields;
}

Field Converter::read_one(const Pieces& array, const Space& space, FermionMap map, double factor) const {
  map.factor = factor;
  Field field(space);
  kernels().read_fermion(field, Staged(space, array).fetch(), layout_.order, map);
  space.backend->synchronize();
  return field;
}

void Converter::write_one(const Pieces& array, const Field& field, FermionMap map, double factor) const {
  map.factor = factor;
  const Staged staged(field.space(), array);
  kernels().write_fermion(staged.data(), field, layout_.order, map);
  staged.deliver();
}

std::vector<Field> Converter::read(const double* array, std::size_t count, const Space& space, FermionMap map,
                                   double factor) const {
  std::vector<Field> fields;
  for (const Pieces& one : split(array, count, space)) fields.push_back(read_one(one, space, map, factor));
  return fields;
}

void Converter::write(double* array, Fields fields, FermionMap map, double factor) const {
  if (fields.empty()) return;
  const std::vector<Pieces> arrays = split(array, fields.size(), fields.space());
  for (std::size_t n = 0; n < fields.size(); ++n) write_one(arrays[n], fields[n], map, factor);
}

Field Converter::read_links(const double* array, const Space& space) const {
  Field links(space);
  kernels().read_links(links, Staged(space, lists_.resolve(array, doubles_of(space))).fetch(), layout_.order);
  space.backend->synchronize();
  return links;
}

void Converter::write_links(double* array, const Field& links) const {
  const Staged staged(links.space(), lists_.resolve(array, doubles_of(links.space())));
  kernels().write_links(staged.data(), links, layout_.order);
  staged.deliver();
}

Pieces Converter::momenta_at(double* momenta, const Space& links) const {
  return lists_.resolve(momenta, links.local_sites() * dimensions * layout_.order.reals_per_momentum());
}

void Converter::add_force(double* momenta, const Field& force) const {
  if (overwrites_momenta()) return write_momenta(momenta, force);
  const Staged staged(force.space(), momenta_at(momenta, force.space()));
  kernels().add_force(staged.fetch(), force, layout_.order);
  staged.deliver();
}

void Converter::write_momenta(double* momenta, const Field& field) const {
  const Staged staged(field.space(), momenta_at(momenta, field.space()));
  field.backend().fill_bytes(staged.data(), 0, staged.bytes());
  kernels().add_force(staged.data(), field, layout_.order);
  staged.deliver();
}

}  // namespace trefoil::host
