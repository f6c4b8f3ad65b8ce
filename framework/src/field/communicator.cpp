#include "trefoil/field/communicator.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/field/random.hpp"

namespace trefoil {
namespace {

/// With its keys sorted, and 4.0 as 4.
nlohmann::json canonical(nlohmann::json value) {
  if (value.is_structured()) {
    for (nlohmann::json& part : value) part = canonical(std::move(part));
  } else if (value.is_number_float()) {
    const double number = value;
    if (number == std::floor(number) && std::abs(number) < 0x1p63) return static_cast<std::int64_t>(number);
  }
  return value;
}

std::string brief_value_at(const nlohmann::json& document, const std::string& path) {
  constexpr std::size_t longest = 100;
  const nlohmann::json::json_pointer pointer(path);
  return document.contains(pointer) ? document[pointer].dump(-1, ' ', /*ensure_ascii=*/true).substr(0, longest)
                                    : "absent";
}

}  // namespace

void fail_together(Communicator& communicator, const std::function<void()>& work) {
  if (communicator.size() == 1) return work();
  // The kind of error, and then each fault's path and message, all ended by NUL.
  std::string mine;
  try {
    work();
  } catch (const InputError& error) {
    mine = "i";
    for (const Fault& fault : error.faults()) mine += fault.path + '\0' + fault.message + '\0';
  } catch (const std::exception& error) {
    mine = std::string("r") + error.what();
  }
  for (const std::string& error : communicator.gather(mine)) {
    if (error.empty()) continue;
    if (error.front() == 'r') throw std::runtime_error(error.substr(1));
    std::vector<Fault> faults;
    for (std::size_t next = 1; next < error.size();) {
      const std::string path = &error[next];
      faults.push_back({path, &error.at(next + path.size() + 1)});
      next += path.size() + faults.back().message.size() + 2;
    }
    throw InputError(faults);
  }
}

/// Only a hash goes round unless ranks differ, since a job may be long and the ranks many.
void require_agreement(Communicator& communicator, const Json& mine, std::string_view what) {
  if (communicator.size() == 1) return;
  const std::string sorted = canonical(mine).dump(-1, ' ', false, Json::error_handler_t::replace);
  const std::vector<std::string> hashes = communicator.gather(std::to_string(RandomStream(0, sorted).purpose));
  const auto other = std::ranges::find_if(hashes, [&](const auto& hash) { return hash != hashes[0]; }) - hashes.begin();
  if (other == std::ssize(hashes)) return;

  const bool speaks = communicator.rank() == 0 || communicator.rank() == other;
  const std::vector<std::string> texts = communicator.gather(speaks ? sorted : "");
  const nlohmann::json first = nlohmann::json::parse(texts[0]);
  const nlohmann::json second = nlohmann::json::parse(texts[other]);
  const std::string path = nlohmann::json::diff(first, second).at(0)["path"];
  throw InputError(
      text("the ranks disagree on {}: {} is {} on rank 0 and {} on rank {}. Give all the same, or let each work by "
           "itself, as the option --alone does",
           what, path, brief_value_at(first, path), brief_value_at(second, path), other));
}

}  // namespace trefoil
