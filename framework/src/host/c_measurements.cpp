// The functions of trefoil.h for a host's own measurements.
#include <numbers>

#include "session.hpp"
#include "trefoil/core/key_roles.hpp"
#include "trefoil/core/limits.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/gauge/gauge_field.hpp"
#include "trefoil/measure/quark_propagator.hpp"
#include "trefoil/service/covariant_shift.hpp"

using namespace trefoil;
using namespace trefoil::host;

namespace {

/// So many components on all sites of a node's lattice.
Space space_on(Session& session, const char* node, int components) {
  require_count(components, "components");
  if (std::cmp_greater(components, limits::file_components)) {
    throw InputError(
        text("`components` is {}, and the limit is {}; pass the array in parts", components, limits::file_components));
  }
  const Space space = session.space_of(node);
  return {space.backend, space.lattice, components};
}

/// Those of a source or of a quark propagator, and how the host sees them.
struct NumberedFields {
  int count;
  std::function<Field(int)> get;
  FermionMap map;
  double factor = 1;
};

NumberedFields fields_of(Session& session, const char* name, const char* node, const Space& space) {
  constexpr const char* kind = "a source or a quark propagator";
  const Converter& converter = session.converter();
  const auto quark = std::dynamic_pointer_cast<QuarkPropagator>(session.node<Node>(name, kind));
  if (!quark) {
    const auto source = session.node<Source>(name, kind);
    const auto get = [source, field = Field(space)](int number) {
      source->fill(number, field);
      return field;
    };
    return {source->count(space), get, converter.map_for(*session.node<Node>(node, kind), session.config(node), space)};
  }
  if (quark->space() != space) {
    throw InputError(text("\"{}\" has {}, and not {}", name, to_string(quark->space()), to_string(space)));
  }
  const Config own = session.config(name);
  const std::optional<std::string> operator_key = key_with(own, "node", "operator");
  const Config op = operator_key ? own.of(*operator_key) : own;
  const auto get = [columns = quark->columns(nullptr)](int number) { return columns->current()[number]; };
  return {quark->source().count(space), get, converter.map_for(*quark->dirac(), op, space),
          1 / converter.scale_of(*quark->dirac(), op)};
}

}  // namespace

trefoil_status trefoil_run_task(trefoil_context* context, const char* task, const char** results) {
  return with_session(context, [&](Session& session) {
    *not_null(results, "results") = "{}";
    session.run_task(not_null(task, "task"), *results);
  });
}

trefoil_status trefoil_get_source(trefoil_context* context, const char* source, const char* node, int components,
                                  int first, int count, double* fields, int* total) {
  return with_session(context, [&](Session& session) {
    require_count(first, "first", 0);
    require_count(count, "count", 0);
    if (count > 0) not_null(fields, "fields");
    const Space space = space_on(session, node, components);
    const NumberedFields numbered = fields_of(session, source, node, space);
    *not_null(total, "total") = numbered.count;
    if (count > numbered.count - first) {
      throw InputError(text("\"{}\" has {} fields, which are too few for {} from number {} on", source, numbered.count,
                            count, first));
    }
    const std::vector<Pieces> arrays = session.converter().split(fields, count, space);
    for (int n = 0; n < count; ++n) {
      session.converter().write_one(arrays[n], numbered.get(first + n), numbered.map, numbered.factor);
    }
  });
}

trefoil_status trefoil_smear(trefoil_context* context, const char* smearing, const char* node, int components,
                             int count, const double* in, double* out) {
  return with_session(context, [&](Session& session) {
    require_count(count, "count");
    not_null(out, "out");
    const auto w = session.node<QuarkSmearing>(smearing, "a smearing");
    const Space space = space_on(session, node, components);
    w->require_fit(space);
    const auto fields = session.converter().read(not_null(in, "in"), count, space, {});
    w->apply(fields);
    session.converter().write(out, fields, {});
  });
}

/// A field with psi(x + L) = exp(i pi theta) psi(x) is exp(i pi theta x / L) times a periodic one, and each step of
/// that has the phase exp(i pi theta / L).
trefoil_status trefoil_shift(trefoil_context* context, const char* gauge, int direction, int step, double theta,
                             int components, int count, const double* in, double* out) {
  return with_session(context, [&](Session& session) {
    require_count(count, "count");
    require_finite(theta, "theta");
    not_null(in, "in");
    not_null(out, "out");
    if (direction < 0 || direction >= dimensions) {
      throw InputError(text("the direction is {}; use 0 to 3 for x, y, z and t", direction));
    }
    if (step != 1 && step != -1) throw InputError(text("the step is {}; use 1 or -1", step));
    const auto links = session.node<GaugeField>(gauge, "a gauge field");
    const Space space = space_on(session, gauge, components);
    if (components % 3 != 0) {
      throw InputError(
          text("a site has {} components, which make no colour vectors; give a multiple of 3", components));
    }
    FermionMap periodic;
    periodic.theta[direction] = -theta;
    const Complex phase = std::polar(1.0, std::numbers::pi * theta * step / space.lattice->global()[direction]);
    const Field moved(space);
    set_zero(moved);  // The kernel leaves out the padding.
    const std::vector<Pieces> inputs = session.converter().split(in, count, space);
    const std::vector<Pieces> outputs = session.converter().split(out, count, space);
    for (int n = 0; n < count; ++n) {
      const Field field = session.converter().read_one(inputs[n], space, periodic);
      session.context().service<CovariantShift>()->apply(moved, field, links->links(), direction, step, phase);
      session.converter().write_one(outputs[n], moved, periodic);
    }
  });
}

trefoil_status trefoil_slice_sums(trefoil_context* context, const char* node, int components, const double* in,
                                  int count, const int* momenta, double* sums) {
  return with_session(context, [&](Session& session) {
    require_count(count, "count");
    not_null(momenta, "momenta");
    const Space space = space_on(session, node, components);
    const Lattice& lattice = *space.lattice;
    const std::int64_t slices = lattice.global()[time_direction];
    const std::span<double> all(not_null(sums, "sums"), 2 * slices * components * count);
    const Field field = session.converter().read(not_null(in, "in"), 1, space, {}).front();
    std::ranges::fill(all, 0);

    const std::int64_t slice_sites = space.local_sites() / lattice.local()[time_direction];
    const std::vector<Complex> values = download(field);
    std::vector<Complex> waves(slice_sites);
    for (int p = 0; p < count; ++p) {
      for (std::int64_t site = 0; site < slice_sites; ++site) {
        const Coordinate x = coordinate_at(site, lattice.local());
        double turns = 0;
        for (int d = 0; d < 3; ++d)
          turns += 1.0 * momenta[3 * p + d] * (lattice.origin()[d] + x[d]) / lattice.global()[d];
        waves[site] = std::polar(1.0, -2 * std::numbers::pi * turns);
      }
      for (int t = 0; t < lattice.local()[time_direction]; ++t) {
        const Complex* slice = &values[t * slice_sites * components];
        Complex* sum =
            reinterpret_cast<Complex*>(sums) + (p * slices + lattice.origin()[time_direction] + t) * components;
        for (std::int64_t site = 0; site < slice_sites; ++site) {
          for (int c = 0; c < components; ++c) sum[c] += waves[site] * slice[site * components + c];
        }
      }
    }
    lattice.communicator().sum(all);
  });
}
