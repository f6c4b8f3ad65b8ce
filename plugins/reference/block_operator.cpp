#include "block_operator.hpp"

#include <nlohmann/json.hpp>

#include "trefoil/field/blas.hpp"
#include "trefoil/field/boundary.hpp"

namespace trefoil::reference {

BlockOperator::BlockOperator(const Config& config, int components, Precision precision, int depth)
    : config_(config),
      gauge_(config.node<GaugeField>("gauge")),
      space_{gauge_->link_space().backend, gauge_->link_space().lattice, components, precision},
      phases_(boundary_phases(config)) {
  require_halo_depth(*space_.lattice, depth, config.path());
}

Json BlockOperator::definition() const { return defining_keys(config_); }

void BlockOperator::apply(Fields out, Fields in, Adjoint adjoint) const {
  require_operands(out, space_, in, space_);
  for (std::size_t n = 0; n < in.size(); ++n) {
    const HostField psi(in[n]);
    const SiteFunction hopped = hops(in[n], adjoint);
    set_sites(out[n], [&](const Coordinate& x) -> Values {
      return local(values_at(psi, x, space_.components), false, adjoint) + hopped(x);
    });
  }
}

void BlockOperator::diagonal(Fields out, Fields in, Adjoint adjoint) const {
  multiply_locally(out, in, false, adjoint);
}

void BlockOperator::diagonal_inverse(Fields out, Fields in, Adjoint adjoint) const {
  multiply_locally(out, in, true, adjoint);
}

void BlockOperator::off_diagonal(Fields out, Fields in, Adjoint adjoint) const {
  require_block_operands(out, in, space_, false);
  for (std::size_t n = 0; n < in.size(); ++n) set_sites(out[n], hops(on_all_sites(in[n]), adjoint));
}

void BlockOperator::multiply_locally(Fields out, Fields in, bool inverse, Adjoint adjoint) const {
  require_block_operands(out, in, space_, true);
  for (std::size_t n = 0; n < in.size(); ++n) {
    const HostField psi(on_all_sites(in[n]));
    set_sites(out[n],
              [&](const Coordinate& x) { return local(values_at(psi, x, space_.components), inverse, adjoint); });
  }
}

Field BlockOperator::on_all_sites(const Field& field) {
  Field whole(field.space().with(Sites::all));
  set_zero(whole);
  copy(whole[field.space().sites == Sites::even ? Parity::even : Parity::odd], field);
  return whole;
}

Complex BlockOperator::phase(const Coordinate& x, int d, int steps) const {
  const double extent = space_.lattice->global()[d];
  const int start = space_.lattice->origin()[d] + x[d];
  return std::pow(phases_[d], static_cast<int>(std::floor((start + steps) / extent) - std::floor(start / extent)));
}

void BlockOperator::set_sites(const Field& out, const SiteFunction& value) {
  const Lattice& lattice = out.lattice();
  std::vector<Complex> values;
  for (std::int64_t n = 0; n < volume(lattice.local()); ++n) {
    const Coordinate x = coordinate_at(n, lattice.local());
    if (out.space().sites != Sites::all && lattice.part_of(x) != out.space().first_part()) continue;
    const Values here = value(x);
    values.insert(values.end(), here.begin(), here.end());
  }
  upload(out, values);
}

}  // namespace trefoil::reference
