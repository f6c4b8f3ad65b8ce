// The prolongator and the coarse operator as coarse.hpp states them: in double, site by site, without rounded storage.
#include <Eigen/LU>

#include "host_field.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/blas.hpp"
#include "trefoil/service/coarse.hpp"

namespace trefoil::reference {
namespace {

using SiteValues = std::vector<Complex>;  ///< [site][component] on all local sites.

Field whole_field(const Field& field) {
  Field whole(field.space().with(Sites::all).with(Precision::double_));
  set_zero(whole);
  const Sites sites = field.space().sites;
  copy(sites == Sites::all ? whole : whole[sites == Sites::even ? Parity::even : Parity::odd], field);
  return whole;
}

/// to = values + b to, on the sites that `to` has.
void assign(const Field& to, const SiteValues& values, double b = 0) {
  const Field whole(to.space().with(Sites::all).with(Precision::double_));
  upload(whole, values);
  const Sites sites = to.space().sites;
  axpby(1.0, sites == Sites::all ? whole : whole[sites == Sites::even ? Parity::even : Parity::odd], b, to);
}

class TextbookProlongator final : public Prolongator {
 public:
  explicit TextbookProlongator(Aggregation aggregation)
      : a_(std::move(aggregation)), p_(a_.fine.backend, sizeof(Complex) * a_.vectors * fine_size()) {}

  std::size_t workspace() const override { return a_.fine.with(Precision::double_).bytes(); }

  void orthonormalise(Fields vectors) override {
    for (int j = 0; j < a_.vectors; ++j) {
      SiteValues v = download(vectors[j]);
      for (int pass = 0; pass < 3; ++pass) {
        SiteValues overlaps = restricted(v, std::nullopt, j);
        for (Complex& overlap : overlaps) overlap = -overlap;
        add_prolonged(v, overlaps, j);
        SiteValues squares(coarse_size());
        for_entries(std::nullopt, [&](std::size_t n, std::size_t first) { squares[first] += std::norm(v[n]); });
        for_entries(std::nullopt, [&](std::size_t n, std::size_t first) { v[n] /= std::sqrt(squares[first].real()); });
      }
      for (std::size_t n = 0; n < v.size(); ++n) p(n, j) = v[n];
    }
  }

  void prolong(Fields fine, Fields coarse, bool add) const override {
    for (std::size_t i = 0; i < fine.size(); ++i) assign(fine[i], prolonged(download(coarse[i])), add ? 1 : 0);
  }

  void restrict(Fields coarse, Fields fine, std::optional<int> face) const override {
    for (std::size_t i = 0; i < fine.size(); ++i) {
      upload(coarse[i], restricted(download(whole_field(fine[i])), face, a_.vectors));
    }
  }

  void columns(Fields fine, int first) const override {
    for (std::size_t i = 0; i < fine.size(); ++i) {
      SiteValues unit(coarse_size());
      for (std::size_t n = first + i; n < unit.size(); n += a_.coarse().components) unit[n] = 1;
      assign(fine[i], prolonged(unit));
    }
  }

 private:
  std::size_t fine_size() const { return a_.fine.local_sites() * a_.fine.components; }
  std::size_t coarse_size() const { return a_.coarse().local_sites() * a_.coarse().components; }
  Complex& p(std::size_t entry, int vector) const { return p_.as<Complex>()[entry * a_.vectors + vector]; }

  /// Calls `visit` with the place of each fine entry, and with that of the first coarse entry of its aggregate.
  template <class Visit>
  void for_entries(std::optional<int> face, const Visit& visit) const {
    const Lattice& lattice = *a_.fine.lattice;
    for (std::int64_t site = 0; site < volume(lattice.local()); ++site) {
      const Coordinate x = coordinate_at(site, lattice.local());
      if (face) {
        const int extent = a_.block(*face / 2);
        if (x[*face / 2] % extent != (*face % 2 == 0 ? extent - 1 : 0)) continue;
      }
      const Coordinate block{x[0] / a_.block(0), x[1] / a_.block(1), x[2] / a_.block(2), x[3] / a_.block(3)};
      const std::int64_t first = lexicographic(block, a_.coarse_lattice->local()) * a_.kinds();
      for (int c = 0; c < a_.fine.components; ++c) {
        visit(site * a_.fine.components + c, (first + a_.chirality.of(c, lattice.part_of(x))) * a_.vectors);
      }
    }
  }

  /// These use the first `count` vectors.
  SiteValues restricted(const SiteValues& fine, std::optional<int> face, int count) const {
    SiteValues coarse(coarse_size());
    for_entries(face, [&](std::size_t n, std::size_t first) {
      const Complex* row = &p(n, 0);
      for (int j = 0; j < count; ++j) coarse[first + j] += conj(row[j]) * fine[n];
    });
    return coarse;
  }

