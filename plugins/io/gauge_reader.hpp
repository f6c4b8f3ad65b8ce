// Reading a gauge file with every check.
#pragma once

#include "gauge_header.hpp"
#include "link_survey.hpp"
#include "trefoil/config.hpp"
#include "trefoil/gauge_field.hpp"

namespace trefoil::io {

/// It reads a node's keys `path`, `format`, `lattice` and `copies`. The constructor, `load` and `check` are collective.
class GaugeReader {
 public:
  /// Reads only the header, unless the extents depend on a format that only the plaquette reveals.
  explicit GaugeReader(const Config& config);

  const std::shared_ptr<const Lattice>& lattice() const { return links_space_.lattice; }

  /// Leaves special unitary links in `links`.
  void load(const Field& links);

  /// Finds the same faults. Only the plaquette needs a whole field, and is left out if the memory is too small for one.
  void check();

  /// What is known so far.
  void describe(Json& report) const;
  std::string summary() const;

 private:
  Space space_of(const GaugeHeader& header) const;
  bool fits_memory(const Space& space) const;
  void settle_extents();

  bool repeats() const { return copies_ != Coordinate{1, 1, 1, 1}; }

  /// `lattice` has the file's extents.
  void read_stored(const GaugeHeader& header, const Lattice& lattice, const VisitSites& use);
  /// `lattice` holds the copies.
  void read(const GaugeHeader& header, const Lattice& lattice, const VisitSites& use);
  void read_into(const GaugeHeader& header, const Field& links);
  bool has_stated_plaquette(const GaugeHeader& header, const Field& links);
  void read_and_verify(const Field& links);
  [[noreturn]] void refuse_plaquette() const;

  Context& context_;
  std::shared_ptr<const GaugeKernels> kernels_;
  Coordinate copies_;
  std::vector<GaugeHeader> headers_;  ///< The readings that are still possible.
  Space links_space_;
  std::optional<LinkSurvey> survey_;
  std::optional<double> plaquette_;  ///< Of the links as stored.
};

}  // namespace trefoil::io
