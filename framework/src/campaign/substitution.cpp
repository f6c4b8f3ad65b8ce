#include "substitution.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::campaign {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
constexpr double largest_exact = 0x1p53;
constexpr const char* text_remedy =
    R"(to put a variable into a text, write it in braces, as in "conf.{conf}"; for a dollar sign, write $$)";

/// Reads a string from its front.
struct Cursor {
  bool take(char letter) {
    const bool found = rest.starts_with(letter);
    if (found) rest.remove_prefix(1);
    return found;
  }

  std::string take_all(std::string_view letters) {
    const std::string_view word = rest.substr(0, rest.find_first_not_of(letters));
    rest.remove_prefix(word.size());
    return std::string(word);
  }

  bool at_name() const { return is_name(rest.substr(0, 1)); }

  std::string_view rest;
};

const Json& part_of(const Json& value, const std::string& key, const std::string& name) {
  if (!value.is_structured()) {
    throw InputError(text("{} is {}, which has no part {}; {}", name, excerpt(value), excerpt(key), text_remedy));
  }
  if (value.is_object()) {
    if (const auto found = value.find(key); found != value.end()) return *found;
    std::vector<std::string> keys;
    for (const auto& item : value.items()) keys.push_back(item.key());
    throw InputError(text("{} has no key {}; {}", name, excerpt(key), suggest(key, keys)));
  }
  std::size_t index = value.size();
  if (std::from_chars(key.data(), key.data() + key.size(), index).ptr != key.data() + key.size() ||
      index >= value.size()) {
    throw InputError(text("{} is a list of {}, and has no entry {}; count from 0", name, value.size(), excerpt(key)));
  }
  return value[index];
}

/// NAME, or NAME.KEY.KEY.
Variable read_reference(Cursor& cursor, const Lookup& lookup) {
  std::string name = cursor.take_all(name_letters);
  Variable variable = lookup(name);
  while (cursor.take('.')) {
    const std::string key = cursor.take_all(name_letters);
    variable = {&part_of(*variable.value, key, name), nullptr, variable.wild};
    name += '.' + key;
  }
  return variable;
}

/// sum = product {(+|-) product},  product = factor {(*|/) factor},  factor = [+|-] (number | $reference | "(" sum ")")
class Formula {
 public:
  Formula(std::string_view written, const Lookup& lookup) : written_(written), cursor_{written}, lookup_(lookup) {}

  double value() {
    const double result = sum();
    if (!cursor_.rest.empty()) refuse();
    return result;
  }

 private:
  [[noreturn]] void refuse() const {
    throw InputError(text("{} is neither a variable nor a formula of numbers; {}", excerpt(written_), text_remedy));
  }

  bool next_is(char letter) {
    cursor_.take_all(" ");
    return cursor_.take(letter);
  }

  double exact(double number) const {
    if (std::abs(number) < largest_exact) return number;
    throw InputError(text("{} reaches {}; a formula has to stay below 2^53", excerpt(written_), number));
  }

  double sum() {
    double result = product();
    for (bool plus = false; (plus = next_is('+')) || next_is('-');) {
      result = exact(plus ? result + product() : result - product());
    }
    return result;
  }

  double product() {
    double result = factor();
    for (bool times = false; (times = next_is('*')) || next_is('/');) {
      const double other = factor();
      if (!times && other == 0) throw InputError(text("{} divides by zero", excerpt(written_)));
      result = exact(times ? result * other : result / other);
    }
    return result;
  }

  double factor() {
    const double sign = !next_is('+') && next_is('-') ? -1 : 1;
    if (next_is('(')) return sign * enclosed();
    return sign * exact(next_is('$') ? variable() : literal());
  }

  double enclosed() {
    constexpr int deepest = 10;
    if (++depth_ > deepest) throw InputError(text("a formula may nest {} parentheses; use a variable", deepest));
    const double result = sum();
    if (!next_is(')')) refuse();
    --depth_;
    return result;
  }

  double variable() {
    if (!cursor_.at_name()) refuse();
    const Json& found = *read_reference(cursor_, lookup_).value;
    if (found.is_number()) return found;
    throw InputError(text("{} computes with {}, which is no number; {}", excerpt(written_), excerpt(found),
                          found.is_string() ? text_remedy : "name a part of it, as in $masses.l"));
  }

  double literal() {
    double number = 0;
    const std::string_view rest = cursor_.rest;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
    if (error != std::errc() || cursor_.at_name()) refuse();  // It would take inf and nan.
    cursor_.rest.remove_prefix(end - rest.data());
    return number;
  }

  std::string_view written_;
  Cursor cursor_;
  const Lookup& lookup_;
  int depth_ = 0;
};

