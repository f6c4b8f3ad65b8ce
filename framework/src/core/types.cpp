#include "trefoil/core/types.hpp"

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil {

std::string_view name_of(Precision precision) {
  return precision == Precision::double_ ? "double" : precision == Precision::single ? "single" : "half";
}

Precision precision_named(std::string_view name) {
  for (const Precision precision : {Precision::double_, Precision::single, Precision::half}) {
    if (name == name_of(precision)) return precision;
  }
  throw InputError(text("unknown precision \"{}\"; use double, single or half", name));
}

std::string to_string(const Coordinate& x, std::string_view separator) {
  return text("{1}{0}{2}{0}{3}{0}{4}", separator, x[0], x[1], x[2], x[3]);
}

}  // namespace trefoil
