// Reading a gauge file with every check.
#pragma once

#include "gauge_report.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/gauge/gauge_field.hpp"

namespace trefoil::io {

/// It reads the keys of the node `gauge_file`. The constructor, `load` and `check` are collective.
class GaugeReader {
 public:
  /// Reads the header and at most a sample of the links, unless the extents depend on a format that only the plaquette
  /// reveals.
  explicit GaugeReader(const Config& config);

  const std::shared_ptr<const Lattice>& lattice() const { return links_space_.lattice; }
  bool open() const { return found_.header().open; }

  /// Leaves special unitary links without boundary phases in `links`.
  void load(const Field& links);

  /// Finds the same faults. Only the plaquette needs a whole field, and is left out if the memory is too small for one.
  void check();

  /// What is known so far.
  void describe(Json& report) const;
  std::string summary() const;
  const Provenance& provenance() const { return found_.header().provenance; }

 private:
  bool repeats() const { return copies_ != Coordinate{1, 1, 1, 1}; }
  Space space_of(const GaugeHeader& header) const;
  bool fits_memory(const Space& space) const;
  void settle_extents();
  void check_extents(const GaugeHeader& header) const;

  /// These add the signs that they find to the header. The first takes a lattice with the file's extents, and the
  /// second one that holds the copies.
  LinkSurvey read_stored(GaugeHeader& header, const Lattice& lattice, const VisitSites& use) const;
  LinkSurvey read(GaugeHeader& header, const Lattice& lattice, const VisitSites& use) const;

  /// Reads the links, and tells whether they are in SU(3) and have the stated plaquette, if there is one.
  bool fits(GaugeHeader& header, const Field& links);
  bool fits_with_other_signs(GaugeHeader& header, const Field& links);
  void read_and_verify(const Field& links);
  [[noreturn]] void refuse_links() const;
  void warn_of_doubts() const;

  Context& context_;
  std::shared_ptr<const GaugeKernels> kernels_;
  Coordinate copies_;
  bool boundary_given_;
  bool field_given_;
  GaugeFindings found_;
  Space links_space_;
};

}  // namespace trefoil::io
