// Solves M psi = b for each source, and writes the solutions.
#include <nlohmann/json.hpp>

#include "propagator_convention.hpp"
#include "trefoil/core/context.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/field/field_access.hpp"
#include "trefoil/measure/source.hpp"
#include "trefoil/measure/source_loop.hpp"

namespace trefoil::io {
namespace {

class Propagator final : public WritingTask {
 public:
  explicit Propagator(const Config& config)
      : WritingTask(config),
        encoding_(output_encoding(config)),
        loop_(config),
        source_(config.node<Source>("source")),
        source_path_(config.of("source").path()),
        log_(config.context().log()) {
    const Space space = loop_.space();
    if (space.sites != Sites::all) config.fail("operator", "a propagator needs an operator on all sites");
    count_ = source_->count(space);
    loop_.require_inside(*source_, config.path("source"));
    convention_ = convention_of(config, space, count_);
  }

  std::string join_chain() override {
    if (source_->repeats_noise()) {
      log_.warn(source_path_ + ": every trajectory gets the same noise; name the gauge field in `seed_from`");
    }
    return WritingTask::join_chain();
  }

  std::size_t workspace() const override { return loop_.workspace() + own_bytes(); }
  std::size_t expected_workspace() const override { return loop_.expected_workspace(count_) + own_bytes(); }

  void run(Json& report) override {
    const Space space = loop_.space();
    FermionWriter file(path_, *space.lattice, convention_.records, encoding_);
    std::vector<std::string> checksums;
    const auto kept = make_fields(space, kept_fields());
    const auto fill = [&](int number, const Field& b) { generate(number, convention_.on_source, b); };
    const auto amend = [&](std::span<Complex> values, std::int64_t first_site) {
      convention_.on_solution.apply(space, values, first_site);
    };
    const auto write = [&](int number, const Field& psi) {
      if (convention_.records == FermionRecords::chroma) return copy(kept[number], psi);
      if (convention_.records == FermionRecords::usqcd) {
        generate(number, {}, kept.front());
        file.append(kept.front());
      }
      checksums.push_back(file.append(psi, amend).hex());
    };
    loop_.run_by_slice(count_, fill, write, report);
    if (convention_.records == FermionRecords::chroma) checksums.push_back(file.append_matrix(kept, amend).hex());
    file.commit();

    report["path"] = path_;
    report["checksums"] = checksums;
    log_.note(text("wrote {}: {} solution{}, {} bits", path_, count_, count_ == 1 ? "" : "s", encoding_.bits));
  }

 private:
  /// Chroma's record has all solutions at each site, and USQCD's file has the sources too.
  int kept_fields() const {
    return convention_.records == FermionRecords::chroma  ? count_
           : convention_.records == FermionRecords::usqcd ? 1
                                                          : 0;
  }

  /// A source that is made on the device needs one more field to pass through the host.
  std::size_t own_bytes() const {
    const int passing = convention_.on_source == SiteFactor{} ? 0 : 1;
    return (kept_fields() + passing) * loop_.space().bytes() + source_->fill_workspace(loop_.space());
  }

  void generate(int number, const SiteFactor& factor, const Field& b) const {
    if (factor == SiteFactor{}) return source_->fill(number, b);
    source_->generate(number, b.space(), [&](std::span<Complex> values, std::int64_t first_site) {
      factor.apply(b.space(), values, first_site);
      upload(b, values, first_site);
    });
  }

  Encoding encoding_;
  SourceLoop loop_;
  std::shared_ptr<const Source> source_;
  std::string source_path_;
  Log& log_;
  Convention convention_;
  int count_ = 0;
};

TREFOIL_NODE("propagator", Propagator);

}  // namespace
}  // namespace trefoil::io
