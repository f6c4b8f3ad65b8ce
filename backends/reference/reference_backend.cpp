// The reference backend: plain serial loops, which are the oracle for all other backends.
// A part of a field is an array [index][component] of complex doubles, rounded to the field's precision when written.
#include <algorithm>
#include <cmath>

#include "trefoil/core/error.hpp"
#include "trefoil/core/plugin.hpp"
#include "trefoil/field/backend.hpp"
#include "trefoil/field/philox.hpp"

namespace trefoil {
namespace {

using Values = std::span<Complex>;

Values site_values(const Field& field, const Coordinate& x) {
  const std::size_t components = field.space().components;
  return {field.storage(field.lattice().part_of(x)).as<Complex>() + field.lattice().index_of(x) * components,
          components};
}

/// The n-th site of a host array.
Coordinate host_site(const Space& space, std::int64_t n) {
  return space.sites == Sites::all ? coordinate_at(n, space.lattice->local())
                                   : space.lattice->coordinate_of(space.first_part(), static_cast<int>(n));
}

void round_to(Precision precision, Values site) {
  const std::span<double> reals(reinterpret_cast<double*>(site.data()), 2 * site.size());
  if (precision == Precision::double_) return;
  double largest = 0;
  for (double& real : reals) {
    real = static_cast<float>(real);
    largest = std::max(largest, std::abs(real));
  }
  if (precision == Precision::single || largest == 0) return;
  const double unit = largest / 32767;
  for (double& real : reals) real = unit * std::round(real / unit);
}

/// Sets each number of a site to value(component).
template <class Value>
void assign(const Field& field, const Coordinate& x, const Value& value) {
  const Values site = site_values(field, x);
  for (std::size_t c = 0; c < site.size(); ++c) site[c] = value(c);
  round_to(field.space().precision, site);
}

Complex value_of(const Coefficient& coefficient, std::size_t field) {
  Complex value = coefficient.factor(field);
  if (coefficient.numerator) value *= coefficient.numerator->data()[field];
  if (!coefficient.denominator) return value;
  const Complex denominator = coefficient.denominator->data()[field] + coefficient.offset;
  return denominator == 0.0 ? 0.0 : value / denominator;
}

class ReferenceBlas final : public BlasKernels {
 public:
  void axpby(const Coefficient& a, Fields x, const Coefficient& b, Fields y) const override {
    for (std::size_t i = 0; i < x.size(); ++i) {
      const Complex ai = value_of(a, i);
      const Complex bi = value_of(b, i);
      const bool reads_y = !b.is(0);
      for (std::int64_t n = 0; n < x.space().local_sites(); ++n) {
        const Coordinate site = host_site(x.space(), n);
        const Values xs = site_values(x[i], site);
        const Values ys = site_values(y[i], site);
        assign(y[i], site, [&](std::size_t c) { return reads_y ? ai * xs[c] + bi * ys[c] : ai * xs[c]; });
      }
    }
  }

  Scalars axpby_norm2(const Coefficient& a, Fields x, const Coefficient& b, Fields y) const override {
    axpby(a, x, b, y);
    return norm2(y);
  }

  void axpy_xpby(const Coefficient& a, Fields p, Fields x, Fields r, const Coefficient& b) const override {
    axpby(a, p, 1.0, x);
    axpby(1.0, r, b, p);
  }

  Scalars norm2(Fields x) const override { return dot(x, x); }

  Scalars dot(Fields x, Fields y) const override {
    std::vector<Complex> sums;
    for (std::size_t i = 0; i < x.size(); ++i) {
      Complex sum = 0;
      for (const Complex slice : slices(x[i], y[i])) sum += slice;
      sums.push_back(sum);
    }
    return {x.space().backend, sums};
  }

  Scalars dot_by_time(const Field& x, const Field& y) const override { return {x.space().backend, slices(x, y)}; }

  Scalars dots(Fields basis, Fields y) const override { return dot(basis, y); }

  Scalars combine(const Coefficient& a, Fields basis, const Coefficient& b, Fields y) const override {
    const std::size_t length = basis.size() / y.size();
    for (std::size_t i = 0; i < y.size(); ++i) {
      for (std::int64_t n = 0; n < y.space().local_sites(); ++n) {
        const Coordinate site = host_site(y.space(), n);
        const Values ys = site_values(y[i], site);
        for (Complex& value : ys) value = b.is(0) ? 0.0 : value_of(b, i) * value;
        for (std::size_t j = i * length; j < (i + 1) * length; ++j) {
          const Complex aj = value_of(a, j);
          const Values xs = site_values(basis[j], site);
          for (std::size_t c = 0; c < ys.size(); ++c) ys[c] += aj * xs[c];
        }
        round_to(y.space().precision, ys);
      }
    }
    return norm2(y);
  }

