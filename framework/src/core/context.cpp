#include "trefoil/core/context.hpp"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil {

Context::Context(ContextOptions options) : options_(std::move(options)), registry_(options_.plugin_folders) {
  for (const std::string& problem : registry_.problems()) log().warn(problem);
  const char* const variable = std::getenv("TREFOIL_TRANSPORT");
  const std::string transport = variable != nullptr && *variable != '\0' ? variable : "mpi";
  const Partition& split = partition();
  require_agreement(communicator(),
                    {{"backend", options_.backend},
                     {"grid", split.grid ? to_string(*split.grid, ",") : "chosen"},
                     {"rank_order", split.rank_order},
                     {"forced_halos", split.forced_halos},
                     {"TREFOIL_TRANSPORT", transport}},
                    "the settings");
  choose_backend();
  if (options_.device && options_.backend == "auto" && backend_->uses_host_memory()) {
    log().warn(text("device {} is asked for, but no GPU is usable, so {} runs", *options_.device, backend_->name()));
  }
  if (transport != "mpi") choose_transport(transport);
}

void Context::choose_transport(const std::string& name) {
  const std::string service = "transport_" + name;
  const auto offers = [&](const Manifest& manifest) { return manifest.offers(service); };
  fail_together(communicator(), [&] {
    if (std::ranges::none_of(registry_.manifests(), offers)) {
      throw InputError(
          text(R"(TREFOIL_TRANSPORT is "{}", and no plugin offers that transport; use mpi or nccl)", name));
    }
    offer(service);
  });
  if (backend_->native_queue() != nullptr)
    backend_->use_transport(std::static_pointer_cast<Transport>(any_service(service)));
}

void Context::choose_backend() {
  const std::string& wanted = options_.backend;
  std::vector<std::string> installed{"auto"};
  std::string reason;
  // The error of the first rank on which this fails, or nothing.
  const auto refusal_of = [&](const std::function<void()>& step) -> std::string {
    try {
      fail_together(communicator(), step);
    } catch (const std::exception& error) {
      return error.what();
    }
    return "";
  };
  for (const Manifest* manifest : registry_.backends()) {
    if (std::count(installed.begin(), installed.end(), manifest->backend) == 0) installed.push_back(manifest->backend);
    if (wanted != "auto" && wanted != manifest->backend && wanted != manifest->name) continue;
    const char* service = options_.absent_device_bytes ? "absent_device" : "backend";
    const Offer* offer = nullptr;
    std::shared_ptr<Backend> candidate;
    // Halos are sent as they lie in memory, so all ranks must use the same build of the same backend. It may
    // communicate as it starts, so all have to have loaded it by then.
    reason = manifest->offers(service) ? refusal_of([&] { offer = &load_offer(*manifest, service); }) : "it is no GPU";
    if (reason.empty())
      reason = refusal_of([&] { candidate = std::static_pointer_cast<Backend>(offer->make_service(this)); });
    if (reason.empty()) {
      backend_manifest_ = manifest;
      backend_ = candidate;
      return;
    }
    passed_over_.push_back(text("{}: {}", manifest->name, reason));
  }
  if (!passed_over_.empty())
    throw BackendUnusable(wanted, passed_over_.size() == 1 ? reason : join(passed_over_, ", "));
  throw InputError(text("the backend {} is not installed; use {}", wanted, join(installed)));
}

std::size_t Context::spare_memory() const {
  backend_->pool().trim();
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  const std::string memory = text("{} {}", host.data(), backend_->memory_name());
  const std::vector<std::string> memories = communicator().gather(memory);
  std::size_t least = backend_->free_memory() / std::count(memories.begin(), memories.end(), memory);
  for (const std::string& bytes : communicator().gather(std::to_string(least))) {
    least = std::min<std::size_t>(least, std::stoull(bytes));
  }
  return least;
}

const Offer& Context::offer(const std::string& name) const {
  return load_offer(registry_.provider(name, backend_manifest_), name);
}

std::shared_ptr<Component> Context::any_service(const std::string& name) {
  std::shared_ptr<Component>& service = services_[name];
  if (!service) service = offer(name).make_service(this);
  return service;
}

}  // namespace trefoil
