#include "trefoil/service/contractions.hpp"

#include <numbers>

#include "host_field.hpp"
#include "trefoil/core/plugin.hpp"

namespace trefoil::reference {
namespace {

std::vector<std::vector<Complex>> download_each(Fields fields) {
  std::vector<std::vector<Complex>> values;
  for (const Field& field : fields) values.push_back(download(field));
  return values;
}

class TextbookContractionKernels final : public ContractionKernels {
 public:
  std::vector<SpinBlock> bilinears(Fields left, Fields right, const Projection& projection) const override {
    using SpinColour = Eigen::Matrix<Complex, 4, 3, Eigen::RowMajor>;
    using Block = Eigen::Matrix<Complex, 4, 4, Eigen::RowMajor>;
    const Lattice& lattice = *left.space().lattice;
    const Coordinate& extents = lattice.global();
    const auto l = download_each(left);
    const auto r = download_each(right);
    std::vector<SpinBlock> blocks(projection.momenta.size() * extents[time_direction]);
    for (std::int64_t site = 0; site < volume(lattice.local()); ++site) {
      Block density = Block::Zero();
      for (std::size_t k = 0; k < l.size(); ++k)
        density += SpinColour(&r[k][12 * site]) * SpinColour(&l[k][12 * site]).adjoint();
      const Coordinate x = global_coordinate(lattice, site);
      for (std::size_t p = 0; p < projection.momenta.size(); ++p) {
        double turns = 0;
        for (int d = 0; d < 3; ++d) turns += projection.momenta[p][d] * (x[d] - projection.origin[d]) / extents[d];
        Eigen::Map<Block>(blocks[p * extents[time_direction] + x[time_direction]].data()) +=
            std::exp(Complex(0, -2 * std::numbers::pi * turns)) * density;
      }
    }
    lattice.communicator().sum({reinterpret_cast<double*>(blocks.data()), 32 * blocks.size()});
    return blocks;
  }

  std::size_t bilinears_workspace(const Space& /*space*/, const Projection& /*projection*/) const override { return 0; }

  void diquarks(Fields out, Fields a, Fields b, std::span<const DiquarkTerm> terms) const override {
    struct Permutation {
      int a, b, c;
      double sign;
    };
    constexpr std::array<Permutation, 6> epsilon{
        {{0, 1, 2, 1}, {1, 2, 0, 1}, {2, 0, 1, 1}, {0, 2, 1, -1}, {2, 1, 0, -1}, {1, 0, 2, -1}}};
    const auto first = download_each(a);
    const auto second = download_each(b);
    std::vector sums(out.size(), std::vector<Complex>(first.front().size()));
    for (std::size_t at = 0; at < first.front().size(); at += 12) {
      for (const DiquarkTerm& term : terms) {
        for (const Permutation& sink : epsilon) {
          for (const Permutation& source : epsilon) {
            sums[3 * term.out.source + source.c][at + 3 * term.out.sink + sink.c] +=
                std::conj(sink.sign * source.sign * term.weight *
                          first[3 * term.a.source + source.a][at + 3 * term.a.sink + sink.a] *
                          second[3 * term.b.source + source.b][at + 3 * term.b.sink + sink.b]);
          }
        }
      }
    }
    for (std::size_t k = 0; k < out.size(); ++k) upload(out[k], sums[k]);
  }
};

TREFOIL_SERVICE(ContractionKernels::service, TextbookContractionKernels);

}  // namespace
}  // namespace trefoil::reference