  Scalars site_ratios(const Field& r, const Field& x) const override {
    double sum = 0;
    for (std::int64_t n = 0; n < x.space().local_sites(); ++n) {
      const Coordinate site = host_site(x.space(), n);
      double rr = 0;
      double xx = 0;
      for (const Complex value : site_values(r, site)) rr += std::norm(value);
      for (const Complex value : site_values(x, site)) xx += std::norm(value);
      sum += xx == 0 ? 1 : rr / xx;
    }
    return {x.space().backend, std::vector<Complex>{sum}};
  }

  void keep_blocks(Fields x, const Coordinate& block, Parity colour) const override {
    for (std::int64_t n = 0; n < x.space().local_sites(); ++n) {
      const Coordinate site = host_site(x.space(), n);
      int blocks = 0;
      for (int d = 0; d < dimensions; ++d) blocks += (x.space().lattice->origin()[d] + site[d]) / block[d];
      if (blocks % 2 == static_cast<int>(colour)) continue;
      for (const Field& field : x) assign(field, site, [](std::size_t) { return 0.0; });
    }
  }

 private:
  static std::vector<Complex> slices(const Field& x, const Field& y) {
    std::vector<Complex> sums(x.lattice().local()[time_direction]);
    for (std::int64_t n = 0; n < x.space().local_sites(); ++n) {
      const Coordinate site = host_site(x.space(), n);
      const Values xs = site_values(x, site);
      const Values ys = site_values(y, site);
      Complex sum = 0;
      for (std::size_t c = 0; c < xs.size(); ++c) sum += std::conj(xs[c]) * ys[c];
      sums[site[time_direction]] += sum;
    }
    return sums;
  }
};

Coordinate operator+(Coordinate a, const Coordinate& b) {
  for (int d = 0; d < dimensions; ++d) a[d] += b[d];
  return a;
}

class ReferenceLayout final : public LayoutKernels {
 public:
  std::size_t part_bytes(int sites, int components, Precision /*precision*/) const override {
    return sizeof(Complex) * sites * components;
  }

  void upload(const Field& field, std::span<const Complex> values, std::int64_t first_site) const override {
    for (std::size_t done = 0; done < values.size(); done += field.space().components) {
      assign(field, host_site(field.space(), first_site++), [&](std::size_t c) { return values[done + c]; });
    }
  }

  void download(const Field& field, std::span<Complex> values, std::int64_t first_site) const override {
    for (auto next = values.begin(); next != values.end();) {
      const Values site = site_values(field, host_site(field.space(), first_site++));
      next = std::copy(site.begin(), site.end(), next);
    }
  }

  void copy_box(const Field& to, const Coordinate& to_origin, const Field& from, const Coordinate& from_origin,
                const Coordinate& extents) const override {
    for (std::int64_t n = 0; n < volume(extents); ++n) {
      const Coordinate x = coordinate_at(n, extents);
      const Values site = site_values(from, x + from_origin);
      std::copy(site.begin(), site.end(), site_values(to, x + to_origin).begin());
    }
  }

  void fill_gaussian(const Field& field, const RandomStream& stream) const override {
    for (std::int64_t n = 0; n < field.space().local_sites(); ++n) {
      const Coordinate x = host_site(field.space(), n);
      const std::int64_t site = lexicographic(x + field.lattice().origin(), field.lattice().global());
      assign(field, x, [&](std::size_t c) {
        const auto [re, im] = gaussian_pair(stream, site, c);
        return Complex(re, im);
      });
    }
  }
};

class ReferenceBackend final : public Backend {
 public:
  std::string name() const override { return "reference"; }
  std::string description() const override { return "plain serial code"; }
  const BlasKernels& blas() const override { return blas_; }
  const LayoutKernels& layout() const override { return layout_; }
  double measure_bandwidth() override { throw InputError("the reference backend is for checking; benchmark another"); }

 private:
  ReferenceBlas blas_;
  ReferenceLayout layout_;
};

TREFOIL_SERVICE("backend", ReferenceBackend);

}  // namespace
}  // namespace trefoil
