// What one string of a campaign stands for: "$kappa", "2 * $kappa * $mu" or "conf.{conf:04}".
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "trefoil/core/json.hpp"

namespace trefoil::campaign {

struct Variable {
  const Json* value;
  const std::string* label = nullptr;  ///< Its key, in a loop over an object.
  bool wild = false;                   ///< In a text, it gives `wildcard`.
};

inline constexpr char wildcard = '\0';

/// Throws an InputError for an unknown name.
using Lookup = std::function<Variable(const std::string& name)>;

/// Letters, digits and underscores, without a digit in front.
bool is_name(std::string_view word);

/// A number that is whole, as 4.0 and 1e3 are, and fits 63 bits.
std::optional<std::int64_t> whole_number(const Json& value);

/// At most 60 characters of a value, for a message.
std::string excerpt(const Json& value);

/// Whether it has a `$` that is not doubled. Any other string is a text.
bool is_formula(std::string_view written);

// These throw an InputError without a path. A variable's value is never searched for further variables.

/// The value of a formula that is one variable or a part of one, and otherwise null.
const Json* referenced(std::string_view formula, const Lookup& lookup);

/// The number that a formula of + - * / and parentheses gives, in double.
Json computed(std::string_view formula, const Lookup& lookup);

/// Hands the text to `append`, in pieces.
void interpolate(std::string_view written, const Lookup& lookup, const std::function<void(std::string_view)>& append);

}  // namespace trefoil::campaign
