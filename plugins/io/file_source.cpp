// Sources from a file. They are verified before the first task, and read again when they are solved for.
#include "fermion_file.hpp"
#include "trefoil/measure/source.hpp"

namespace trefoil::io {
namespace {

class FileSource final : public Source {
 public:
  explicit FileSource(const Config& config)
      : reader_(config.file("path"), config.context()), log_(config.context().log()) {}

  void load() override {
    reader_.verify();
    log_.note("checked " + reader_.summary());
  }

  void check_inputs() override { reader_.verify(); }
  void describe(Json& report) const override { reader_.describe(report); }

  int count(const Space& space) const override {
    const SiteArray& shape = reader_.shape();
    if (shape.extents != space.lattice->global() || shape.components != space.components) {
      refuse(shape.path,
             "its fields{} have {} components on {}, and the operator's have {} on {}; name a file that fits",
             reader_.datatype().empty() ? "" : text(" of the type \"{}\"", reader_.datatype()), shape.components,
             to_string(shape.extents), space.components, to_string(space.lattice->global()));
    }
    return reader_.count();
  }

  void generate(int number, const Space& space, const Visit& use) const override {
    reader_.read(number, *space.lattice, use);
  }

 private:
  FermionReader reader_;
  Log& log_;
};

TREFOIL_NODE("file_source", FileSource);

}  // namespace
}  // namespace trefoil::io
