// For a library that adds functions to trefoil.h, as that of the Slater engine does.
#pragma once

#include "trefoil.h"
#include "trefoil/core/error.hpp"

namespace trefoil {

class Context;

/// Within a handler: the status of the exception, whose text becomes that of `trefoil_last_error`.
trefoil_status current_failure() noexcept;

/// The body of a C function.
template <class Work>
trefoil_status guarded(const Work& work) noexcept {
  try {
    work();
    return TREFOIL_OK;
  } catch (...) {
    return current_failure();
  }
}

/// Returns a C function's argument, or throws an InputError if it is null.
template <class T>
T* not_null(T* pointer, const char* name) {
  if (pointer == nullptr) throw InputError(std::string("the argument `") + name + "` is NULL");
  return pointer;
}

/// Throws an InputError if `context` is null.
Context& context_of(trefoil_context* context);

}  // namespace trefoil
