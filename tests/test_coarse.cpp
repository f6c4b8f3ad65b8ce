// The prolongator and the coarse operator, against the reference plugin's.
#include "support.hpp"
#include "trefoil/service/coarse.hpp"

namespace trefoil::test {
namespace {

constexpr std::array storages{Precision::single, Precision::half};

/// Global extents that leave these on each rank of the test's grid.
std::shared_ptr<const Lattice> lattice_on(const Context& context, const Coordinate& local, const Context& spread) {
  const Coordinate grid = spread.partition().grid.value_or(Coordinate{1, 1, 1, 1});
  Coordinate global{};
  for (int d = 0; d < dimensions; ++d) global[d] = local[d] * grid[d];
  return std::make_shared<Lattice>(global, context.partition().grid.value_or(Coordinate{1, 1, 1, 1}),
                                   context.partition());
}

std::vector<Field> noises(const Space& space, int count, int first_seed) {
  std::vector<Field> fields;
  fields.reserve(count);
  for (int i = 0; i < count; ++i) fields.push_back(noise(space, first_seed + i));
  return fields;
}

void check_all(const std::vector<Field>& got, const std::vector<Field>& wanted, double tolerance) {
  for (std::size_t i = 0; i < got.size(); ++i) CHECK_MESSAGE(distance(got[i], wanted[i]) < tolerance, "field ", i);
}

struct TransferCase {
  Coordinate block, coarse;
  int components;
  Chirality chirality;
  int vectors, sources;
};

/// Everything that a prolongator can do, for fields of one precision.
std::vector<Field> transfers(Context& context, const Context& spread, const TransferCase& c, Precision storage,
                             Precision precision) {
  Coordinate local{};
  for (int d = 0; d < dimensions; ++d) local[d] = c.block[d] * c.coarse[d];
  const Space fine{context.backend(), lattice_on(context, local, spread), c.components, precision};
  const Aggregation aggregation{fine, lattice_on(context, c.coarse, spread), c.chirality, c.vectors};
  const Space coarse = aggregation.coarse().with(precision);
  const auto p = context.service<CoarseKernels>()->prolongator(aggregation, storage);
  p->orthonormalise(noises(fine.with(Precision::single), c.vectors, 100));

  std::vector<Field> results;
  const auto kept = [&](const std::vector<Field>& fields) {
    results.insert(results.end(), fields.begin(), fields.end());
    return fields;
  };
  for (const Sites sites : {Sites::all, Sites::even, Sites::odd}) {
    if (sites != Sites::all && fine.lattice->parts() == 1) continue;
    p->prolong(kept(make_fields(fine.with(sites), c.sources)), noises(coarse, c.sources, 1), false);
    p->prolong(kept(noises(fine.with(sites), 1, 2)), noises(coarse, 1, 3), true);
    p->restrict(kept(make_fields(coarse, c.sources)), noises(fine.with(sites), c.sources, 4));
  }
  const int face_sources = std::min(c.sources, 2);
  for (int face = 0; face < 8; ++face)
    p->restrict(kept(make_fields(coarse, face_sources)), noises(fine, face_sources, 5), face);
  p->columns(kept(make_fields(fine, 3)), coarse.components / 2 - 1);
  return results;
}

struct MatrixCase {
  Coordinate extents;
  int vectors, sources;
  const char* halos;
};

/// Its diagonal dominates if the twist is well above the root of the number of components.
std::unique_ptr<CoarseMatrix> random_matrix(Context& context, const Space& space, Precision storage, double twist) {
  const int n = space.components;
  const auto hops = context.service<CoarseKernels>()->hops(space, n / 2, storage);
  auto matrix = context.service<CoarseKernels>()->matrix(hops);
  const Space exact = space.with(Precision::single);
  for (int d = 0; d < dimensions; ++d) {
    const auto columns = noises(exact, n, 1000 * (d + 1));
    hops->set_columns(d, 0, std::span(columns).first(3));
    hops->set_columns(d, 3, std::span(columns).subspan(3));
  }
  hops->complete();
  matrix->set_diagonal(noises(exact, n, 9000), twist);
  return matrix;
}

/// Every part of a random operator.
std::vector<Field> products(Context& context, const Context& spread, const MatrixCase& c, Precision storage,
                            Precision precision) {
  using Part = CoarseMatrix::Part;
  const Space space{context.backend(), lattice_on(context, c.extents, spread), 2 * c.vectors, precision};
  const double size = 10 * std::sqrt(space.components);
  const auto matrix = random_matrix(context, space, storage, size);

  std::vector<Field> results;
  const auto kept = [&](Sites sites, int count) {
    auto fields = make_fields(space.with(sites), count);
    results.insert(results.end(), fields.begin(), fields.end());
    return fields;
  };
  for (const Adjoint adjoint : {Adjoint::no, Adjoint::yes}) {
    matrix->apply(Part::whole, kept(Sites::all, c.sources), noises(space, c.sources, 1), adjoint);
    for (const Part part : {Part::whole, Part::schur}) {
      if (part == Part::schur && space.lattice->parts() == 1) continue;
      const Sites sites = part == Part::whole ? Sites::all : Sites::odd;
      const auto x = kept(sites, c.sources);
      copy(x, noises(x.front().space(), c.sources, 4));
      const std::array weights{Complex(0.3, 0.2) / size, Complex(0.1, -0.4) / size};
      matrix->take_steps(part, x, noises(x.front().space(), c.sources, 50), weights, adjoint);
    }
    if (space.lattice->parts() == 1) continue;
    for (const Parity row : {Parity::even, Parity::odd}) {
      for (const Part part : {Part::diagonal, Part::diagonal_inverse, Part::off_diagonal, Part::schur}) {
        const Sites from = sites_of(part == Part::off_diagonal ? opposite(row) : row);
        matrix->apply(part, kept(sites_of(row), 1), noises(space.with(from), 1, 2), adjoint);
      }
    }
  }
  for (int face = 0; face < 8; ++face) matrix->hop(kept(Sites::all, 1), noises(space, 1, 3), face);
  return results;
}

}  // namespace

TEST_SUITE("coarse") {
  TEST_CASE("restriction and prolongation agree with the reference for any block, chirality and batch") {
    for (const TransferCase& c : std::vector<TransferCase>{{{4, 2, 2, 2}, {1, 2, 1, 2}, 12, {6}, 24, 1},
                                                           {{2, 2, 2, 2}, {3, 2, 3, 2}, 12, {6}, 4, 2},
                                                           {{3, 3, 1, 1}, {2, 2, 2, 2}, 12, {6}, 5, 7},
                                                           {{6, 2, 2, 2}, {1, 1, 1, 1}, 24, {6}, 96, 2},
                                                           {{3, 1, 1, 1}, {1, 1, 2, 3}, 14, {7}, 4, 19},
                                                           {{2, 2, 2, 2}, {2, 1, 1, 1}, 3, {3, true}, 6, 3},
                                                           {{2, 2, 2, 2}, {1, 1, 1, 2}, 3, {3}, 7, 12}}) {
      INFO("block ", to_string(c.block), " with ", c.components, " components");
      const auto tested = tested_context();
      const auto wanted = transfers(*reference_context(), *tested, c, Precision::single, Precision::double_);
      for (const Precision storage : storages) {
        for (const Precision precision : {Precision::double_, Precision::single, Precision::half}) {
          INFO(name_of(storage), " matrices, fields in ", name_of(precision));
          check_all(transfers(*tested, *tested, c, storage, precision), wanted,
                    10 * epsilon(std::min(storage, precision)));
        }
      }
    }
  }

  TEST_CASE("the coarse operator agrees with the reference for any extents, size and batch") {
    for (const MatrixCase& c :
         std::vector<MatrixCase>{{{2, 2, 2, 2}, 24, 1, ""},
                                 {{2, 2, 2, 2}, 29, 1, "z"},
                                 {{2, 4, 2, 2}, 4, 19, "xyzt"},
                                 {{2, 2, 4, 2}, 7, 1, "yt"},
                                 {{3, 1, 2, 3}, 7, 5, "xy"},
                                 {{4, 2, 4, 2}, 4, 1, ""},  // Split in x or z, these two have an interior.
                                 {{3, 2, 3, 1}, 4, 3, ""},
                                 {{1, 1, 1, 1}, 13, 12, ""},
                                 {{1, 1, 1, 1}, 96, 2, "t"}}) {
      INFO(to_string(c.extents), " with ", c.vectors, " vectors");
      const auto tested = tested_context(c.halos);
      if (c.vectors == 96 && tested->communicator().size() > 2) continue;  // The reference would take long.
      const auto wanted = products(*reference_context(), *tested, c, Precision::single, Precision::double_);
      for (const Precision storage : storages) {
        for (const Precision precision : {Precision::double_, Precision::half}) {
          INFO(name_of(storage), " matrices, fields in ", name_of(precision));
          check_all(products(*tested, *tested, c, storage, precision), wanted,
                    10 * epsilon(std::min(storage, precision)));
        }
      }
    }
  }

  TEST_CASE("the dense inverse undoes the operator and its adjoint, for any extents, size and batch") {
    using Part = CoarseMatrix::Part;
    const auto tested = tested_context();
    for (const MatrixCase& c : std::vector<MatrixCase>{{{2, 2, 2, 2}, 7, 1, ""},
                                                       {{2, 2, 4, 2}, 4, 19, ""},
                                                       {{3, 1, 1, 1}, 32, 5, ""},
                                                       {{1, 1, 1, 2}, 35, 1, ""}}) {
      for (const Precision storage : storages) {
        INFO(to_string(c.extents), " with ", c.vectors, " vectors in ", name_of(storage));
        const Space space{tested->backend(), std::make_shared<Lattice>(c.extents), 2 * c.vectors, Precision::single};
        const auto matrix = random_matrix(*tested, space, storage, 10 * std::sqrt(space.components));
        const auto inverse = matrix->inverse();
        inverse->update();
        const bool schur = space.lattice->parts() == 2;
        const auto x = noises(space.with(schur ? Sites::odd : Sites::all), c.sources, 1);
        for (const Adjoint adjoint : {Adjoint::no, Adjoint::yes}) {
          const auto b = make_fields(x.front().space(), x.size());
          const auto solved = make_fields(x.front().space(), x.size());
          matrix->apply(schur ? Part::schur : Part::whole, b, x, adjoint);
          inverse->apply(solved, b, adjoint);
          check_all(solved, x, 10 * epsilon(storage));
        }
      }
    }
  }

  TEST_CASE("a site's matrix is inverted even if its diagonal is zero") {
    const auto tested = tested_context();
    for (const int n : {6, 70}) {
      const Space space{tested->backend(), std::make_shared<Lattice>(Coordinate{2, 2, 2, 2}), n, Precision::single};
      const auto hops = tested->service<CoarseKernels>()->hops(space, n / 2, Precision::single);
      const auto columns = make_fields(space, n);
      set_zero(columns);
      for (int d = 0; d < dimensions; ++d) hops->set_columns(d, 0, columns);
      hops->complete();
      for (int column = 0; column < n; ++column) {  // D shifts the components round, and scales them.
        std::vector<Complex> values(space.local_sites() * n);
        for (std::size_t i = (column + 2) % n; i < values.size(); i += n) values[i] = Complex(1 + column, 2);
        upload(columns[column], values);
      }
      const auto matrix = tested->service<CoarseKernels>()->matrix(hops);
      matrix->set_diagonal(columns, 0);
      const Field x = noise(space.with(Sites::odd), 1);
      const auto results = make_fields(x.space(), 2);
      matrix->apply(CoarseMatrix::Part::diagonal, results[0], x, Adjoint::no);
      matrix->apply(CoarseMatrix::Part::diagonal_inverse, results[1], results[0], Adjoint::no);
      CHECK(distance(results[1], x) < 10 * epsilon(Precision::single));
    }
  }

  TEST_CASE("vectors that depend on each other still give an orthonormal prolongator") {
    const auto context = tested_context();
    const Space fine{context->backend(), lattice_on(*context, {2, 2, 2, 4}, *context), 12, Precision::single};
    const Aggregation aggregation{fine, lattice_on(*context, {1, 1, 1, 2}, *context), {6}, 4};
    const auto p = context->service<CoarseKernels>()->prolongator(aggregation, Precision::single);
    const auto vectors = noises(fine, 4, 1);
    axpby(0.3, vectors[0], 0.0, vectors[2]);
    axpby(1.0, vectors[1], 1e-6, vectors[3]);
    p->orthonormalise(vectors);
    const Field x = noise(aggregation.coarse(), 9);
    const Field back(x.space());
    p->prolong(vectors[0], x, false);
    p->restrict(back, vectors[0]);
    axpby(-1.0, x, 1.0, back);
    CHECK(norm(back) < 10 * epsilon(Precision::single) * norm(x));
  }
}

}  // namespace trefoil::test
