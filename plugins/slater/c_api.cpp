// The functions of trefoil_slater.h. Arrays pass through the backend's memory, since they may lie on either side.
#include "trefoil/host/c_api.hpp"

#include "trefoil/core/context.hpp"
#include "trefoil/slater/array.hpp"
#include "trefoil/slater/engine.hpp"
#include "trefoil_slater.h"

using namespace trefoil;
using namespace trefoil::slater;

struct trefoil_slater {
  template <class T>
  Array<T> fetch(const T* theirs, const char* name, std::size_t per_walker) const {
    Array<T> ours(backend, per_walker * engine->options().walkers);
    backend->copy_bytes(ours.data(), not_null(theirs, name), ours.span().size_bytes());
    return ours;
  }

  Array<double> fetch_rows(const double* theirs, const char* name, std::size_t rows) const {
    return fetch(theirs, name, rows * engine->options().row_size());
  }

  Array<Complex> results(std::size_t per_walker) const { return {backend, per_walker * engine->options().walkers}; }

  template <class T>
  void deliver(double* theirs, const char* name, std::span<T> ours) const {
    backend->copy_bytes(not_null(theirs, name), ours.data(), ours.size_bytes());
  }

  std::shared_ptr<Backend> backend;
  std::shared_ptr<const Engines> maker;  ///< It holds the kernels, which have to outlast the context.
  std::unique_ptr<Engine> engine;
};

namespace {

template <class T>
std::optional<T> unless_zero(T value) {
  return value == 0 ? std::nullopt : std::optional(value);
}

template <class Work>
trefoil_status with_engine(trefoil_slater* handle, const Work& work) {
  return guarded([&] {
    work(*not_null(handle, "engine")->engine);
    handle->backend->synchronize();
  });
}

}  // namespace

trefoil_status trefoil_slater_create(trefoil_context* context, const trefoil_slater_options* options,
                                     trefoil_slater** engine) {
  return guarded([&] {
    *not_null(engine, "engine") = nullptr;
    const EngineOptions chosen{.electrons = not_null(options, "options")->electrons,
                               .walkers = options->walkers,
                               .complex = options->is_complex != 0,
                               .precision = options->is_single != 0 ? Precision::single : Precision::double_,
                               .delay = unless_zero(options->delay),
                               .recompute = unless_zero(options->recompute),
                               .max_drift = unless_zero(options->max_drift)};
    const auto maker = context_of(context).service<Engines>();
    *engine = new trefoil_slater{context_of(context).backend(), maker, maker->make(chosen)};
  });
}

void trefoil_slater_destroy(trefoil_slater* engine) { delete engine; }

trefoil_status trefoil_slater_set(trefoil_slater* engine, const double* matrices) {
  return with_engine(engine, [&](Engine& ours) {
    ours.set(engine->fetch_rows(matrices, "matrices", ours.options().electrons).span());
  });
}

trefoil_status trefoil_slater_ratio(trefoil_slater* engine, int electron, const double* values,
                                    const double* derivatives, double* ratios, double* gradients) {
  return with_engine(engine, [&](Engine& ours) {
    not_null(ratios, "ratios");
    const Array<double> rows = engine->fetch_rows(values, "values", 1);
    const Array<Complex> found = engine->results(1);
    if (derivatives == nullptr && gradients == nullptr) {
      ours.ratio(electron, rows.span(), found.span());
    } else {
      not_null(gradients, "gradients");
      const Array<double> slopes = engine->fetch_rows(derivatives, "derivatives", 3);
      const Array<Complex> drifts = engine->results(3);
      ours.ratio(electron, rows.span(), slopes.span(), found.span(), drifts.span());
      engine->deliver(gradients, "gradients", drifts.span());
    }
    engine->deliver(ratios, "ratios", found.span());
  });
}

trefoil_status trefoil_slater_accept(trefoil_slater* engine, const uint8_t* accepted) {
  return with_engine(engine, [&](Engine& ours) {
    const Array<std::uint8_t> marks = engine->fetch(accepted, "accepted", 1);
    ours.accept(marks.span());
    ours.check();
  });
}

trefoil_status trefoil_slater_gradient(trefoil_slater* engine, int electron, const double* derivatives,
                                       double* gradients) {
  return with_engine(engine, [&](Engine& ours) {
    const Array<double> rows = engine->fetch_rows(derivatives, "derivatives", 3);
    const Array<Complex> found = engine->results(3);
    ours.gradient(electron, rows.span(), found.span());
    engine->deliver(gradients, "gradients", found.span());
  });
}

trefoil_status trefoil_slater_laplacian(trefoil_slater* engine, int electron, const double* derivatives,
                                        double* laplacians) {
  return with_engine(engine, [&](Engine& ours) {
    const Array<double> rows = engine->fetch_rows(derivatives, "derivatives", 1);
    const Array<Complex> found = engine->results(1);
    ours.laplacian(electron, rows.span(), found.span());
    engine->deliver(laplacians, "laplacians", found.span());
  });
}

trefoil_status trefoil_slater_recompute(trefoil_slater* engine) {
  return with_engine(engine, [&](Engine& ours) { ours.recompute(); });
}

trefoil_status trefoil_slater_determinants(trefoil_slater* engine, double* log_moduli, double* phases) {
  return with_engine(engine, [&](Engine& ours) {
    std::vector<double> logs;
    std::vector<Complex> signs;
    for (const LogDeterminant& determinant : ours.log_determinants()) {
      logs.push_back(determinant.log_modulus);
      signs.push_back(determinant.phase);
    }
    engine->deliver(log_moduli, "log_moduli", std::span(logs));
    engine->deliver(phases, "phases", std::span(signs));
  });
}

trefoil_status trefoil_slater_inverse(trefoil_slater* engine, int walker, double* inverse) {
  return with_engine(engine, [&](Engine& ours) {
    const std::vector<Complex> entries = ours.inverse(walker);
    engine->deliver(inverse, "inverse", std::span(entries));
  });
}
