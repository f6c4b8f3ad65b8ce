// The propagators that one task contracts.
#pragma once

#include <map>

#include "trefoil/core/config.hpp"
#include "trefoil/core/log.hpp"
#include "trefoil/field/gamma.hpp"
#include "trefoil/measure/quark_propagator.hpp"

namespace trefoil::hadrons {

/// psi(x + L_d) = exp(i pi theta_d) psi(x), for a quark or for a product of them.
using Theta = std::array<double, dimensions>;

inline constexpr Theta antiperiodic_time{0, 0, 0, 1};

/// Of the operator at a key. With open boundaries no hop crosses the edge in time, which so has no phase.
Theta theta_of(const Config& config, std::string_view key);

/// Throws an InputError at `path` unless a quark with this boundary can be smeared.
void require_periodic_space(const Theta& theta, const std::string& path);

void warn_of_repeated_noise(Log& log, const std::string& source_path);

/// Null if the key is absent.
std::shared_ptr<const QuarkSmearing> smearing_at(const Config& config, std::string_view key);

struct Quark {
  std::shared_ptr<QuarkPropagator> node;
  std::shared_ptr<Columns> at_sink;
  SpinMatrix rotation;  ///< To the task's basis.
};

/// They are spinors on one lattice, and their sources are numbered alike and lie on one time slice.
class Quarks {
 public:
  /// From each key that names a quark, and its smearing at the sink. Throws an InputError if they do not fit together.
  Quarks(const Config& config, const std::map<std::string, std::shared_ptr<const QuarkSmearing>>& keys);

  const Quark& operator[](const std::string& key) const { return quarks_.at(key); }
  Space space() const { return first().node->space(); }
  const SourceStructure& structure() const { return structure_; }

  /// Of the sources. Throws an InputError if they differ in it, or in their noise. Collective.
  Coordinate origin() const;
  /// The same, and it states the site in the report.
  Coordinate report_origin(Json& report) const;

  /// Computes all columns now, before the task takes its own memory. Collective.
  void prepare() const;

  /// That of `prepare`, as in Task.
  std::size_t workspace() const;
  std::size_t expected_workspace() const;

 private:
  const Quark& first() const { return quarks_.begin()->second; }

  Config config_;
  std::map<std::string, Quark> quarks_;
  SourceStructure structure_;
};

}  // namespace trefoil::hadrons
