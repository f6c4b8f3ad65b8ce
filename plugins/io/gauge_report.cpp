#include "gauge_report.hpp"

#include <nlohmann/json.hpp>
#include <numbers>

namespace trefoil::io {

void GaugeFindings::describe(Json& report, const char* extents_key) const {
  const GaugeHeader& file = header();
  report["path"] = file.array.path;
  report["format"] = formats_of(headers);
  report[extents_key] = file.array.extents;
  report["bits"] = file.array.encoding.bits;
  report["byte_order"] = file.array.encoding.order == std::endian::big ? "big" : "little";
  report["rows"] = file.rows();
  if (file.open) report["open"] = true;
  if (file.fields > 1) report["fields"] = file.fields;
  if (file.trailing_bytes > 0) report["trailing_bytes"] = file.trailing_bytes;
  if (file.provenance.trajectory) report["trajectory"] = *file.provenance.trajectory;
  if (!file.provenance.chain.empty()) report["chain"] = printable(file.provenance.chain, std::string::npos);
  if (!file.provenance.action.empty()) report["action"] = printable(file.provenance.action, std::string::npos);
  const bool has_checksum = file.checksum.kind != Checksum::Kind::none;
  if (has_checksum) report["checksum"] = file.checksum.hex();
  if (file.computed_checksum.kind != Checksum::Kind::none) report["computed_checksum"] = file.computed_checksum.hex();
  report["checksum_status"] = !has_checksum ? "absent" : survey ? "verified" : "not verified";
  if (file.plaquette) report["stated_plaquette"] = file.plaquette->value;
  if (plaquette) report["plaquette"] = *plaquette;
  if (file.boundary != no_phases) report["removed_boundary"] = boundary_key(file);
  if (survey) {
    report["su3_deviation"] = survey->deviation();
    report["projected"] = survey->needs_projection();
  }
}

std::string GaugeFindings::summary() const {
  const GaugeHeader& file = header();
  std::string line =
      text("{}: {}, {}, {} bits, {}", file.array.path, file.format, to_string(file.array.extents),
           file.array.encoding.bits, file.checksum.kind == Checksum::Kind::none ? "no checksum" : "checksum verified");
  if (file.open) line += ", open boundaries";
  if (file.provenance.trajectory) line += text(", trajectory {}", *file.provenance.trajectory);
  if (plaquette) line += text(", plaquette {:.12f}", *plaquette);
  if (file.boundary != no_phases) line += ", boundary phases removed";
  if (file.trailing_bytes > 0) line += text(", ignoring the last {} of its bytes", file.trailing_bytes);
  if (needs_projection()) line += text(", projected to SU(3) by {:.1e}", survey->deviation());
  return line;
}

Json boundary_key(const GaugeHeader& header) {
  Json key = Json::array();
  for (const Complex& phase : header.boundary) {
    key.push_back(phase == 1.0    ? Json("periodic")
                  : phase == -1.0 ? Json("antiperiodic")
                                  : Json(arg(phase) / std::numbers::pi));
  }
  return key;
}

}  // namespace trefoil::io
