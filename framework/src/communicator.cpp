#include "trefoil/communicator.hpp"

#include "trefoil/error.hpp"

namespace trefoil {

void fail_together(Communicator& communicator, const std::function<void()>& work) {
  if (communicator.size() == 1) return work();
  // The kind of error, and then each fault's path and message, all ended by NUL.
  std::string mine;
  try {
    work();
  } catch (const InputError& error) {
    mine = "i";
    for (const Fault& fault : error.faults()) mine += fault.path + '\0' + fault.message + '\0';
  } catch (const std::exception& error) {
    mine = std::string("r") + error.what();
  }
  for (const std::string& error : communicator.gather(mine)) {
    if (error.empty()) continue;
    if (error.front() == 'r') throw std::runtime_error(error.substr(1));
    std::vector<Fault> faults;
    for (std::size_t next = 1; next < error.size();) {
      const std::string path = &error[next];
      faults.push_back({path, &error.at(next + path.size() + 1)});
      next += path.size() + faults.back().message.size() + 2;
    }
    throw InputError(faults);
  }
}

}  // namespace trefoil
