// Communication that is queued on the device, so that the host waits neither for a halo nor for a sum.
#pragma once

#include <span>
#include <string>

#include "trefoil/field/communicator.hpp"

namespace trefoil {

/// A service named "transport_NAME", which a context on a GPU loads if TREFOIL_TRANSPORT is NAME. Calls are collective,
/// and return once they are queued. Addresses are in device memory, and queues are the vendor's handles.
class Transport : public Component {
 public:
  /// For the report.
  virtual std::string name() const = 0;

  /// The ranks that it connects.
  virtual const Communicator& communicator() const = 0;

  /// As Communicator::start. A rank may send to itself.
  virtual void exchange(std::span<const Message> messages, void* queue) = 0;

  /// As Communicator::sum.
  virtual void sum(std::span<double> values, void* queue) = 0;
};

}  // namespace trefoil
