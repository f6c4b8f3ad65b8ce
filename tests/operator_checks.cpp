#include "operator_checks.hpp"

namespace trefoil::test {

void compare_operator_with_reference(const Json& nodes, const std::string& forced_halos, double roundings) {
  INFO(nodes.dump(), ", halos in \"", forced_halos, "\"");
  Nodes tested(tested_context(forced_halos), nodes);
  Nodes reference(reference_context(), nodes);
  using Form = std::optional<SchurForm>;
  for (const Form form : {Form(), Form({Parity::odd, false}), Form({Parity::even, false}), Form({Parity::odd, true}),
                          Form({Parity::even, true})}) {
    const auto in_form = [&](const OperatorPtr& op) { return form ? schur_complement(op, *form) : op; };
    const OperatorPtr oracle = in_form(reference.op());
    for (const Adjoint adjoint : {Adjoint::no, Adjoint::yes}) {
      const Field wanted(oracle->space());
      oracle->apply(wanted, noise(oracle->space(), 1), adjoint);
      for (const Precision precision : {Precision::double_, Precision::single, Precision::half}) {
        const OperatorPtr op = in_precision(in_form(tested.op()), precision);
        INFO(to_string(op->space()), ", symmetric ", (form && form->symmetric), ", adjoint ",
             (adjoint == Adjoint::yes));
        const Field got(op->space());
        op->apply(got, noise(op->space(), 1), adjoint);
        // In double, the two backends' random links already differ in their last bits.
        CHECK(distance(got, wanted) < roundings * (precision == Precision::double_ ? 10 : 2) * epsilon(precision));
      }
    }
  }
}

void check_batch(const OperatorPtr& op, std::size_t count, Adjoint adjoint) {
  std::vector<Field> in;
  while (in.size() < count) in.push_back(noise(op->space(), static_cast<int>(in.size())));
  const auto out = make_fields(op->space(), count);
  const std::vector<double> norms = apply_axpby_norm2(*op, 1.0, in, 0.0, out, adjoint).read_real();
  for (std::size_t i = 0; i < count; ++i) {
    const Field alone(op->space());
    CHECK(apply_axpby_norm2(*op, 1.0, in[i], 0.0, alone, adjoint).read_real()[0] == norms[i]);
    CHECK((download(alone) == download(out[i])));
  }
}

SolveResult solve_and_verify(const Json& nodes, double tolerance, const std::string& forced_halos) {
  INFO(nodes.dump());
  Nodes tested(tested_context(forced_halos), nodes);
  const Field x(tested.op()->space());
  SolveResult result = tested.solver(tested.op())->solve(x, noise(x.space(), 1), {.tolerances = {tolerance}}).front();
  CHECK_MESSAGE(result.converged, result.failure);

  const OperatorPtr oracle = Nodes(reference_context(), nodes).op();
  const Field product(oracle->space());
  oracle->apply(product, gathered(x, oracle->space()));
  const double residual = distance(product, noise(oracle->space(), 1));
  CHECK(residual <= tolerance + 1e-15);
  CHECK(std::abs(residual - result.true_residual) < 2e-15);
  return result;
}

}  // namespace trefoil::test