  void add_prolonged(SiteValues& fine, const SiteValues& coarse, int count) const {
    for_entries(std::nullopt, [&](std::size_t n, std::size_t first) {
      const Complex* row = &p(n, 0);
      for (int j = 0; j < count; ++j) fine[n] += row[j] * coarse[first + j];
    });
  }

  SiteValues prolonged(const SiteValues& coarse) const {
    SiteValues fine(fine_size());
    add_prolonged(fine, coarse, a_.vectors);
    return fine;
  }

  Aggregation a_;
  Buffer p_;
};

/// Some square matrices at each local site.
class SiteMatrices {
 public:
  SiteMatrices(const Space& space, int per_site)
      : size_(space.components),
        per_site_(per_site),
        entries_(space.backend, sizeof(Complex) * size_ * size_ * per_site * space.local_sites()) {}

  Eigen::Map<Eigen::MatrixXcd> at(std::int64_t site, int which) const {
    return {entries_.as<Complex>() + (site * per_site_ + which) * size_ * size_, size_, size_};
  }

  void set_columns(int which, int first, Fields columns) const {
    for (std::size_t j = 0; j < columns.size(); ++j) {
      const SiteValues values = download(columns[j]);
      for (std::int64_t n = 0; n < std::ssize(values); ++n) at(n / size_, which)(n % size_, first + j) = values[n];
    }
  }

 private:
  std::int64_t size_;
  int per_site_;
  Buffer entries_;
};

struct TextbookHops final : CoarseHops {
  TextbookHops(const Space& on, int upper) : space(on), positive(upper), y(on, 2 * dimensions) {}

  void set_columns(int direction, int first, Fields columns) override { y.set_columns(2 * direction, first, columns); }

  /// A row of Y_d, seen from the next site, is a column of Y_-d.
  void complete() override {
    const Field row(space.with(Precision::double_));
    const int n = space.components;
    SiteValues values(space.local_sites() * n);
    for (int d = 0; d < dimensions; ++d) {
      for (int r = 0; r < n; ++r) {
        for (std::int64_t i = 0; i < std::ssize(values); ++i) values[i] = y.at(i / n, 2 * d)(r, i % n);
        upload(row, values);
        const HostField known(row);
        for (std::int64_t site = 0; site < space.local_sites(); ++site) {
          const Complex* behind = known.at(shifted(coordinate_at(site, space.lattice->local()), d, -1));
          for (int c = 0; c < n; ++c) y.at(site, 2 * d + 1)(c, r) = gamma5(c) * gamma5(r) * conj(behind[c]);
        }
      }
    }
  }
  double gamma5(int component) const { return component < positive ? 1 : -1; }

  Space space;
  int positive;
  SiteMatrices y;
};

/// The inverse of a Schur complement is a block of the whole inverse.
class TextbookInverse final : public CoarseInverse {
 public:
  TextbookInverse(const CoarseMatrix& matrix, const Space& space)
      : matrix_(matrix),
        space_(space.with(Precision::double_)),
        order_(space.local_sites() * space.components),
        inverse_(space.backend, sizeof(Complex) * order_ * order_) {}

  std::size_t workspace() const override { return inverse_.size(); }

  void update() override {
    Eigen::MatrixXcd whole = Eigen::MatrixXcd::Identity(order_, order_);
    const auto fields = make_fields(space_, 2);
    for (Eigen::Index n = 0; n < order_; ++n) {
      const std::span column(whole.col(n).data(), order_);
      upload(fields[0], column);
      matrix_.apply(CoarseMatrix::Part::whole, fields[1], fields[0], Adjoint::no);
      download(fields[1], column);
    }
    inverse() = Eigen::PartialPivLU<Eigen::Ref<Eigen::MatrixXcd>>(whole).inverse();
  }

  void apply(Fields out, Fields in, Adjoint adjoint) const override {
    const auto g = inverse();
    for (std::size_t i = 0; i < in.size(); ++i) {
      const SiteValues b = download(whole_field(in[i]));
      SiteValues x(b.size());
      for (Eigen::Index c = 0; c < order_; ++c) {
        for (Eigen::Index r = 0; r < order_; ++r) x[r] += (adjoint == Adjoint::no ? g(r, c) : conj(g(c, r))) * b[c];
      }
      assign(out[i], x);
    }
  }

 private:
  Eigen::Map<Eigen::MatrixXcd> inverse() const { return {inverse_.as<Complex>(), order_, order_}; }

  const CoarseMatrix& matrix_;
  Space space_;
  Eigen::Index order_;
  Buffer inverse_;
};

class TextbookCoarseMatrix final : public CoarseMatrix {
 public:
  explicit TextbookCoarseMatrix(std::shared_ptr<const TextbookHops> hops) : h_(std::move(hops)), d_(h_->space, 2) {}

