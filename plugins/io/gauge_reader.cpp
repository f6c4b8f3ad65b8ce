#include "gauge_reader.hpp"

#include <endian.h>

#include <cstring>
#include <exception>
#include <nlohmann/json.hpp>
#include <numbers>

#include "all_ranks.hpp"
#include "copies.hpp"
#include "plaquette_sample.hpp"
#include "read_links.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/field/boundary.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/field/halo.hpp"
#include "trefoil/gauge/open_boundary.hpp"

namespace trefoil::io {
namespace {

// Of a stated plaquette: its writer summed in another order, and may have rounded the links to single precision later.
constexpr double summation_error = 1e-10;
constexpr double rounding_error = 1e-6;

constexpr std::size_t site_reals = 2 * std::size_t{GaugeField::components};

int periodic_directions(const GaugeHeader& header) { return header.open ? time_direction : dimensions; }

/// Adds the sites as an ILDG file of 64 bits would hold them.
void add_as_ildg(RunningChecksum& sum, std::span<const Complex> links, std::int64_t first_site,
                 const Lattice& lattice) {
  std::array<std::uint64_t, site_reals> words{};
  for (std::size_t n = 0; n < links.size() / GaugeField::components; ++n) {
    std::memcpy(words.data(), &links[n * GaugeField::components], sizeof words);
    for (std::uint64_t& word : words) word = htobe64(word);
    const Coordinate x = global_site(lattice, first_site + static_cast<std::int64_t>(n));
    std::uint64_t position = 0;
    for (int d = dimensions; d-- > 0;) position = position * lattice.global()[d] + x[d];
    sum.add(reinterpret_cast<const std::byte*>(words.data()), position);
  }
}

/// It sets the header's `computed_checksum` if the file states none.
LinkSurvey survey_links(GaugeHeader& header, const Lattice& lattice, const VisitSites& use) {
  const bool computes = header.checksum.kind == Checksum::Kind::none;
  RunningChecksum computed(Checksum::Kind::scidac, site_reals * sizeof(double), std::endian::big);
  LinkSurvey mine(header.open);
  const Checksum found = read_links(header, lattice, [&](std::span<Complex> links, std::int64_t first_site) {
    mine.add(links, first_site, lattice);
    if (computes) add_as_ildg(computed, links, first_site, lattice);
    use(links, first_site);
  });
  // The most telling fault comes first: a boundary is no accident, and a wrong checksum explains any bad link.
  const LinkSurvey survey = mine.total(lattice.communicator());
  survey.require_known_boundaries(header.array.path, lattice.global());
  require_checksum(header.array.path, header.checksum, found);
  if (computes) header.computed_checksum = computed.total(lattice.communicator());
  return survey;
}

/// `cube` is the determinant of the links across the boundary in d, and so the cube of their phase.
[[noreturn]] void refuse_phase(const GaugeHeader& header, int d, Complex cube) {
  const double theta = arg(cube * pow(header.boundary[d], 3)) / (3 * std::numbers::pi);
  refuse(header.array.path,
         "its links U_{} on the last slice hold the boundary phase exp(i pi theta), where their determinant leaves "
         "theta = {:.10g}, {:.10g} or {:.10g}; state the right one in \"boundary\", as for an operator",
         axis_names[d], theta - 2.0 / 3, theta, theta + 2.0 / 3);
}

}  // namespace

GaugeReader::GaugeReader(const Config& config)
    : context_(config.context()),
      kernels_(context_.service<GaugeKernels>()),
      copies_(config.find<Coordinate>("copies").value_or(Coordinate{1, 1, 1, 1})),
      boundary_given_(config.has("boundary")),
      field_given_(config.has("field")) {
  std::vector<GaugeHeader>& headers = found_.headers;
  fail_together(context_.communicator(), [&] {
    headers = read_gauge_headers(config.file("path"), config.find<std::string>("format"),
                                 config.find<Coordinate>("lattice"), config.find<int>("field").value_or(0));
  });
  for (GaugeHeader& header : headers) {
    if (boundary_given_) header.boundary = boundary_phases(config);
    if (header.open && copies_[time_direction] > 1)
      config.fail("copies", "the file has open boundaries, so it cannot be repeated in time; use 1 there");
    if (boundary_given_ || header.rows() == 3) continue;
    for (int d = 0; d < periodic_directions(header); ++d) {
      if (from_first_rank(context_.communicator(), [&] { return has_negated_rows(header, d); }))
        header.boundary[d] = -1;
    }
  }
  if (headers.front().array.extents != headers.back().array.extents) settle_extents();
  links_space_ = space_of(found_.header());
  if (!found_.header().states_extents) check_extents(found_.header());
}

Space GaugeReader::space_of(const GaugeHeader& header) const {
  return {context_.backend(), distribute_copies(header.array, copies_, context_.partition()), GaugeField::components};
}

bool GaugeReader::fits_memory(const Space& space) const {
  return space.bytes() + border_bytes(space, 1) <= context_.spare_memory();
}

void GaugeReader::settle_extents() {
  const auto give_up = [&](std::string_view cause) {
    refuse(found_.header().array.path, "it is {}, and {}; give \"format\"", formats_of(found_.headers), cause);
  };
  if (std::abs(found_.header().stated_plaquette() - 1) < summation_error)
    give_up("its plaquette of 1 cannot tell which");
  std::exception_ptr misfit;  // The process grid may suit only one reading.
  for (GaugeHeader header : found_.headers) {
    Space space;
    try {
      space = space_of(header);
    } catch (const InputError&) {
      misfit = std::current_exception();
      continue;
    }
    if (!fits_memory(space)) give_up("the memory is too small to find out which");
    if (fits(header, Field(space))) {
      found_.headers = {header};
      return;
    }
  }
  if (misfit) std::rethrow_exception(misfit);
  refuse_links();
}

void GaugeReader::check_extents(const GaugeHeader& header) const {
  Communicator& communicator = context_.communicator();
  fail_together(communicator, [&] {
    if (communicator.rank() == 0) require_fitting_extents(header);
  });
}

LinkSurvey GaugeReader::read_stored(GaugeHeader& header, const Lattice& lattice, const VisitSites& use) const {
  const LinkSurvey survey = survey_links(header, lattice, use);
  const Phases before = header.boundary;
  for (int d = 0; d < dimensions; ++d) {
    const std::optional<Complex> cube = survey.boundary_determinant(d, lattice.global());
    if (!cube) continue;
    // Of the three phases with the cube -1, codes write only the sign.
    if (boundary_given_ || abs(*cube + 1.0) > largest_deviation) refuse_phase(header, d, *cube);
    header.boundary[d] = -1;
  }
  return header.boundary == before ? survey : survey_links(header, lattice, use);
}

LinkSurvey GaugeReader::read(GaugeHeader& header, const Lattice& lattice, const VisitSites& use) const {
  if (!repeats()) return read_stored(header, lattice, use);
  // Each rank streams the whole file. The copies have its plaquette, so that check is the same with them.
  LinkSurvey survey;
  fail_together(lattice.communicator(), [&] {
    const Coordinate& extents = header.array.extents;
    survey = read_stored(header, Lattice(extents), Repeater(extents, GaugeField::components, lattice, use));
  });
  return survey;
}

bool GaugeReader::fits(GaugeHeader& header, const Field& links) {
  found_.survey = read(header, links.lattice(),
                       [&](std::span<Complex> values, std::int64_t first_site) { upload(links, values, first_site); });
  if (!found_.survey->in_su3()) return false;
  if (!header.plaquette) return true;
  found_.plaquette = kernels_->plaquette(links);
  const bool rounded = header.array.encoding.bits == 32 || found_.needs_projection();
  const double tolerance = header.plaquette->resolution + (rounded ? rounding_error : summation_error);
  return std::abs(*found_.plaquette - header.plaquette->value) <= tolerance;
}

/// A sign in two stored rows changes the plaquette, also of a field that is too rough for a sample to show it.
bool GaugeReader::fits_with_other_signs(GaugeHeader& header, const Field& links) {
  if (header.rows() == 3 || boundary_given_ || !found_.survey->in_su3()) return false;
  for (unsigned flips = 1; flips < 1U << dimensions; ++flips) {
    GaugeHeader other = header;
    for (int d = 0; d < dimensions; ++d) {
      if ((flips >> (time_direction - d) & 1U) != 0) other.boundary[d] *= -1;
    }
    if (!fits(other, links)) continue;
    header = other;
    return true;
  }
  return fits(header, links);
}

void GaugeReader::refuse_links() const {
  const GaugeHeader& header = found_.headers.back();
  if (found_.survey) found_.survey->require_su3(header.array.path, header.array.extents);
  const double stated = header.stated_plaquette();
  if (found_.headers.size() > 1) {
    refuse(
        header.array.path,
        "wrong plaquette: the file states {:.12f}, which its links do not give, whether read as {}; it is damaged, or "
        "its boundaries are neither periodic nor open",
        stated, formats_of(found_.headers));
  }
  refuse(header.array.path,
         "wrong plaquette: the file states {:.12f}, and its links give {:.12f} when read as {} on {}; check the format "
         "and {}{}, or fetch it again",
         stated, found_.plaquette.value_or(0), header.format, to_string(header.array.extents),
         header.states_extents ? "the extents" : "\"lattice\"",
         header.rows() == 2 ? ", state any boundary phase of its links in \"boundary\"" : "");
}

void GaugeReader::read_and_verify(const Field& links) {
  for (GaugeHeader header : found_.headers) {
    if (!fits(header, links) && !fits_with_other_signs(header, links)) {
      if (header.plaquette_binds || !found_.survey->in_su3()) continue;
      check_extents(header);
      context_.log().warn(text("{}: it states the plaquette {:.12f}, and its links give {:.12f}; its checksum is right",
                               header.array.path, header.stated_plaquette(), found_.plaquette.value_or(0)));
    }
    found_.headers = {header};
    warn_of_doubts();
    return;
  }
  refuse_links();
}

void GaugeReader::warn_of_doubts() const {
  const GaugeHeader& header = found_.header();
  const auto warn = [&](const std::string& doubt) { context_.log().warn(header.array.path + ": " + doubt); };
  if (header.fields > 1 && !field_given_) {
    warn(text("it holds {} gauge fields, and the first is read; choose one with the key \"field\"", header.fields));
  }
  if (header.boundary != no_phases && !boundary_given_) {
    warn(
        text("its links on the last slice hold the fermions' boundary sign, which is removed; to confirm that, give "
             "\"boundary\": {}",
             boundary_key(header).dump()));
  }
  for (int d = 0; d < periodic_directions(header) && header.rows() == 2; ++d) {
    if (!from_first_rank(context_.communicator(), [&] { return has_seam(header, d); })) continue;
    warn(
        text("its plaquettes across the {} boundary are too small, as if its links held a boundary phase; state that "
             "in \"boundary\"",
             axis_names[d]));
  }
}

void GaugeReader::load(const Field& links) {
  read_and_verify(links);
  if (!found_.needs_projection()) return;
  kernels_->project_to_su3(links);
  if (open()) cut_time_links(links);
}

void GaugeReader::check() {
  if (fits_memory(links_space_)) {
    const Field links(links_space_);
    read_and_verify(links);
    if (!found_.plaquette) found_.plaquette = kernels_->plaquette(links);
    return;
  }
  for (GaugeHeader& header : found_.headers) {
    found_.survey = read(header, *lattice(), [](std::span<Complex> /*links*/, std::int64_t /*first_site*/) {});
    if (!found_.survey->in_su3()) continue;
    warn_of_doubts();
    if (header.plaquette) {
      context_.log().warn(header.array.path +
                          ": its plaquette is not verified, because the field does not fit the memory");
    }
    return;
  }
  refuse_links();
}

void GaugeReader::describe(Json& report) const { found_.describe(report, repeats() ? "file_lattice" : "lattice"); }

std::string GaugeReader::summary() const {
  return found_.summary() + (repeats() ? ", repeated to " + to_string(lattice()->global()) : "");
}

}  // namespace trefoil::io
