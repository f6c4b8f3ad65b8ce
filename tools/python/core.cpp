// trefoil._core: the C functions, without the GIL. The package checks the arrays and turns statuses into exceptions.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <exception>
#include <utility>

#include "trefoil_slater.h"

namespace nb = nanobind;

namespace {

/// Keeps the memory of a buffer or a DLPack capsule alive. An empty one stands for NULL.
struct Loan {
  nb::ndarray<nb::ro> array;

  std::vector<std::int64_t> shape() const { return {array.shape_ptr(), array.shape_ptr() + array.ndim()}; }

  std::string dtype() const {
    using Code = nb::dlpack::dtype_code;
    const auto code = static_cast<Code>(array.dtype().code);
    if (code == Code::Bool) return "bool";
    const std::string kind = code == Code::Complex ? "complex" : code == Code::Float ? "float" : "int";
    return kind + std::to_string(array.dtype().bits);
  }

  bool contiguous() const {
    std::int64_t dense = 1;
    for (std::size_t axis = array.ndim(); axis-- > 0; dense *= static_cast<std::int64_t>(array.shape(axis))) {
      if (array.shape(axis) != 1 && array.stride(axis) != dense) return false;
    }
    return true;
  }
};

/// What Python passes for a C argument.
template <class T>
struct Argument {
  using Type = T;
  static T convert(T value) { return value; }
};

template <class T>
struct Argument<T*> {
  using Type = const Loan&;
  static T* convert(Type loan) {
    return loan.array.is_valid() ? static_cast<T*>(const_cast<void*>(loan.array.data())) : nullptr;
  }
};

template <>
struct Argument<const char*> {
  using Type = const std::string&;
  static const char* convert(Type text) { return text.c_str(); }
};

template <>
struct Argument<trefoil_random> {
  using Type = const std::tuple<std::uint64_t, std::string, std::uint64_t>&;
  static trefoil_random convert(Type name) { return {std::get<0>(name), std::get<1>(name).c_str(), std::get<2>(name)}; }
};

/// Owns a C object.
template <class T, void (*Destroy)(T*)>
struct Handle {
  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { destroy(); }

  void destroy() { Destroy(std::exchange(object, nullptr)); }

  /// Returns the status, or raises what the monitor has.
  template <class Work>
  int call(const Work& work) {
    trefoil_status status = TREFOIL_OK;
    {
      const nb::gil_scoped_release unlocked;
      status = work();
    }
    if (raised) std::rethrow_exception(std::exchange(raised, nullptr));
    return status;
  }

  template <class... Arguments>
  static auto method(trefoil_status (*function)(T*, Arguments...)) {
    return [function](Handle& self, typename Argument<Arguments>::Type... arguments) {
      return self.call([&] { return function(self.object, Argument<Arguments>::convert(arguments)...); });
    };
  }

