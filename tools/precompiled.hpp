// What Clang precompiles for tools/sanitize and tools/lint. It holds no header of Trefoil's. The ordinary build does
// without it, and so still finds a missing #include.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <complex>
#include <exception>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <numbers>
#include <numeric>
#include <optional>
#include <random>
#include <set>
#include <span>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

/// It is never called. The templates that it uses are instantiated once, and not again in each source.
inline std::string use_common_templates(const std::string& text, const std::vector<double>& numbers) {
  using Json = nlohmann::ordered_json;
  Json value = Json::parse(text);
  value["a"] = {1, 1.0, true, text, numbers, numbers.size(), std::int64_t{1}, Json::array(), nullptr};
  value.update(value.at(text));
  value.erase(text);
  const Json& fixed = value;
  for (const auto& [key, part] : fixed.items()) value[key] = part == fixed["a"] && part.contains("a");
  for (const Json& part : fixed) {
    value.push_back({part.get<int>(), part.get<double>(), part.get<bool>(), part.get<std::string>(), value[0]});
  }
  return value.dump();
}
