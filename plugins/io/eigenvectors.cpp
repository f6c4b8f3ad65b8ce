#include "eigenvectors.hpp"

#include <algorithm>

#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"

namespace trefoil::io {
namespace {

constexpr std::string_view eigenvector_record = "trefoil-eigenvectors";
constexpr std::string_view eigenvector_version = "1";

/// In the order of the enumerations.
constexpr std::array<std::string_view, 3> site_names{"even", "odd", "all"};
constexpr std::array<std::string_view, 3> precision_names{"half", "single", "double"};
constexpr std::array<std::string_view, 2> truth_names{"false", "true"};

/// The sites of a field on the whole lattice that a space covers.
Field sites_in(const Space& space, const Field& whole) {
  return space.sites == Sites::all ? whole : whole[space.sites == Sites::even ? Parity::even : Parity::odd];
}

}  // namespace

void write_eigenvectors(const std::string& path, const Spectrum& spectrum, bool hermitian) {
  const Space& space = spectrum.pairs.front().vector.space();
  const Encoding encoding{space.precision == Precision::double_ ? 64 : 32};
  OutputFile file(path, space.lattice->communicator());
  file.append(scidac_file_records(space.lattice->global(), "eigenvectors"));
  const std::string header = text(
      "<trefoilEigenvectors><version>{}</version><count>{}</count><sites>{}</sites><precision>{}</precision>"
      "<hermitian>{}</hermitian><norm>{}</norm></trefoilEigenvectors>",
      eigenvector_version, spectrum.pairs.size(), site_names[static_cast<int>(space.sites)], name_of(space.precision),
      hermitian, spectrum.norm);
  file.append(xml_record(eigenvector_record, header, Place::alone));

  const Field whole(space.with(Sites::all));
  set_zero(whole);
  for (const Eigenpair& pair : spectrum.pairs) {
    const std::string about = text("<trefoilEigenpair><re>{}</re><im>{}</im><residual>{}</residual></trefoilEigenpair>",
                                   pair.value.real(), pair.value.imag(), pair.residual);
    file.append(scidac_field_records({"TREFOIL", "EigenVector", 4, space.components, 1}, encoding, about));
    copy(sites_in(space, whole), pair.vector);
    append_lime_field(file, "scidac-binary-data", whole, encoding);
  }
  file.commit();
}

EigenvectorReader::EigenvectorReader(const std::string& path, const Context& context)
    : header_(read_header(path, context.communicator())), fields_(path, context) {}

EigenvectorReader::Header EigenvectorReader::read_header(const std::string& path, Communicator& communicator) {
  Header header;
  fail_together(communicator, [&] { header = read_header(path); });
  return header;
}

EigenvectorReader::Header EigenvectorReader::read_header(const std::string& path) {
  constexpr std::string_view foreign = "it holds no eigenvectors; name a file that save_eigenvectors wrote";
  const InputFile input(path);
  if (!is_lime(input)) refuse(path, "{}", foreign);
  const LimeFile file(input);
  const std::string xml = file.text_about(file.records().back(), {eigenvector_record});
  if (xml.empty()) refuse(path, "{}", foreign);
  if (const std::string version = xml_value(xml, "version"); version != eigenvector_version) {
    refuse(path, "its format has the version {}, and this release reads {}; save the vectors again", printable(version),
           eigenvector_version);
  }

  const auto require = [&](bool readable, std::string_view tag) {
    if (!readable) refuse(path, "its <{}> is unreadable; it is damaged, so save the vectors again", tag);
  };
  const auto number = [&](std::string_view record, std::string_view tag) {
    const double value = parse_number<double>(xml_value(record, tag)).value_or(NAN);
    require(std::isfinite(value), tag);
    return value;
  };
  const auto choice = [&](std::string_view tag, std::span<const std::string_view> names) {
    const auto found = std::ranges::find(names, xml_value(xml, tag));
    require(found != names.end(), tag);
    return found - names.begin();
  };
  Header header{static_cast<Sites>(choice("sites", site_names)),
                static_cast<Precision>(choice("precision", precision_names)),
                choice("hermitian", truth_names) == 1,
                number(xml, "norm"),
                {},
                {}};
  for (const LimeRecord& field : file.fields()) {
    const std::string about = file.text_about(field, {"scidac-record-xml"});
    header.values.emplace_back(number(about, "re"), number(about, "im"));
    header.residuals.push_back(number(about, "residual"));
  }
  if (const double stated = number(xml, "count"); stated != static_cast<double>(header.values.size())) {
    refuse(path, "it holds {} of its {} vectors; it is truncated, so save them again", header.values.size(), stated);
  }
  return header;
}

void EigenvectorReader::require_fit(const Space& space) const {
  const auto shape = [](int components, Sites sites, const Coordinate& extents) {
    return text("{} components on {} sites of {}", components, site_names[static_cast<int>(sites)], to_string(extents));
  };
  const std::string stored = shape(fields_.shape().components, header_.sites, fields_.shape().extents);
  const std::string needed = shape(space.components, space.sites, space.lattice->global());
  if (stored != needed) {
    refuse(path(), "it was made for another operator, with {}; this one has {}, so save vectors for it", stored,
           needed);
  }
}

Spectrum EigenvectorReader::read(const Space& space) const {
  Spectrum spectrum{{}, header_.norm, ""};
  const Field whole(space.with(Sites::all));
  for (int i = 0; i < count(); ++i) {
    fields_.read(i, *space.lattice,
                 [&](std::span<Complex> values, std::int64_t first_site) { upload(whole, values, first_site); });
    spectrum.pairs.push_back({header_.values[i], Field(space), header_.residuals[i]});
    copy(spectrum.pairs.back().vector, sites_in(space, whole));
  }
  return spectrum;
}

}  // namespace trefoil::io
