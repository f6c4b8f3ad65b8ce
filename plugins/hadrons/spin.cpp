#include "spin.hpp"

#include <nlohmann/json.hpp>
#include <numbers>

#include "trefoil/core/format.hpp"
#include "trefoil/linear/stencil_operator.hpp"

namespace trefoil::hadrons {

NamedGamma gamma_named(const std::string& name, const std::string& path) {
  constexpr std::string_view indices = "xyzt5";
  SpinMatrix product = unit_matrix(spins);
  for (std::size_t at = 0; at < name.size() || at == 0; ++at) {
    if (name[at] == '1') continue;
    const std::size_t index = name[at] == 'g' ? indices.find(name[++at]) : std::string_view::npos;
    if (index == std::string_view::npos) {
      throw InputError(path,
                       R"(this is no gamma matrix; write its factors 1, gx, gy, gz, gt and g5 in a row, in lower )"
                       R"(case and without spaces or signs, as in "gtg5")");
    }
    product = product * (index < dimensions ? gamma(static_cast<int>(index)) : gamma5());
  }
  return {name, product};
}

NamedGamma gamma_at(const Config& config, const std::string& key) {
  return gamma_named(config.get<std::string>(key), config.path(key));
}

std::vector<NamedGamma> gammas_at(const Config& config, const std::string& key) {
  std::vector<NamedGamma> list;
  if (config.json().at(Json::json_pointer("/" + key)) == "all") {
    for (const char* name : {"1", "g5", "gx", "gy", "gz", "gt", "gxg5", "gyg5", "gzg5", "gtg5", "gxgy", "gxgz", "gygz",
                             "gxgt", "gygt", "gzgt"}) {
      list.push_back(gamma_named(name, config.path(key)));
    }
  }
  for (int n = 0; config.has(text("{}/{}", key, n)); ++n) list.push_back(gamma_at(config, text("{}/{}", key, n)));
  return list;
}

SpinMatrix adjoint(const SpinMatrix& matrix) {
  SpinMatrix result(matrix.size());
  for (int row = 0; row < std::ssize(matrix); ++row) result[matrix[row].column] = {row, std::conj(matrix[row].value)};
  return result;
}

double twist_of(const Operator& op) {
  const auto* stencil = ability<Stencil>(op);
  return stencil != nullptr ? stencil->twist() : 0;
}

SpinMatrix basis_rotation(const Config& config, const Operator& op) {
  const double twist = twist_of(op);
  if (config.find<std::string>("basis") != "physical" || twist == 0) return unit_matrix(spins);
  SpinMatrix rotation = Complex(0, twist > 0 ? 1 : -1) * gamma5();
  for (SpinEntry& entry : rotation) entry.value = (1.0 + entry.value) / std::numbers::sqrt2;
  return rotation;
}

}  // namespace trefoil::hadrons
