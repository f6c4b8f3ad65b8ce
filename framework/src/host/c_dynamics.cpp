// The functions of trefoil.h for a host's own molecular dynamics.
#include <cmath>

#include "session.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/gauge/derived_gauge_field.hpp"
#include "trefoil/gauge/force_term.hpp"
#include "trefoil/gauge/link_derivative.hpp"

using namespace trefoil;
using namespace trefoil::host;

namespace {

RandomStream stream_of(const trefoil_random& random) {
  return {random.seed, not_null(random.purpose, "random.purpose"), random.step};
}

Parity parity_of(int parity) {
  if (parity == TREFOIL_EVEN || parity == TREFOIL_ODD) return parity == TREFOIL_EVEN ? Parity::even : Parity::odd;
  throw InputError(text("the parity is {}; use TREFOIL_EVEN or TREFOIL_ODD", parity));
}

Field zero_force(const GaugeField& gauge) {
  Field force(gauge.links().space());
  set_zero(force);
  return force;
}

/// A host moves only the links that an operator's are derived from, so its momenta belong to those.
void add_force_on_root(Session& session, double* momenta, const Field& force_on_gauge, const GaugeField& gauge) {
  const GaugeField& root = root_of(gauge);
  if (&root == &gauge) return session.converter().add_force(momenta, force_on_gauge);
  const Field force = zero_force(root);
  add_pulled_back(force, root, force_on_gauge, gauge);
  session.converter().add_force(momenta, force);
}

FermionMap map_of_term(Session& session, const char* term, const Space& space) {
  return session.converter().map_for(*session.node<ForceTerm>(term, "a force term"), session.config(term), space);
}

struct TermOnField {
  TermOnField(Session& session, const char* term_name, const char* gauge_name)
      : term(session.node<ForceTerm>(term_name, "a force term")),
        gauge(session.node<GaugeField>(gauge_name, "a gauge field")) {
    term = term_on(term, *gauge);
    if (term) return;
    throw InputError(text(R"(the operator of "{}" is built on another gauge field than "{}")", term_name, gauge_name));
  }

  std::shared_ptr<ForceTerm> term;
  std::shared_ptr<const GaugeField> gauge;
};

Field pseudofermion_of(Session& session, const char* term) {
  constexpr const char* kind = "a force term with a pseudofermion";
  const std::optional<Field> phi = session.node<ForceTerm>(term, kind)->pseudofermion();
  if (!phi) session.refuse(term, kind);
  return *phi;
}

void require_filled(Session& session, const char* term) {
  if (!session.node<ForceTerm>(term, "a force term")->pseudofermion() || session.has_pseudofermion(term)) return;
  throw InputError(text("\"{}\" has no pseudofermion yet; draw one with its heatbath, or set it", term));
}

std::shared_ptr<const LinkDerivative> dirac_operator(Session& session, const char* op) {
  return session.node<LinkDerivative>(op, "a Dirac operator with a derivative");
}

/// The operator whose asymmetric Schur complement `op` is.
OperatorPtr whole_with_derivative(Session& session, const char* op, const char* kind) {
  const auto schur = session.node<ComplementOf>(op, kind);
  if (schur->form().symmetric || ability<LinkDerivative>(*schur->whole()) == nullptr) session.refuse(op, kind);
  return schur->whole();
}

std::vector<double> weights_of(int count, const double* coefficients) {
  require_count(count, "count");
  not_null(coefficients, "coefficients");
  std::vector<double> weights(coefficients, coefficients + count);
  for (const double weight : weights) require_finite(weight, "a coefficient");
  return weights;
}

}  // namespace

trefoil_status trefoil_draw_momenta(trefoil_context* context, const char* gauge, trefoil_random random,
                                    double* momenta) {
  return with_session(context, [&](Session& session) {
    const Field drawn(session.node<GaugeField>(gauge, "a gauge field")->links().space());
    session.context().service<DynamicsKernels>()->draw_momenta(drawn, stream_of(random));
    session.converter().write_momenta(not_null(momenta, "momenta"), drawn);
  });
}

trefoil_status trefoil_heatbath(trefoil_context* context, const char* term, const char* gauge, trefoil_random random,
                                double* action) {
  return with_session(context, [&](Session& session) {
    not_null(action, "action");
    const TermOnField on(session, term, gauge);
    *action = on.term->refresh(*on.gauge, stream_of(random));
    if (on.term->pseudofermion()) session.note_pseudofermion(term);
  });
}

trefoil_status trefoil_set_pseudofermion(trefoil_context* context, const char* term, const double* phi) {
  return with_session(context, [&](Session& session) {
    const Field field = pseudofermion_of(session, term);
    const FermionMap map = map_of_term(session, term, field.space());
    copy(field, session.converter().read(not_null(phi, "phi"), 1, field.space(), map));
    session.note_pseudofermion(term);
  });
}

trefoil_status trefoil_get_pseudofermion(trefoil_context* context, const char* term, double* phi) {
  return with_session(context, [&](Session& session) {
    const Field field = pseudofermion_of(session, term);
    require_filled(session, term);
    const FermionMap map = map_of_term(session, term, field.space());
    session.converter().write(not_null(phi, "phi"), field, map);
  });
}

trefoil_status trefoil_action(trefoil_context* context, const char* term, const char* gauge, double* action) {
  return with_session(context, [&](Session& session) {
    not_null(action, "action");
    const TermOnField on(session, term, gauge);
    require_filled(session, term);
    *action = on.term->action(*on.gauge);
  });
}