  void set_diagonal(Fields sums, double twist) override {
    d_.set_columns(0, 0, sums);
    for (std::int64_t site = 0; site < h_->space.local_sites(); ++site) {
      for (int face = 0; face < 2 * dimensions; ++face) d_.at(site, 0) -= h_->y.at(site, face);
      for (int c = 0; c < size(); ++c) d_.at(site, 0)(c, c) += Complex(0, twist * h_->gamma5(c));
      d_.at(site, 1) = Eigen::MatrixXcd(d_.at(site, 0)).inverse();
    }
  }

  void apply(Part part, Fields out, Fields in, Adjoint adjoint) const override {
    for (std::size_t i = 0; i < in.size(); ++i) {
      const Field psi = whole_field(in[i]);
      const Field result =
          part == Part::off_diagonal ? hops(psi, adjoint) : local(psi, part == Part::diagonal_inverse, adjoint);
      if (part == Part::whole) axpby(1.0, hops(psi, adjoint), 1.0, result);
      if (part == Part::schur) axpby(-1.0, hops(local(hops(psi, adjoint), true, adjoint), adjoint), 1.0, result);
      assign(out[i], download(result));
    }
  }

  void take_steps(Part part, Fields x, Fields b, std::span<const Complex> weights, Adjoint adjoint) const override {
    const auto r = make_fields(x.space(), x.size());
    for (const Complex weight : weights) {
      apply(part, r, x, adjoint);
      axpby(1.0, b, -1.0, r);
      axpby(weight, r, 1.0, x);
    }
  }

  void hop(Fields out, Fields in, int face) const override {
    for (std::size_t i = 0; i < in.size(); ++i) copy(out[i], hops(whole_field(in[i]), Adjoint::no, face));
  }

  std::unique_ptr<CoarseInverse> inverse() const override {
    return std::make_unique<TextbookInverse>(*this, h_->space);
  }

 private:
  int size() const { return h_->space.components; }

  Field local(const Field& in, bool inverse, Adjoint adjoint) const {
    const SiteValues psi = download(in);
    SiteValues sum(psi.size());
    for (std::int64_t site = 0; site < h_->space.local_sites(); ++site) {
      const auto d = d_.at(site, inverse ? 1 : 0);
      for (int c = 0; c < size(); ++c) {
        for (int r = 0; r < size(); ++r) {
          sum[site * size() + r] += (adjoint == Adjoint::no ? d(r, c) : conj(d(c, r))) * psi[site * size() + c];
        }
      }
    }
    return field_of(sum);
  }

  Field hops(const Field& in, Adjoint adjoint, std::optional<int> only = std::nullopt) const {
    const HostField psi(in);
    const auto sign = [&](int c) { return adjoint == Adjoint::no ? 1 : h_->gamma5(c); };
    SiteValues sum(h_->space.local_sites() * size());
    for (std::int64_t site = 0; site < h_->space.local_sites(); ++site) {
      for (int face = only.value_or(0); face <= only.value_or(2 * dimensions - 1); ++face) {
        const Complex* there = psi.at(shifted(coordinate_at(site, in.lattice().local()), face / 2, 1 - 2 * (face % 2)));
        const auto y = h_->y.at(site, face);
        for (int c = 0; c < size(); ++c) {
          for (int r = 0; r < size(); ++r) sum[site * size() + r] += sign(r) * sign(c) * y(r, c) * there[c];
        }
      }
    }
    return field_of(sum);
  }

  Field field_of(const SiteValues& values) const {
    Field field(h_->space.with(Precision::double_));
    upload(field, values);
    return field;
  }

  std::shared_ptr<const TextbookHops> h_;
  SiteMatrices d_;  ///< D and its inverse.
};

class TextbookCoarseKernels final : public CoarseKernels {
 public:
  std::unique_ptr<Prolongator> prolongator(const Aggregation& aggregation, Precision /*storage*/) const override {
    return std::make_unique<TextbookProlongator>(aggregation);
  }

  std::shared_ptr<CoarseHops> hops(const Space& space, int positive, Precision /*storage*/) const override {
    return std::make_shared<TextbookHops>(space, positive);
  }

  std::unique_ptr<CoarseMatrix> matrix(std::shared_ptr<const CoarseHops> hops) const override {
    return std::make_unique<TextbookCoarseMatrix>(std::static_pointer_cast<const TextbookHops>(hops));
  }

  bool inverts() const override { return true; }
};

TREFOIL_SERVICE(CoarseKernels::service, TextbookCoarseKernels);

}  // namespace
}  // namespace trefoil::reference
