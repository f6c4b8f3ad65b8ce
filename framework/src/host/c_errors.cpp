// The edge of the C API: checks of arguments, and exceptions as statuses.
#include <cmath>

#include "session.hpp"

namespace trefoil {
namespace {

thread_local std::string last_error;

trefoil_status failure(trefoil_status status, const char* message) noexcept {
  try {
    last_error = message;
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";  // It fits the string's own storage.
  }
  return status;
}

}  // namespace

trefoil_status current_failure() noexcept {
  try {
    throw;
  } catch (const InputError& error) {
    return failure(TREFOIL_BAD_INPUT, error.what());
  } catch (const std::invalid_argument& error) {
    return failure(TREFOIL_BAD_INPUT, error.what());
  } catch (const NotConverged& error) {
    return failure(TREFOIL_NOT_CONVERGED, error.what());
  } catch (const host::Interrupted& error) {
    return failure(TREFOIL_INTERRUPTED, error.what());
  } catch (const std::exception& error) {
    return failure(TREFOIL_FAILED, error.what());
  } catch (...) {
    return failure(TREFOIL_FAILED, "a plugin or the monitor threw something that is no std::exception");
  }
}

Context& context_of(trefoil_context* context) { return host::session_of(context).context(); }

namespace host {

Session& session_of(trefoil_context* context) { return *not_null(context, "context"); }

void require_count(int count, const char* name, int least) {
  if (count < least) throw InputError(text("the argument `{}` is {}; give {} or more", name, count, least));
}

void require_flags(int flags, int allowed) {
  if ((flags & ~allowed) != 0) throw InputError(text("this call does not take the flags {}", flags & ~allowed));
}

void require_finite(double value, const char* name) {
  if (!std::isfinite(value)) throw InputError(text("{} is {}; give a finite number", name, value));
}

}  // namespace host
}  // namespace trefoil

const char* trefoil_last_error() { return trefoil::last_error.c_str(); }
