#include "gauge_reader.hpp"

#include <exception>
#include <nlohmann/json.hpp>

#include "copies.hpp"
#include "read_links.hpp"
#include "trefoil/context.hpp"
#include "trefoil/field_access.hpp"
#include "trefoil/halo.hpp"

namespace trefoil::io {
namespace {

// Of a stated plaquette: its writer summed in another order, and may have rounded the links to single precision later.
constexpr double summation_error = 1e-10;
constexpr double rounding_error = 1e-6;

}  // namespace

GaugeReader::GaugeReader(const Config& config)
    : context_(config.context()),
      kernels_(context_.service<GaugeKernels>()),
      copies_(config.find<Coordinate>("copies").value_or(Coordinate{1, 1, 1, 1})) {
  fail_together(context_.communicator(), [&] {
    headers_ =
        read_gauge_headers(config.file("path"), config.find<std::string>("format"), config.find<Coordinate>("lattice"));
  });
  if (headers_.front().array.extents != headers_.back().array.extents) settle_extents();
  links_space_ = space_of(headers_.front());
}

Space GaugeReader::space_of(const GaugeHeader& header) const {
  return {context_.backend(), distribute_copies(header.array, copies_, context_.partition()), GaugeField::components};
}

bool GaugeReader::fits_memory(const Space& space) const {
  return space.bytes() + border_bytes(space, 1) <= context_.spare_memory();
}

void GaugeReader::settle_extents() {
  const auto give_up = [&](std::string_view cause) {
    refuse(headers_.front().array.path, "it is {}, and {}; give \"format\"", formats_of(headers_), cause);
  };
  if (std::abs(headers_.front().stated_plaquette() - 1) < summation_error)
    give_up("its plaquette of 1 cannot tell which");
  std::exception_ptr misfit;  // The process grid may suit only one reading.
  for (const GaugeHeader& header : headers_) {
    Space space;
    try {
      space = space_of(header);
    } catch (const InputError&) {
      misfit = std::current_exception();
      continue;
    }
    if (!fits_memory(space)) give_up("the memory is too small to find out which");
    const Field links(space);
    read_into(header, links);
    if (has_stated_plaquette(header, links)) {
      headers_ = {header};
      return;
    }
  }
  if (misfit) std::rethrow_exception(misfit);
  refuse_plaquette();
}

void GaugeReader::read_stored(const GaugeHeader& header, const Lattice& lattice, const VisitSites& use) {
  LinkSurvey mine;
  const Checksum found = read_links(header, lattice, [&](std::span<Complex> links, std::int64_t first_site) {
    mine.add(links, first_site, lattice);
    use(links, first_site);
  });
  // The most telling fault comes first: a boundary is no accident, and a wrong checksum explains any bad link.
  const LinkSurvey survey = mine.total(lattice.communicator());
  survey.require_periodic(header.array.path, lattice.global());
  require_checksum(header.array.path, header.checksum, found);
  survey.require_su3(header.array.path, lattice.global());
  survey_ = survey;
}

void GaugeReader::read(const GaugeHeader& header, const Lattice& lattice, const VisitSites& use) {
  if (!repeats()) return read_stored(header, lattice, use);
  // Each rank streams the whole file. The copies have its plaquette, so that check is the same with them.
  fail_together(lattice.communicator(), [&] {
    const Coordinate& extents = header.array.extents;
    read_stored(header, Lattice(extents), Repeater(extents, GaugeField::components, lattice, use));
  });
}

void GaugeReader::read_into(const GaugeHeader& header, const Field& links) {
  read(header, links.lattice(), [&](std::span<Complex> values, std::int64_t first) { upload(links, values, first); });
}

bool GaugeReader::has_stated_plaquette(const GaugeHeader& header, const Field& links) {
  if (!header.plaquette) return true;
  plaquette_ = kernels_->plaquette(links);
  const bool rounded = header.array.encoding.bits == 32 || (survey_ && survey_->needs_projection());
  const double tolerance = header.plaquette->resolution + (rounded ? rounding_error : summation_error);
  return std::abs(*plaquette_ - header.plaquette->value) <= tolerance;
}

void GaugeReader::refuse_plaquette() const {
  const GaugeHeader& header = headers_.back();
  const double stated = header.stated_plaquette();
  if (headers_.size() > 1) {
    refuse(
        header.array.path,
        "wrong plaquette: the file states {:.12f}, which its links do not give, whether read as {}; it is damaged, or "
        "its boundaries are not periodic",
        stated, formats_of(headers_));
  }
  refuse(header.array.path,
         "wrong plaquette: the file states {:.12f}, and its links give {:.12f} when read as {} on {}; check the format "
         "and the extents, or fetch it again",
         stated, plaquette_.value_or(0), header.format, to_string(header.array.extents));
}

void GaugeReader::read_and_verify(const Field& links) {
  for (const GaugeHeader& header : headers_) {
    read_into(header, links);
    const bool matches = has_stated_plaquette(header, links);
    if (!matches && header.plaquette_binds) continue;
    if (!matches) {
      context_.log().warn(text("{}: it states the plaquette {:.12f}, and its links give {:.12f}; its checksum is right",
                               header.array.path, header.stated_plaquette(), plaquette_.value_or(0)));
    }
    headers_ = {header};
    return;
  }
  refuse_plaquette();
}

void GaugeReader::load(const Field& links) {
  read_and_verify(links);
  if (survey_ && survey_->needs_projection()) kernels_->project_to_su3(links);
}

void GaugeReader::check() {
  const GaugeHeader header = headers_.front();
  if (fits_memory(links_space_)) {
    const Field links(links_space_);
    read_and_verify(links);
    if (!plaquette_) plaquette_ = kernels_->plaquette(links);
    return;
  }
  read(header, *lattice(), [](std::span<Complex> /*links*/, std::int64_t /*first_site*/) {});
  if (header.plaquette) {
    context_.log().warn(header.array.path +
                        ": its plaquette is not verified, because the field does not fit the memory");
  }
}

void GaugeReader::describe(Json& report) const {
  const GaugeHeader& header = headers_.front();
  report["path"] = header.array.path;
  report["format"] = formats_of(headers_);
  report[repeats() ? "file_lattice" : "lattice"] = header.array.extents;
  report["bits"] = header.array.encoding.bits;
  report["byte_order"] = header.array.encoding.order == std::endian::big ? "big" : "little";
  report["rows"] = header.rows();
  const bool has_checksum = header.checksum.kind != Checksum::Kind::none;
  if (has_checksum) report["checksum"] = header.checksum.hex();
  report["checksum_status"] = !has_checksum ? "absent" : survey_ ? "verified" : "not verified";
  if (header.plaquette) report["stated_plaquette"] = header.plaquette->value;
  if (plaquette_) report["plaquette"] = *plaquette_;
  if (survey_) {
    report["su3_deviation"] = survey_->deviation();
    report["projected"] = survey_->needs_projection();
  }
}

std::string GaugeReader::summary() const {
  const GaugeHeader& header = headers_.front();
  std::string line = text("{}: {}, {}, {} bits, {}", header.array.path, header.format, to_string(header.array.extents),
                          header.array.encoding.bits,
                          header.checksum.kind == Checksum::Kind::none ? "no checksum" : "checksum verified");
  if (plaquette_) line += text(", plaquette {:.12f}", *plaquette_);
  if (survey_ && survey_->needs_projection()) line += text(", projected to SU(3) by {:.1e}", survey_->deviation());
  if (repeats()) line += text(", repeated to {}", to_string(lattice()->global()));
  return line;
}

}  // namespace trefoil::io
