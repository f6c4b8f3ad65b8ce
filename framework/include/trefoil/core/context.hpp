// Everything that nodes share: plugins, backend, processes and log. Contexts are independent of each other.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "trefoil/core/error.hpp"
#include "trefoil/core/log.hpp"
#include "trefoil/core/registry.hpp"
#include "trefoil/field/backend.hpp"
#include "trefoil/field/lattice.hpp"

namespace trefoil {

struct ContextOptions {
  /// "auto", a backend's name, or one build of it such as "cpu-avx2".
  std::string backend = "auto";
  std::vector<std::string> plugin_folders = {};
  Partition partition = {};
  std::shared_ptr<Log> log = std::make_shared<Log>();
  /// This rank's GPU, among those that it can see. If absent, a choice that the program has made is kept, and otherwise
  /// the ranks of a machine take its GPUs in turn.
  std::optional<int> device = {};
  /// Stands a GPU with so many bytes of memory in for a real one. A graph can then be built and sized, but not run.
  std::optional<std::size_t> absent_device_bytes = {};
};

class BackendUnusable : public InputError {
 public:
  BackendUnusable(const std::string& backend, const std::string& reason)
      : InputError("the backend " + backend + " cannot be used: " + reason), reason_(reason) {}

  const std::string& reason() const { return reason_; }

 private:
  std::string reason_;
};

class Context {
 public:
  /// Throws an InputError if the backend is not installed, and BackendUnusable if it cannot run here.
  explicit Context(ContextOptions options = {});

  const ContextOptions& options() const { return options_; }
  const Registry& registry() const { return registry_; }
  const std::shared_ptr<Backend>& backend() const { return backend_; }
  const Partition& partition() const { return options_.partition; }
  Communicator& communicator() const { return *options_.partition.communicator; }
  Log& log() const { return *options_.log; }

  /// Returns the log that it replaces. Nodes that are already built may go on speaking to that.
  std::shared_ptr<Log> replace_log(std::shared_ptr<Log> log) { return std::exchange(options_.log, std::move(log)); }

  /// The better backends that could not be used, each with its reason.
  const std::vector<std::string>& passed_over() const { return passed_over_; }

  /// The memory that each rank can still take from the backend. Collective; all ranks get the same answer.
  std::size_t spare_memory() const;

  /// A class of the plugin that offers `name` on this context's backend.
  const Offer& offer(const std::string& name) const;

  /// The backend's implementation of an interface that names itself in `T::service`. Built once.
  template <class T>
  std::shared_ptr<T> service() {
    return std::static_pointer_cast<T>(any_service(T::service));
  }

 private:
  void choose_backend();
  void choose_transport(const std::string& name);
  std::shared_ptr<Component> any_service(const std::string& name);

  ContextOptions options_;
  Registry registry_;
  const Manifest* backend_manifest_ = nullptr;
  std::shared_ptr<Backend> backend_;
  std::vector<std::string> passed_over_;
  std::map<std::string, std::shared_ptr<Component>> services_;
};

}  // namespace trefoil