  T* object = nullptr;
  nb::object listener;
  std::exception_ptr raised;
};

using Context = Handle<trefoil_context, trefoil_destroy>;
using Slater = Handle<trefoil_slater, trefoil_slater_destroy>;

nb::bytes bytes_of(const char* text) { return nb::bytes(text, std::strlen(text)); }

/// Signal handlers run here, and so Ctrl-C ends the call.
int monitor(void* user, trefoil_message kind, const char* line) {
  auto& context = *static_cast<Context*>(user);
  if (context.raised) return 1;
  const nb::gil_scoped_acquire locked;
  try {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    context.listener(static_cast<int>(kind), bytes_of(line));
    return 0;
  } catch (const nb::python_error&) {
    context.raised = std::current_exception();
    return 1;
  }
}

int create_context(Context& self, const std::string& job, std::optional<int> communicator, nb::object listener) {
  self.listener = std::move(listener);
  return self.call([&] {
    const trefoil_status status = trefoil_create(job.c_str(), communicator ? &*communicator : nullptr, &self.object);
    return status == TREFOIL_OK ? trefoil_set_monitor(self.object, monitor, &self) : status;
  });
}

std::tuple<int, nb::bytes> report(Context& self) {
  const char* text = "";
  const int status = trefoil_report(self.object, &text);
  return {status, bytes_of(text)};
}

std::tuple<int, nb::bytes> run_task(Context& self, const std::string& task) {
  const char* text = "";
  const int status = self.call([&] { return trefoil_run_task(self.object, task.c_str(), &text); });
  return {status, bytes_of(text)};
}

std::uintptr_t stream(Context& self) {
  void* queue = nullptr;
  trefoil_stream(self.object, &queue);
  return reinterpret_cast<std::uintptr_t>(queue);
}

int create_slater(Slater& self, Context& context, int electrons, int walkers, int is_complex, int is_single, int delay,
                  int recompute, double max_drift) {
  const trefoil_slater_options options{electrons, walkers, is_complex, is_single, delay, recompute, max_drift};
  return self.call([&] { return trefoil_slater_create(context.object, &options, &self.object); });
}

}  // namespace

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): the macro's own
  module.def("version", trefoil_version);
  module.def("last_error", [] { return bytes_of(trefoil_last_error()); });
  module.def("lend", [](const nb::ndarray<nb::ro>& array) { return Loan{array}; });
  module.def("lend_writable", [](const nb::ndarray<>& array) { return Loan{nb::ndarray<nb::ro>(array)}; });

  nb::class_<Loan>(module, "Loan")
      .def(nb::init<>())
      .def_prop_ro("shape", &Loan::shape)
      .def_prop_ro("dtype", &Loan::dtype)
      .def_prop_ro("contiguous", &Loan::contiguous);

  nb::class_<Context>(module, "Context")
      .def(nb::init<>())
      .def("create", create_context, nb::arg(), nb::arg().none(), nb::arg())
      .def("destroy", &Context::destroy)
      .def("report", report)
      .def("stream", stream)
      .def("set", Context::method(trefoil_set))
      .def("remove", Context::method(trefoil_remove))
      .def("run", Context::method(trefoil_run))
      .def("get_shape", Context::method(trefoil_get_shape))
      .def("set_links", Context::method(trefoil_set_links))
      .def("get_links", Context::method(trefoil_get_links))
      .def("apply", Context::method(trefoil_apply))
      .def("solve", Context::method(trefoil_solve))
      .def("solve_shifts", Context::method(trefoil_solve_shifts))
      .def("eigensolve", Context::method(trefoil_eigensolve))
      .def("multigrid", Context::method(trefoil_multigrid))
      .def("run_task", run_task)
      .def("get_source", Context::method(trefoil_get_source))
      .def("smear", Context::method(trefoil_smear))
      .def("shift", Context::method(trefoil_shift))
      .def("slice_sums", Context::method(trefoil_slice_sums))
      .def("draw_momenta", Context::method(trefoil_draw_momenta))
      .def("heatbath", Context::method(trefoil_heatbath))
      .def("set_pseudofermion", Context::method(trefoil_set_pseudofermion))
      .def("get_pseudofermion", Context::method(trefoil_get_pseudofermion))
      .def("action", Context::method(trefoil_action))
      .def("add_force", Context::method(trefoil_add_force))
      .def("add_determinant_force", Context::method(trefoil_add_determinant_force))
      .def("add_pair_force", Context::method(trefoil_add_pair_force))
      .def("trace_log", Context::method(trefoil_trace_log))
      .def("add_trace_log_force", Context::method(trefoil_add_trace_log_force));

  nb::class_<Slater>(module, "Slater")
      .def(nb::init<>())
      .def("create", create_slater)
      .def("destroy", &Slater::destroy)
      .def("set", Slater::method(trefoil_slater_set))
      .def("ratio", Slater::method(trefoil_slater_ratio))
      .def("accept", Slater::method(trefoil_slater_accept))
      .def("gradient", Slater::method(trefoil_slater_gradient))
      .def("laplacian", Slater::method(trefoil_slater_laplacian))
      .def("recompute", Slater::method(trefoil_slater_recompute))
      .def("determinants", Slater::method(trefoil_slater_determinants))
      .def("inverse", Slater::method(trefoil_slater_inverse));
}
