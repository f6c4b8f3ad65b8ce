// A host program that has chosen its card.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>
#include <hip/hip_runtime.h>

#include <string>

#include "trefoil.h"

namespace {

/// That which the thread is on once a context has started.
int device_with(const std::string& keys) {
  const std::string job = R"({"version": 1, "nodes": {}, "host": {"backend": "hip-emulated")" + keys + "}}";
  trefoil_context* context = nullptr;
  REQUIRE_MESSAGE(trefoil_create(job.c_str(), nullptr, &context) == TREFOIL_OK, std::string(trefoil_last_error()));
  int device = -1;
  hipGetDevice(&device);
  trefoil_destroy(context);
  return device;
}

TEST_CASE("a card that the host has chosen is kept, unless the key names another") {
  CHECK(device_with("") == 0);
  hipSetDevice(1);
  CHECK(device_with("") == 1);
  CHECK(device_with(R"(, "device": 0)") == 0);
}

}  // namespace
