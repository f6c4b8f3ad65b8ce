// The functions of trefoil.h for a context as a whole, and for its links.
#include <algorithm>

#include "session.hpp"
#include "trefoil/core/run.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/gauge/open_boundary.hpp"
#include "trefoil/service/dynamics.hpp"

using namespace trefoil;
using namespace trefoil::host;

namespace {

/// Operators keep two rows of a link and rebuild the third, which must not change it by more than rounding.
void admit_to_su3(Session& session, const char* gauge, const GaugeField& field, const Field& links) {
  constexpr double rounding = 1e-13;
  constexpr double single_rounding = 1e-5;
  const auto kernels = session.context().service<GaugeKernels>();
  const Field difference(links.space());
  copy(difference, links);
  project_links(*kernels, difference, field);
  axpby(1.0, links, -1.0, difference);
  const double deviation = session.context().service<DynamicsKernels>()->link_norms(difference).largest;
  if (deviation <= rounding) return;
  if (!(deviation <= single_rounding)) {
    throw InputError(text(
        "the links for \"{}\" are {} SU(3); pass [site][direction][row][column] in double, and state in /host/boundary "
        "and /host/link_theta whether they hold the boundary's sign or phases{}",
        gauge, std::isnan(deviation) ? "zero or not finite, and so not in" : text("up to {:.1e} from", deviation),
        field.open() ? ". This field is open, so U_t on its last slice has to be zero" : ""));
  }
  project_links(*kernels, links, field);
  session.note_projection(gauge, deviation);
}

}  // namespace

const char* trefoil_version() { return version(); }

trefoil_status trefoil_create(const char* job, const int* communicator, trefoil_context** context) {
  return guarded([&] {
    *not_null(context, "context") = nullptr;
    const Settings settings(not_null(job, "job"), communicator);
    *context = settings.expansion.located([&] { return new trefoil_context(settings); });
  });
}

void trefoil_destroy(trefoil_context* context) { delete context; }

trefoil_status trefoil_set(trefoil_context* context, const char* pointer, const char* value) {
  return with_session(
      context, [&](Session& session) { session.change(not_null(pointer, "pointer"), not_null(value, "value")); });
}

trefoil_status trefoil_set_number(trefoil_context* context, const char* pointer, double value) {
  return with_session(context, [&](Session& session) {
    require_finite(value, not_null(pointer, "pointer"));
    session.change(pointer, Json(value).dump());
  });
}

trefoil_status trefoil_remove(trefoil_context* context, const char* pointer) {
  return with_session(context, [&](Session& session) { session.remove(not_null(pointer, "pointer")); });
}

double* trefoil_pieces(trefoil_context* context, int count, void* const* pieces) {
  double* array = nullptr;
  guarded([&] { array = session_of(context).converter().piece_lists().add(count, pieces); });
  return array;
}

trefoil_status trefoil_run(trefoil_context* context) {
  return with_session(context, [&](Session& session) { session.run(); });
}

trefoil_status trefoil_report(trefoil_context* context, const char** report) {
  return with_session(context, [&](Session& session) { *not_null(report, "report") = session.report().c_str(); });
}

trefoil_status trefoil_set_monitor(trefoil_context* context, trefoil_monitor monitor, void* user) {
  return with_session(context, [&](Session& session) { session.monitor().attach(monitor, user); });
}

trefoil_status trefoil_stream(trefoil_context* context, void** stream) {
  return guarded([&] { *not_null(stream, "stream") = context_of(context).backend()->native_queue(); });
}

trefoil_status trefoil_get_shape(trefoil_context* context, const char* node, trefoil_shape* shape) {
  return with_session(context, [&](Session& session) {
    const Space space = session.space_of(node);
    not_null(shape, "shape")->sites = space.local_sites();
    shape->components = space.components;
    std::ranges::copy(space.lattice->global(), shape->global);
    std::ranges::copy(space.lattice->local(), shape->local);
    std::ranges::copy(space.lattice->origin(), shape->origin);
  });
}

trefoil_status trefoil_set_links(trefoil_context* context, const char* gauge, const double* links) {
  return with_session(context, [&](Session& session) {
    const auto field = session.node<GaugeField>(gauge, "a gauge field");
    field->require_modifiable("");
    const Field given = session.converter().read_links(not_null(links, "links"), field->links().space());
    admit_to_su3(session, gauge, *field, given);
    const Field change(given.space());
    copy(change, given);
    if (axpby_norm2(-1.0, field->links(), 1.0, change).read_real().front() != 0) copy(field->modify(), given);
  });
}

trefoil_status trefoil_get_links(trefoil_context* context, const char* gauge, double* links) {
  return with_session(context, [&](Session& session) {
    const auto field = session.node<GaugeField>(gauge, "a gauge field");
    session.converter().write_links(not_null(links, "links"), field->links());
  });
}
