// Which of its machine's cards a rank takes.
#pragma once

#include <string>
#include <vector>

#include "trefoil/core/context.hpp"
#include "trefoil/sdk/target.hpp"

namespace trefoil {

/// Collective. A thread that has chosen no card is on card 0, so the program has chosen if any rank is on another.
inline int choose_device(const Context& context) {
  int count = 0;
  int current = 0;
  const sdk::vendor::Status status = TREFOIL_VENDOR(GetDeviceCount)(&count);
  if (status == TREFOIL_VENDOR(Success) && count > 0) static_cast<void>(TREFOIL_VENDOR(GetDevice)(&current));
  const std::vector<std::string> currents = context.communicator().gather(std::to_string(current));
  if (status != TREFOIL_VENDOR(Success) || count == 0) {
    throw std::runtime_error(std::string("no device: ") + TREFOIL_VENDOR(GetErrorString)(status));
  }
  const bool chosen = currents != std::vector<std::string>(currents.size(), "0");
  const int device = context.options().device.value_or(chosen ? current : context.communicator().local_rank() % count);
  if (device < 0 || device >= count) {
    throw std::runtime_error("it has no device " + std::to_string(device) + "; this process sees the devices 0 to " +
                             std::to_string(count - 1));
  }
  return device;
}

}  // namespace trefoil
