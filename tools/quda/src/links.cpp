// The functions of quda.h that load, save and free links and clover terms.
#include "links.hpp"

#include <algorithm>
#include <cmath>

using namespace trefoil_quda;

namespace {

void check_format_of_links(const QudaGaugeParam& param) {
  TREFOIL_REQUIRE_VALUE(param, gauge_order, QUDA_QDP_GAUGE_ORDER);
  TREFOIL_REQUIRE_VALUE(param, cpu_prec, QUDA_DOUBLE_PRECISION);
  TREFOIL_REQUIRE_VALUE(param, location, QUDA_CPU_FIELD_LOCATION);
  TREFOIL_REQUIRE_VALUE(param, anisotropy, 1);
}

}  // namespace

Phases trefoil_quda::receive_links(Library& library, const std::string& node, void* links,
                                   const QudaGaugeParam& param) {
  check_format_of_links(param);
  TREFOIL_REQUIRE_VALUE(param, type, QUDA_WILSON_LINKS);
  TREFOIL_REQUIRE_VALUE(param, use_resident_gauge, 0);
  Resident& resident = library.on_lattice(param);
  const Phases phases =
      find_phases(&given(static_cast<double**>(links), "links"), resident.local, library.ranks, resident.phases);
  Context& context = resident.context;
  phases.apply_to(context);
  check(trefoil_set_links(context.handle(), node.c_str(), context.directions(links, "links")));
  return phases;
}

/// The links decide: tmLQCD's flow passes negated ones with a periodic t_boundary.
void loadGaugeQuda(void* links, QudaGaugeParam* param) {
  Library::serve(__func__, [&](Library& library) {
    const Phases phases = receive_links(library, loaded_gauge, links, given(param, "param"));
    require(phases.negated || param->t_boundary == QUDA_PERIODIC_T, "t_boundary",
            "QUDA_PERIODIC_T for these links, since U_t is not negated on the last slice");
    if (phases.negated && std::ranges::any_of(phases.theta, [](double theta) { return std::abs(theta) > 1e-3; })) {
      refuse("U_t is negated on the last slice, and the links also carry phases; use one kind of boundary");
    }
    library.resident->phases = phases;
    library.resident->loaded = true;
    library.resident->flowed.reset();
  });
}

void saveGaugeQuda(void* links, QudaGaugeParam* param) {
  Library::serve(__func__, [&](Library& library) {
    check_format_of_links(given(param, "param"));
    library.with_links();
    Resident& resident = library.on_lattice(*param);
    const bool flowed = param->type == QUDA_SMEARED_LINKS && resident.flowed;
    require(flowed || param->type == QUDA_WILSON_LINKS, "type",
            "QUDA_WILSON_LINKS, or QUDA_SMEARED_LINKS after a flow of the loaded links");
    Context& context = resident.context;
    const std::string node = flowed ? context.node(*resident.flowed) : loaded_gauge;
    check(trefoil_get_links(context.handle(), node.c_str(), context.directions(links, "links")));
    if (flowed) context.remove(node);
  });
}

/// The memory stays, because a host frees its links before it loads the next.
void freeGaugeQuda() {
  Library::serve(__func__, [](Library& library) {
    if (library.resident) library.resident->loaded = false;
  });
}

void loadCloverQuda(void* clover, void* inverse, QudaInvertParam* param) {
  Library::serve(__func__, [&](Library&) {
    require(clover == nullptr && inverse == nullptr, "clover or inverse", "NULL, since Trefoil computes both");
    TREFOIL_REQUIRE_VALUE(given(param, "param"), return_clover, 0);
    TREFOIL_REQUIRE_VALUE(*param, return_clover_inverse, 0);
  });
}

void freeCloverQuda() {}
