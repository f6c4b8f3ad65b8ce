// The Slater engine, against a fresh LU decomposition at every move.
#include <cblas.h>

#include <random>

#include "support.hpp"
#include "trefoil/slater/array.hpp"
#include "trefoil/slater/engine.hpp"

extern "C" void zgesv_(const blasint*, const blasint*, trefoil::Complex*, const blasint*, blasint*, trefoil::Complex*,
                       const blasint*, blasint*);

namespace trefoil::test {
namespace {

using slater::Array;
using slater::EngineOptions;
using slater::WalkerError;
using Numbers = std::vector<Complex>;

/// What LAPACK finds from a matrix alone.
struct Fresh {
  /// `matrix` is stored column by column.
  Fresh(Numbers matrix, blasint n, int electron) : column(n) {
    std::vector<blasint> pivots(n);
    const blasint one = 1;
    blasint status = 0;
    column[electron] = 1;
    zgesv_(&n, &one, matrix.data(), &n, pivots.data(), column.data(), &n, &status);
    REQUIRE(status == 0);
    for (blasint i = 0; i < n; ++i)
      log_determinant += std::log(matrix[i * (n + 1)] * (pivots[i] == i + 1 ? 1.0 : -1.0));
  }

  Complex times(const Complex* row) const {
    Complex product;
    cblas_zdotu_sub(static_cast<blasint>(column.size()), row, 1, column.data(), 1, &product);
    return product;
  }

  Numbers column;  ///< Of the inverse.
  Complex log_determinant = 0;
};

/// An engine, and its matrices on the host. They are noise plus a shuffled diagonal, so that they need pivoting and
/// have condition numbers near 10; all results are then of order 1.
class Trial {
 public:
  Trial(Context& context, const EngineOptions& options)
      : backend_(context.backend()),
        engine_(context.service<slater::Engines>()->make(options)),
        n_(options.electrons),
        walkers_(options.walkers),
        noise_(20 * n_ + 1000),
        matrices_(walkers_, Numbers(n_ * n_)) {
    std::normal_distribution<double> normal(0, 0.4 / std::sqrt(n_ + 4));
    for (Complex& number : noise_) number = {normal(random_), options.complex ? normal(random_) : 0};
    for (int j = 0; j < n_; ++j) diagonal_.push_back(j);
    std::ranges::shuffle(diagonal_, random_);
    for (int e = 0; e < n_; ++e) {
      const Numbers rows = new_rows(e);
      for (int w = 0; w < walkers_; ++w) replace(matrices_[w], e, &rows[w * n_]);
    }
    engine_->set(sent(all_rows()).span());
  }

  slater::Engine& engine() const { return *engine_; }
  int draw(int below) { return static_cast<int>(random_() % below); }

  Numbers new_rows(int electron) {
    Numbers rows = noise(1);
    for (int w = 0; w < walkers_; ++w) rows[w * n_ + diagonal_[electron]] += (draw(2) - 0.5) * (2 + draw(100) / 50.0);
    return rows;
  }

  /// [walker][electron][orbital]
  Numbers all_rows() const {
    Numbers rows(walkers_ * n_ * n_);
    for (int i = 0; i < walkers_ * n_; ++i) cblas_zcopy(n_, &matrices_[i / n_][i % n_], n_, &rows[i * n_], 1);
    return rows;
  }

  Array<double> sent(const Numbers& numbers) const {
    const int step = engine_->options().complex ? 1 : 2;
    std::vector<double> reals(2 * numbers.size() / step);
    cblas_dcopy(static_cast<blasint>(reals.size()), reinterpret_cast<const double*>(numbers.data()), step, reals.data(),
                1);
    Array<double> array(backend_, reals.size());
    array.write(reals);
    return array;
  }

  /// Compares the ratios, and the gradients after the move if they are wanted. A singular proposal is not compared.
  Numbers propose(int electron, const Numbers& rows, bool with_gradients, int singular_walker = -1) {
    const Numbers derivatives = noise(3);
    const Array<Complex> ratios(backend_, walkers_);
    const Array<Complex> gradients(backend_, 3 * walkers_);
    if (with_gradients) {
      engine_->ratio(electron, sent(rows).span(), sent(derivatives).span(), ratios.span(), gradients.span());
    } else {
      engine_->ratio(electron, sent(rows).span(), ratios.span());
    }
    proposed_ = matrices_;
    Numbers got = ratios.read();
    const Numbers slopes = gradients.read();
    for (int w = 0; w < walkers_; ++w) {
      if (w == singular_walker) continue;
      replace(proposed_[w], electron, &rows[w * n_]);
      const Fresh after(proposed_[w], n_, electron);
      Numbers old_row(n_);
      cblas_zcopy(n_, &matrices_[w][electron], n_, old_row.data(), 1);
      compare(got[w] * after.times(old_row.data()), 1);
      for (int i = 3 * w; i < 3 * w + 3 && with_gradients; ++i) compare(slopes[i], after.times(&derivatives[i * n_]));
    }
    return got;
  }