/// `style` is [+][0WIDTH][.DIGITS][d|e|f|g], as in printf. Without it, a number has the digits that tell it from
/// others.
std::string formatted(const Json& number, std::string_view style) {
  Cursor cursor{style};
  cursor.take('+');
  const bool zeros = cursor.take('0');
  const std::size_t width = cursor.take_all(digits).size();
  const bool point = cursor.take('.');
  const std::size_t precision = cursor.take_all(digits).size();
  const std::string type = cursor.take_all("defg");
  const bool whole = !point && (type.empty() || type == "d");
  if (!cursor.rest.empty() || zeros != (width > 0) || point != (precision > 0) || std::max(width, precision) > 2 ||
      type.size() > 1 || (point && (type.empty() || type == "d"))) {
    throw InputError(
        text("{} is no format; write 04 for 0012, .3f for 0.120, .1e for 1.2e-01, or + for a sign", excerpt(style)));
  }
  const std::string pattern = "{:" + std::string(style) + "}";
  if (const std::optional<std::int64_t> integer = whole_number(number); integer && whole) {
    return format_arguments(pattern, fmt::make_format_args(*integer));
  }
  if (whole && (zeros || type == "d")) {
    throw InputError(text("the format {} needs an integer, got {}; use one such as .3f", style, excerpt(number)));
  }
  const double real = number;
  return format_arguments(pattern, fmt::make_format_args(real));
}

/// What follows an opening brace, up to the closing one.
std::string read_placeholder(Cursor& cursor, const Lookup& lookup) {
  const std::size_t end = cursor.rest.find('}');
  Cursor inside{cursor.rest.substr(0, end)};
  const std::string_view braced = cursor.rest.substr(0, inside.rest.size() + 1);
  const auto shown = [&] { return excerpt("{" + std::string(braced)); };
  const auto malformed = [&] {
    return InputError(
        text("{} is no variable in braces, as {{conf}} and {{conf:04}} are; for a brace, write {{{{. To "
             "compute a value, give it a name in \"let\"",
             shown()));
  };
  if (end == std::string_view::npos || !inside.at_name()) throw malformed();
  cursor.rest.remove_prefix(end + 1);
  const Variable variable = read_reference(inside, lookup);
  const bool styled = inside.take(':');
  if (!styled && !inside.rest.empty()) throw malformed();

  const Json& value = *variable.value;
  if (variable.wild) return {wildcard};
  if (!styled && variable.label != nullptr) return *variable.label;
  if (!styled && value.is_string()) return value;
  if (value.is_number()) return formatted(value, inside.rest);
  throw InputError(text("{} needs a number{}, got {}", shown(), styled ? "" : " or a text", excerpt(value)));
}

}  // namespace

bool is_name(std::string_view word) {
  return !word.empty() && digits.find(word[0]) == std::string_view::npos &&
         word.find_first_not_of(name_letters) == std::string_view::npos;
}

std::optional<std::int64_t> whole_number(const Json& value) {
  if (!value.is_number()) return std::nullopt;
  const double number = value;
  const bool fits = std::abs(number) < (value.is_number_float() ? largest_exact : 0x1p63);
  return fits && number == std::floor(number) ? std::optional(value.get<std::int64_t>()) : std::nullopt;
}

std::string excerpt(const Json& value) {
  constexpr std::size_t longest = 60;
  const std::string written = value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  return written.size() <= longest ? written : written.substr(0, longest) + "...";
}

bool is_formula(std::string_view written) {
  for (std::size_t at = written.find('$'); at != std::string_view::npos; at = written.find('$', at + 2)) {
    if (!written.substr(at).starts_with("$$")) return true;
  }
  return false;
}

const Json* referenced(std::string_view formula, const Lookup& lookup) {
  Cursor cursor{formula};
  cursor.take_all(" ");
  if (!cursor.take('$') || !cursor.at_name()) return nullptr;
  const Variable variable = read_reference(cursor, lookup);
  cursor.take_all(" ");
  return cursor.rest.empty() ? variable.value : nullptr;
}

Json computed(std::string_view formula, const Lookup& lookup) {
  const Json number = Formula(formula, lookup).value();
  const std::optional<std::int64_t> integer = whole_number(number);
  return integer ? Json(*integer) : number;
}

void interpolate(std::string_view written, const Lookup& lookup, const std::function<void(std::string_view)>& append) {
  for (Cursor cursor{written}; !cursor.rest.empty();) {
    const std::string_view plain = cursor.rest.substr(0, cursor.rest.find_first_of("{}$"));
    append(plain);
    cursor.rest.remove_prefix(plain.size());
    if (cursor.rest.empty()) break;
    const char sign = cursor.rest.front();
    cursor.take(sign);
    if (cursor.take(sign)) {
      append({&sign, 1});
    } else if (sign == '{') {
      append(read_placeholder(cursor, lookup));
    } else {
      throw InputError(text("{} has a lone {}; {}", excerpt(written), sign,
                            sign == '$' ? text_remedy : "open it with {, or write }} for a brace"));
    }
  }
}

}  // namespace trefoil::campaign
