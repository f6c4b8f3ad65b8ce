// A job with variables, families and a loop over configurations, and the plain jobs that it stands for.
// docs/campaigns.md has the syntax.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "trefoil/core/job.hpp"

namespace trefoil {

namespace campaign {
struct Origin;
struct Loop;
}  // namespace campaign

/// The plain job of one configuration.
struct Expansion {
  /// The faults of `job`, at their places in the text that the user wrote.
  InputError locate(const InputError& error) const;

  /// Runs `work`, and throws its InputError as `locate` words it.
  template <class Work>
  auto located(const Work& work) const {
    try {
      return work();
    } catch (const InputError& error) {
      throw locate(error);
    }
  }

  Job job;
  std::string output = {};  ///< The file for its results, with the job's folder; empty if the job names none.
  /// For each task, the name of its results as `group`, and the `variables` of its family.
  Json groups = Json::array();
  std::shared_ptr<const campaign::Origin> origin = {};
};

class Campaign {
 public:
  /// Whether a job has `let`, `for` or `output`. In any other job, `$` and `{` are plain characters.
  static bool is_one(const Json& document);

  /// Takes any job; a plain one has one configuration, which is itself. Throws an InputError.
  explicit Campaign(Job written);

  const Job& written() const { return written_; }
  bool loops() const { return written_.document.contains("for"); }
  bool has_output() const { return written_.document.contains("output"); }

  /// The number of configurations, at least 1.
  std::size_t size() const;

  /// The loop's variables in the n-th configuration, as in {"conf": 500}; the last one changes fastest. A value that
  /// has a label is given by the label.
  Json variables(std::size_t n) const;

  /// The variables may have values that the loop does not reach. Throws an InputError, also beyond a limit of jobs.
  Expansion expand(const Json& variables) const;

  /// A pattern for glob(3) that matches the output for any values of the loop's variables.
  std::string output_pattern() const;

 private:
  Job written_;
  std::shared_ptr<const campaign::Loop> loop_;
};

/// "stream = a, conf = 500"
std::string describe_variables(const Json& variables);

}  // namespace trefoil