  void accept(const std::vector<std::uint8_t>& accepted) {
    for (int w = 0; w < walkers_; ++w) {
      if (accepted[w] != 0) matrices_[w] = proposed_[w];
    }
    const Array<std::uint8_t> flags(backend_, walkers_);
    flags.write(accepted);
    engine_->accept(flags.span());
  }

  /// The first walker accepts every move, the last one few, and the others most.
  void accept_some() {
    std::vector<std::uint8_t> accepted(walkers_, 1);
    for (int w = 1; w < walkers_; ++w) accepted[w] = draw(10) < (w + 1 == walkers_ ? 3 : 8) ? 1 : 0;
    accept(accepted);
  }

  void move(int electron, bool with_gradients = true) {
    propose(electron, new_rows(electron), with_gradients);
    accept_some();
  }

  void compare_derivatives(int electron) {
    const Numbers first = noise(3);
    const Numbers second = noise(1);
    const Array<Complex> gradients(backend_, 3 * walkers_);
    const Array<Complex> laplacians(backend_, walkers_);
    engine_->gradient(electron, sent(first).span(), gradients.span());
    engine_->laplacian(electron, sent(second).span(), laplacians.span());
    const Numbers slopes = gradients.read();
    const Numbers curvatures = laplacians.read();
    for (int w = 0; w < walkers_; ++w) {
      const Fresh fresh(matrices_[w], n_, electron);
      for (int i = 3 * w; i < 3 * w + 3; ++i) compare(slopes[i], fresh.times(&first[i * n_]));
      compare(curvatures[w], fresh.times(&second[w * n_]));
    }
  }

  /// The determinants, and three columns of each inverse.
  void compare_state() {
    const auto determinants = engine_->log_determinants();
    for (int w = 0; w < walkers_; ++w) {
      const Numbers inverse = engine_->inverse(w);
      for (const int electron : {0, draw(n_), n_ - 1}) {
        const Fresh fresh(matrices_[w], n_, electron);
        for (int j = 0; j < n_; ++j) compare(inverse[j * n_ + electron], fresh.column[j]);
        // The errors of a sweep's ratios add up.
        const Complex quotient = determinants[w].phase * std::exp(determinants[w].log_modulus - fresh.log_determinant);
        compare((quotient - 1.0) / static_cast<double>(n_), 0);
      }
    }
  }

  /// Whether everything compared so far was right to rounding, without help from a fresh inverse.
  void require_agreement() const {
    CHECK(worst_ < 100 * epsilon(engine_->options().precision));
    CHECK(engine_->statistics().drift_recomputations == 0);
  }

 private:
  /// `count` rows for each walker.
  Numbers noise(int count) {
    Numbers rows;
    for (int i = 0; i < count * walkers_; ++i) {
      const auto first = noise_.begin() + draw(static_cast<int>(noise_.size()) - n_);
      rows.insert(rows.end(), first, first + n_);
    }
    return rows;
  }

  void replace(Numbers& matrix, int electron, const Complex* row) const {
    cblas_zcopy(n_, row, 1, &matrix[electron], n_);
  }

  void compare(Complex got, Complex wanted) {
    const double error = std::abs(got - wanted);
    worst_ = std::isnan(error) ? INFINITY : std::max(worst_, error);
  }

