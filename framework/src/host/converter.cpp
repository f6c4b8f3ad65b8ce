#include "converter.hpp"

#include <algorithm>
#include <cmath>

#include "trefoil/core/format.hpp"
#include "trefoil/linear/dirac_parameters.hpp"

namespace trefoil::host {
namespace {

/// Where kernels find an array. On a device that is a copy, since the array may lie on either side.
class Staged {
 public:
  Staged(const Space& space, const double* array, std::size_t doubles)
      : array_(const_cast<double*>(array)),
        copy_(space.backend, space.backend->uses_host_memory() ? 0 : doubles * sizeof(double)) {}

  double* data() const { return copy_.size() > 0 ? copy_.as<double>() : array_; }

  /// Copies the array in, and returns `data()`.
  double* fetch() const {
    if (copy_.size() > 0) copy_.backend().copy_bytes(data(), array_, copy_.size());
    return data();
  }

  void deliver() const {
    if (copy_.size() > 0) copy_.backend().copy_bytes(array_, data(), copy_.size());
  }

 private:
  double* array_;
  Buffer copy_;
};

std::size_t doubles_of(const Space& space) { return 2 * space.local_sites() * space.components; }
std::size_t momenta_of(const Space& links) { return links.local_sites() * dimensions * 8; }

/// The power of the Dirac operator's normalisation that an operator has.
int degree_of(const Operator& op) {
  if (const auto* product = ability<Factored>(op)) return 2 * degree_of(*product->factor());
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

std::vector<Field> Converter::read(const double* array, std::size_t count, const Space& space, FermionMap map,
                                   double factor) const {
  map.factor = factor;
  std::vector<Field> fields = make_fields(space, count);
  for (const Field& field : fields) {
    kernels().read_fermion(field, Staged(space, array, doubles_of(space)).fetch(), layout_.order, map);
    array += doubles_of(space);
  }
  space.backend->synchronize();
  return fields;
}

void Converter::write(double* array, Fields fields, FermionMap map, double factor) const {
  map.factor = factor;
  for (const Field& field : fields) {
    const Staged staged(field.space(), array, doubles_of(field.space()));
    kernels().write_fermion(staged.data(), field, layout_.order, map);
    staged.deliver();
    array += doubles_of(field.space());
  }
}

Field Converter::read_links(const double* array, const Space& space) const {
  Field links(space);
  kernels().read_links(links, Staged(space, array, doubles_of(space)).fetch(), layout_.order);
  space.backend->synchronize();
  return links;
}

void Converter::write_links(double* array, const Field& links) const {
  const Staged staged(links.space(), array, doubles_of(links.space()));
  kernels().write_links(staged.data(), links, layout_.order);
  staged.deliver();
}

void Converter::add_force(double* momenta, const Field& force) const {
  const Staged staged(force.space(), momenta, momenta_of(force.space()));
  kernels().add_force(staged.fetch(), force, layout_.order);
  staged.deliver();
}

void Converter::write_momenta(double* momenta, const Field& field) const {
  const Staged staged(field.space(), momenta, momenta_of(field.space()));
  field.backend().fill_bytes(staged.data(), 0, momenta_of(field.space()) * sizeof(double));
  kernels().add_force(staged.data(), field, layout_.order);
  staged.deliver();
}

}  // namespace trefoil::host
