// What is known of a gauge file, for the report and the log.
#pragma once

#include "gauge_header.hpp"
#include "link_survey.hpp"
#include "trefoil/core/json.hpp"

namespace trefoil::io {

struct GaugeFindings {
  std::vector<GaugeHeader> headers;  ///< The readings that are still possible.
  std::optional<LinkSurvey> survey;
  std::optional<double> plaquette;  ///< Of the links as stored.

  const GaugeHeader& header() const { return headers.front(); }
  bool needs_projection() const { return survey && survey->needs_projection(); }

  void describe(Json& report, const char* extents_key) const;
  std::string summary() const;
};

/// The header's boundary phases, as the key `boundary` would state them.
Json boundary_key(const GaugeHeader& header);

}  // namespace trefoil::io
