// A gauge field from a file.
#include <nlohmann/json.hpp>

#include "link_survey.hpp"
#include "read_links.hpp"
#include "trefoil/config.hpp"
#include "trefoil/context.hpp"
#include "trefoil/field_access.hpp"
#include "trefoil/gauge_field.hpp"

namespace trefoil::io {
namespace {

GaugeHeader header_of(const Config& config) {
  const std::string path = config.file("path");
  std::vector<GaugeHeader> headers;
  fail_together(config.context().communicator(),
                [&] { headers = read_gauge_headers(path, std::nullopt, config.find<Coordinate>("lattice")); });
  return headers.front();
}

class GaugeFile final : public GaugeField {
 public:
  explicit GaugeFile(const Config& config) : GaugeFile(config.context(), header_of(config)) {}

  void load() override {
    const Field& field = modify();
    read([&](std::span<Complex> values, std::int64_t first_site) { upload(field, values, first_site); });
    if (survey_.needs_projection()) context_.service<GaugeKernels>()->project_to_su3(field);
    context_.log().note(text("{}: {}, {}", header_.array.path, header_.format, to_string(header_.array.extents)));
  }

  void check_inputs() override {
    read([](std::span<Complex> /*values*/, std::int64_t /*first_site*/) {});
  }

  void describe(Json& report) const override {
    report["format"] = header_.format;
    report["su3_deviation"] = survey_.deviation();
    report["projected"] = survey_.needs_projection();
  }

 private:
  GaugeFile(Context& context, GaugeHeader header)
      : GaugeField(context.backend(), distribute(header.array.extents, context.partition())),
        context_(context),
        header_(std::move(header)) {}

  void read(const VisitSites& use) {
    const Lattice& lattice = links().lattice();
    LinkSurvey mine;
    const Checksum found = read_links(header_, lattice, [&](std::span<Complex> values, std::int64_t first_site) {
      mine.add(values, first_site, lattice);
      use(values, first_site);
    });
    survey_ = mine.total(lattice.communicator());
    survey_.require_periodic(header_.array.path, lattice.global());
    require_checksum(header_.array.path, header_.checksum, found);
    survey_.require_su3(header_.array.path, lattice.global());
  }

  Context& context_;
  GaugeHeader header_;
  LinkSurvey survey_;
};

TREFOIL_NODE("gauge_file", GaugeFile);

}  // namespace
}  // namespace trefoil::io