  std::shared_ptr<Backend> backend_;
  std::unique_ptr<slater::Engine> engine_;
  int n_;
  int walkers_;
  std::mt19937 random_{static_cast<unsigned>(n_)};
  Numbers noise_;
  std::vector<int> diagonal_;
  std::vector<Numbers> matrices_;
  std::vector<Numbers> proposed_;
  double worst_ = 0;
};

/// Calls `test` for real and complex numbers in both precisions, and on a GPU with both kinds of matrix product.
void for_each_engine(EngineOptions options, const std::function<void(Trial&)>& test) {
  const auto context = tested_context();
  for (int variant = 0; variant < (context->backend()->name() == "cuda" ? 8 : 4); ++variant) {
    options.complex = (variant & 1) != 0;
    options.precision = (variant & 2) != 0 ? Precision::single : Precision::double_;
    options.portable = (variant & 4) != 0;
    const std::string name = text("{} {}{}", options.complex ? "complex" : "real", name_of(options.precision),
                                  options.portable ? " portable" : "");
    SUBCASE(name.c_str()) {
      Trial trial(*context, options);
      test(trial);
    }
  }
}

/// The message of the WalkerError that `work` throws.
std::string walker_error(const std::function<void()>& work) {
  try {
    work();
  } catch (const WalkerError& error) {
    return text("{}, {}", error.walker(), error.what());
  }
  return "no error";
}

/// Every slot is filled once and then used again, with electrons in random order.
void compare_moves(int delay) {
  if (delay > 64 && tested_context()->backend()->name() == "reference") return;  // It does not delay.
  const int electrons = std::max(delay + 5, 23);
  for_each_engine({.electrons = electrons, .walkers = delay > 100 ? 2 : 3, .delay = delay}, [&](Trial& trial) {
    for (int move = 0; move < electrons + 8; ++move) {
      const int electron = trial.draw(electrons);
      if (move % (1 + electrons / 32) == 0) trial.compare_derivatives(electron);
      trial.move(electron);
    }
    trial.compare_state();
    trial.require_agreement();
  });
}

/// Half of the moves are of the electron that moved last.
void compare_random_calls(Trial& trial) {
  const int n = trial.engine().options().electrons;
  const auto interrupt = [&] {
    const int choice = trial.draw(16);
    if (choice == 0) trial.engine().flush();
    if (choice == 1) trial.engine().recompute();
    if (choice == 2) trial.compare_state();
    if (choice > 10) trial.compare_derivatives(trial.draw(n));
  };
  for (int move = 0, electron = 0; move < 60; ++move) {
    interrupt();
    if (trial.draw(4) == 0) trial.propose(n - 1, trial.new_rows(n - 1), true);  // and abandon it
    if (trial.draw(2) == 0) electron = trial.draw(n);
    trial.propose(electron, trial.new_rows(electron), trial.draw(2) == 0);
    interrupt();
    trial.accept_some();
  }
  trial.compare_state();
  trial.require_agreement();
}

TEST_SUITE_BEGIN("slater");

TEST_CASE("ratios and gradients match a fresh inverse at every delay") {
  for (const int delay : {1, 2, 3, 16, 64, 80, 128, 256}) {
    SUBCASE(text("delay {}", delay).c_str()) { compare_moves(delay); }
  }
}

TEST_CASE("any order of calls is right") {
  for (const EngineOptions& options : {EngineOptions{.electrons = 1, .walkers = 3},
                                       {.electrons = 2, .walkers = 3},
                                       {.electrons = 7, .walkers = 3, .delay = 5, .recompute = 3},
                                       {.electrons = 12, .walkers = 3, .delay = 99}}) {
    SUBCASE(text("{} electrons", options.electrons).c_str()) { for_each_engine(options, compare_random_calls); }
  }
}

TEST_CASE("an accepted zero ratio names the walker and leaves it whole") {
  constexpr int n = 9;
  for_each_engine({.electrons = n, .walkers = 3, .delay = 6, .first_walker = 40}, [](Trial& trial) {
    trial.move(4);
    // A row of zeros, the row of another electron, and a row that is not a number.
    for (const double scale : {0.0, 1.0, std::nan("")}) {
      Numbers rows = trial.new_rows(2);
      for (int j = 0; j < n; ++j) rows[n + j] = scale * trial.all_rows()[(n + 4) * n + j];
      const Complex ratio = trial.propose(2, rows, true, 1)[1];
      CHECK((std::isnan(scale) ? std::isnan(ratio.real()) : ratio == 0.0));
      CHECK(walker_error([&] {
              trial.accept({1, 1, 1});
              trial.engine().check();
            }).starts_with("41, walker 41: a move of electron 2"));
      trial.propose(2, rows, true, 1);
      trial.accept({1, 0, 1});
      trial.compare_derivatives(2);
    }
    trial.compare_state();
    trial.require_agreement();
  });
}

TEST_CASE("a singular matrix names the walker and leaves it whole") {
  constexpr int n = 37;
  for_each_engine({.electrons = n, .walkers = 3, .delay = 6}, [](Trial& trial) {
    for (const double scale : {0.0, 0.3, std::nan("")}) {
      trial.move(4);
      Numbers rows = trial.all_rows();
      for (int j = 0; j < n; ++j) rows[(n + 35) * n + j] = scale * (rows[(n + 1) * n + j] - rows[(n + 7) * n + j]);
      CHECK(walker_error([&] {
              trial.engine().set(trial.sent(rows).span());
            }).starts_with("1, walker 1: its matrix is singular"));
      trial.compare_state();
      trial.engine().recompute();
      trial.compare_state();
    }
    trial.require_agreement();
  });
}

TEST_CASE("a row of any size is not singular") {
  for_each_engine({.electrons = 5}, [](Trial& trial) {
    const double before = trial.engine().log_determinants()[0].log_modulus;
    Numbers rows = trial.all_rows();
    for (int j = 0; j < 5; ++j) rows[10 + j] *= 1e-25;
    trial.engine().set(trial.sent(rows).span());
    CHECK(std::abs(trial.engine().log_determinants()[0].log_modulus - before - std::log(1e-25)) < 1e-12);
  });
}

TEST_CASE("a walker is recomputed on schedule, and when it has drifted") {
  constexpr int n = 12;
  const auto context = tested_context();
  Trial trial(*context,
              {.electrons = n, .walkers = 3, .precision = Precision::single, .recompute = 3, .max_drift = 2e-5});
  const slater::EngineStatistics& statistics = trial.engine().statistics();
  const auto walker_1_is_fresh = [&] {
    const Numbers before = trial.engine().inverse(1);
    trial.engine().recompute();
    const Numbers after = trial.engine().inverse(1);
    return std::ranges::equal(before, after, [](Complex a, Complex b) { return std::abs(a - b) < 1e-6; });
  };
  for (int e = 0; e < n; ++e) trial.move(e);
  trial.require_agreement();

  // Coming close to another electron and leaving again costs walker 1 four digits.
  for (int e = 2; e < n; ++e) trial.move(e);
  Numbers rows = trial.new_rows(0);
  for (int j = 0; j < n; ++j) rows[n + j] = 1e-4 * rows[n + j] + trial.all_rows()[(n + 5) * n + j];
  for (const Numbers& next : {rows, trial.new_rows(0)}) {
    trial.propose(0, next, false);
    trial.accept({1, 1, 1});
  }
  CHECK(statistics.largest_drift > 2e-5);
  CHECK(statistics.drift_recomputations == 1);
  CHECK(statistics.scheduled_recomputations == 0);
  CHECK(walker_1_is_fresh());

  for (int e = 0; e < n; ++e) trial.move(e);
  CHECK(statistics.scheduled_recomputations == 3);
}

TEST_CASE("bad options and arguments are refused") {
  const auto context = tested_context();
  const auto engines = context->service<slater::Engines>();
  CHECK(engines->settled({.electrons = 10, .delay = 11}).delay == 10);
  CHECK(engines->settled({.electrons = 1536}).delay == 64);
  for (const EngineOptions& options : {EngineOptions{.electrons = 4, .delay = 0},
                                       {.electrons = 4, .delay = -1},
                                       {.electrons = 0},
                                       {.electrons = 4, .walkers = 0},
                                       {.electrons = 4, .precision = Precision::half}}) {
    CHECK_THROWS_AS(engines->make(options), InputError);
  }

  Trial trial(*context, {.electrons = 4, .walkers = 2});
  const Array<double> rows = trial.sent(trial.new_rows(0));
  const Array<Complex> ratios(context->backend(), 2);
  const Array<std::uint8_t> accepted(context->backend(), 2);
  slater::Engine& engine = trial.engine();
  CHECK_THROWS_WITH(engines->make(engine.options())->flush(), doctest::Contains("no matrices yet"));
  CHECK_THROWS_WITH(engine.accept(accepted.span()), doctest::Contains("no move to accept"));
  CHECK_THROWS_WITH(engine.ratio(4, rows.span(), ratios.span()), doctest::Contains("no electron 4"));
  CHECK_THROWS_WITH(engine.ratio(0, rows.span().first(7), ratios.span()), doctest::Contains("needs 8"));
  CHECK_THROWS_WITH(engine.inverse(-1), doctest::Contains("no walker -1"));
  trial.move(1);
  CHECK_THROWS_WITH(engine.accept(accepted.span()), doctest::Contains("no move to accept"));
  trial.compare_state();
  trial.require_agreement();
}

TEST_SUITE_END();

}  // namespace
}  // namespace trefoil::test
