#include "gathering.hpp"

#include <cstring>

#include "trefoil/field/field_access.hpp"

namespace trefoil::multigrid {
namespace {

class Gathering final : public Prolongator {
 public:
  Gathering(std::unique_ptr<Prolongator> spread, const Aggregation& aggregation)
      : spread_(std::move(spread)), piece_(aggregation.coarse()) {}

  void orthonormalise(Fields vectors) override { spread_->orthonormalise(vectors); }
  void columns(Fields fine, int first) const override { spread_->columns(fine, first); }
  std::size_t workspace() const override { return spread_->workspace() + piece_.bytes(); }

  void prolong(Fields fine, Fields coarse, bool add) const override {
    const auto pieces = make_fields(piece_.with(coarse.space().precision), coarse.size());
    for (std::size_t n = 0; n < coarse.size(); ++n)
      copy_box(pieces[n], {}, coarse[n], lattice().origin(), lattice().local());
    spread_->prolong(fine, pieces, add);
  }

  void restrict(Fields coarse, Fields fine, std::optional<int> face) const override {
    const auto pieces = make_fields(piece_, coarse.size());
    spread_->restrict(pieces, fine, face);
    const std::vector<std::string> messages = lattice().communicator().gather(packed(pieces));
    std::vector<Complex> whole(volume(lattice().global()) * piece_.components);
    for (std::size_t n = 0; n < coarse.size(); ++n) {
      for (const std::string& message : messages) unpack(whole, message, n);
      upload(coarse[n], whole);
    }
  }

 private:
  const Lattice& lattice() const { return *piece_.lattice; }
  std::size_t site_bytes() const { return piece_.components * sizeof(Complex); }

  /// This rank's origin, and then the values of each field.
  std::string packed(Fields pieces) const {
    std::string message(reinterpret_cast<const char*>(&lattice().origin()), sizeof(Coordinate));
    for (const Field& piece : pieces)
      message.append(reinterpret_cast<const char*>(download(piece).data()), piece_.local_sites() * site_bytes());
    return message;
  }

  void unpack(std::vector<Complex>& whole, const std::string& message, std::size_t field) const {
    Coordinate origin{};
    std::memcpy(origin.data(), message.data(), sizeof origin);
    const char* values = message.data() + sizeof origin + field * piece_.local_sites() * site_bytes();
    for (std::int64_t n = 0; n < piece_.local_sites(); ++n) {
      const std::int64_t place = lexicographic(origin, lattice().global()) +
                                 lexicographic(coordinate_at(n, lattice().local()), lattice().global());
      std::memcpy(&whole[place * piece_.components], values + n * site_bytes(), site_bytes());
    }
  }

  std::unique_ptr<Prolongator> spread_;
  Space piece_;
};

}  // namespace

Space gathered_space(const Aggregation& aggregation) {
  Space space = aggregation.coarse();
  space.lattice = std::make_shared<Lattice>(space.lattice->global());
  return space;
}

std::unique_ptr<Prolongator> gathering(std::unique_ptr<Prolongator> spread, const Aggregation& aggregation) {
  return std::make_unique<Gathering>(std::move(spread), aggregation);
}

}  // namespace trefoil::multigrid
