#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>

#include "context.hpp"
#include "log.hpp"
#include "options.hpp"
#include "phases.hpp"
#include "ranks.hpp"

namespace trefoil_quda {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// The node of the links that loadGaugeQuda has loaded.
inline constexpr const char* loaded_gauge = "loaded";

/// The host's handle is the address of one of these.
struct Multigrid {
  std::string node;
  std::string dirac;                                   ///< the operator of the setup
  std::array<int, QUDA_MAX_MG_LEVEL> refresh_steps{};  ///< of the host's last refresh
  std::map<std::string, long> work;                    ///< of its earlier definitions, by the report's keys
};

/// What exists once the first links have shown the lattice.
struct Resident {
  Resident(const Coordinates& local_extents, const Ranks& ranks, const Options& options);

  /// Throws if `handle` is none of the multigrids.
  Multigrid& multigrid(const void* handle, const char* name);

  Coordinates local;
  Json blank_gauge;  ///< the definition of a gauge field on this lattice
  Context context;
  Phases phases;  ///< of the loaded links
  bool loaded = false;
  std::optional<Json> flowed;  ///< the definition of the links at the end of their last flow
  std::list<Multigrid> multigrids;
};

/// All the global state that QUDA's interface implies.
class Library {
 public:
  /// Runs one function of the interface. It counts the time, and ends the program if `work` throws.
  static void serve(const char* function, const std::function<void(Library&)>& work);

  void start();
  void end();

  /// Makes the context when the first links arrive. Later ones have to be on the same lattice.
  Resident& on_lattice(const QudaGaugeParam& param);

  /// Throws unless links are loaded. The context then expects arrays with their phases.
  Resident& with_links();

  Log log;
  Ranks ranks;
  Options options;
  std::optional<Resident> resident;

 private:
  struct Spent {
    long calls = 0;
    double seconds = 0;
  };

  std::string summary() const;

  std::optional<Clock::time_point> started_;
  std::map<std::string, Spent> spent_;
};

}  // namespace trefoil_quda