trefoil_status trefoil_add_force(trefoil_context* context, const char* term, const char* gauge, double coefficient,
                                 double* momenta) {
  return with_session(context, [&](Session& session) {
    not_null(momenta, "momenta");
    require_finite(coefficient, "the coefficient");
    const TermOnField on(session, term, gauge);
    require_filled(session, term);
    if (!on.term->has_force() && !session.converter().overwrites_momenta()) return;
    const Field force = zero_force(*on.gauge);
    if (on.term->has_force()) on.term->add_force(force, *on.gauge, coefficient);
    session.converter().add_force(momenta, force);
  });
}

trefoil_status trefoil_add_solution_force(trefoil_context* context, const char* op, int flags, int count,
                                          const double* coefficients, const double* x, double* momenta) {
  return trefoil_add_determinant_force(context, op, flags, count, coefficients, x, nullptr, 0, momenta);
}

/// The host's A is `scale` times ours, and that factor goes into x.
trefoil_status trefoil_add_determinant_force(trefoil_context* context, const char* op, int flags, int count,
                                             const double* coefficients, const double* x, const double* phi,
                                             double trace_log, double* momenta) {
  return with_session(context, [&](Session& session) {
    require_flags(flags, TREFOIL_ADJOINT | TREFOIL_GAMMA5);
    std::vector<double> weights = weights_of(count, coefficients);
    require_finite(trace_log, "`trace_log`");
    not_null(momenta, "momenta");
    const OperatorPtr whole =
        whole_with_derivative(session, op, "the asymmetric Schur complement of an operator with a derivative");
    const HostOperator a = session.host_operator(op, flags);
    std::optional<TraceLog> log;
    if (trace_log != 0) log = {opposite(ability<ComplementOf>(*a.op)->form().parity), trace_log};

    const auto solutions = session.converter().read(not_null(x, "x"), count, a.op->space(), a.in, 1 / a.scale);
    const GaugeField& gauge = ability<LinkDerivative>(*whole)->gauge();
    const Field force = zero_force(gauge);
    const bool adjoint = a.adjoint == Adjoint::yes;
    if (phi == nullptr) {
      const NormalForm form = adjoint ? NormalForm::dagger_last : NormalForm::dagger_first;
      add_solution_force(force, whole, form, solutions, weights, log);
    } else {
      const auto images = session.converter().read(phi, count, a.op->space(), a.out);
      apply_axpby(*a.op, 1.0, solutions, -1.0, images, a.adjoint);
      for (double& weight : weights) weight *= -2;
      add_schur_derivative(force, whole, adjoint ? solutions : images, adjoint ? images : solutions, weights, log);
    }
    add_force_on_root(session, momenta, force, gauge);
  });
}

trefoil_status trefoil_add_pair_force(trefoil_context* context, const char* op, int flags, int count,
                                      const double* coefficients, const double* left, const double* right,
                                      double* momenta) {
  return with_session(context, [&](Session& session) {
    constexpr const char* kind = "a Dirac operator with a derivative, or its asymmetric Schur complement";
    require_flags(flags, TREFOIL_ADJOINT | TREFOIL_GAMMA5);
    const std::vector<double> weights = weights_of(count, coefficients);
    not_null(momenta, "momenta");
    const HostOperator a = session.host_operator(op, flags);
    const bool is_whole = ability<LinkDerivative>(*a.op) != nullptr;
    const OperatorPtr whole = is_whole ? a.op : whole_with_derivative(session, op, kind);
    const LinkDerivative& derivative = *ability<LinkDerivative>(*whole);

    auto l = session.converter().read(not_null(left, "left"), count, a.op->space(), a.out);
    auto r = session.converter().read(not_null(right, "right"), count, a.op->space(), a.in, 1 / a.scale);
    if (a.adjoint == Adjoint::yes) std::swap(l, r);  // Re l^dagger A^dagger r = Re r^dagger A l
    const Field force = zero_force(derivative.gauge());
    if (is_whole) {
      axpby(std::vector<Complex>(weights.begin(), weights.end()), l, 0.0, l);
      derivative.add_derivative(force, l, r, std::nullopt);
    } else {
      add_schur_derivative(force, whole, l, r, weights);
    }
    add_force_on_root(session, momenta, force, derivative.gauge());
  });
}

trefoil_status trefoil_trace_log(trefoil_context* context, const char* op, int parity, double* value) {
  return with_session(context, [&](Session& session) {
    not_null(value, "value");
    const auto dirac = dirac_operator(session, op);
    const HostOperator a = session.host_operator(op);
    const Space space = a.op->space();
    const double rows = static_cast<double>(space.components * volume(space.lattice->global())) / 2;
    *value = dirac->log_determinant(parity_of(parity)) + rows * std::log(a.scale);
  });
}

trefoil_status trefoil_add_trace_log_force(trefoil_context* context, const char* op, int parity, double coefficient,
                                           double* momenta) {
  return with_session(context, [&](Session& session) {
    not_null(momenta, "momenta");
    require_finite(coefficient, "the coefficient");
    const auto dirac = dirac_operator(session, op);
    const Field force = zero_force(dirac->gauge());
    const std::vector<Field> none;
    dirac->add_derivative(force, none, none, TraceLog{parity_of(parity), coefficient});
    add_force_on_root(session, momenta, force, dirac->gauge());
  });
}
