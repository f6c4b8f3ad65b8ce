// The walk through a campaign that replaces variables and families. It counts each value and each byte before it makes
// them, so its memory and its time are bounded by the limits of a job.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "substitution.hpp"
#include "trefoil/core/error.hpp"

namespace trefoil::campaign {

/// Where a value of the expanded job was written.
struct Origin {
  std::string key = {};                      ///< In the written parent.
  Json variables = {};                       ///< For a member of a family.
  std::string formula = {};                  ///< The string with variables that gave the whole value.
  std::map<std::string, Origin> parts = {};  ///< By their expanded key.
};

/// The values of one variable of a `for`.
struct Sweep {
  std::string name;
  Json values;  ///< A list; an object, whose keys are labels; or null for a range.
  std::int64_t from = 0;
  std::int64_t step = 1;
  std::size_t size = 0;

  /// The n-th label, or else the n-th value.
  Json shown(std::size_t n) const;
};

/// All combinations of the values of its variables.
struct Loop {
  std::vector<Sweep> sweeps;
  std::size_t size = 1;

  /// The position within each sweep; the last changes fastest.
  std::vector<std::size_t> positions(std::size_t n) const;
};

class Expander {
 public:
  /// The document has to outlive it.
  explicit Expander(const Json& document);

  /// Evaluates the document's `for`.
  Loop read_loop();

  /// Gives the loop's variables their values, which have to outlive it.
  void bind(const std::string& name, Variable variable) { bound_[name] = {variable, false}; }

  /// The value of a key of the document.
  Json expand(const std::string& key, Origin& origin);

  /// Evaluates the variables that nothing has asked for.
  void try_all_variables();

  /// Throws an InputError with the faults so far. The other calls throw only if they cannot go on.
  void finish() const;

 private:
  struct Bound {
    Variable variable;
    bool of_family;
  };

  class Step;

  Json value_of(const Json& written, Origin& origin);
  Json string_of(const std::string& written, Origin& origin);
  Json list_of(const Json& written, Origin& origin);
  Json object_of(const Json& written, Origin& origin, bool is_member);
  Json nodes_of(const Json& written, Origin& origin);
  std::string text_of(const std::string& written);
  void for_each_member(const Json& written, const std::function<void(const std::function<Json(Origin&)>&)>& add);
  Loop loop_of(const Json& written);
  Sweep sweep_of(const std::string& name, const Json& written);
  Variable variable(const std::string& name);
  const Json& defined(const std::string& name);
  void attempt(const std::function<void()>& work);
  void spend(std::size_t values, std::size_t bytes);
  void spend_on(const Json& value, std::size_t depth);
  void require_depth(std::size_t depth) const;
  std::string place() const;
  [[noreturn]] void fail(const std::string& message) const;
  [[noreturn]] void give_up(const std::string& message) const;

  const Json& document_;
  const Json& definitions_;  ///< `let`
  const Lookup lookup_;
  std::map<std::string, Bound> bound_;
  std::map<std::string, Json> known_;  ///< The variables of `let` that have been evaluated.
  std::vector<std::string> open_;      ///< Those that are being evaluated.
  std::vector<std::string> path_;      ///< Of the written value at hand.
  std::vector<Fault> faults_;
  std::size_t failures_ = 0;  ///< Those that repeat a fault included.
  std::size_t depth_ = 0;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace trefoil::campaign
