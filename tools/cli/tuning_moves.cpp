#include "tuning_moves.hpp"

#include <algorithm>
#include <cmath>

#include "trefoil/core/format.hpp"
#include "trefoil/core/key_roles.hpp"

namespace trefoil::cli {
namespace {

/// Multiplies or divides a number. A count stays an integer, and any other number gets two digits.
Move scaling(const std::string& pointer, double factor, bool needs_setup) {
  return {pointer, needs_setup, [=](Json& node, int direction) {
            Json& value = node[Json::json_pointer(pointer)];
            const double scaled = value.get<double>() * std::pow(factor, direction);
            const bool counts = value.is_number_integer() && !pointer.ends_with("mu_factor");
            const Json old =
                std::exchange(value, counts ? Json(std::lround(scaled)) : Json::parse(text("{:.2g}", scaled)));
            return value != old;
          }};
}

/// One more or one less, of something that the setup does.
Move counting(const std::string& pointer) {
  return {pointer, true, [=](Json& node, int direction) {
            Json& value = node[Json::json_pointer(pointer)];
            value = value.get<int>() + direction;
            return value >= 0;
          }};
}

/// A smoother that never restarts stays one, up to the length that low precision allows.
Move smoothing(const std::string& pointer) {
  return {pointer + "/max_iterations", false, [=](Json& node, int direction) {
            constexpr int longest_cycle = 8;
            Json& solver = node[Json::json_pointer(pointer)];
            const int before = solver["max_iterations"];
            const int steps = before + direction * (before + direction > 4 ? 2 : 1);
            solver["max_iterations"] = steps;
            const int cycles = (steps - 1) / longest_cycle + 1;
            if (solver.contains("restart") && steps > 0) solver["restart"] = (steps - 1) / cycles + 1;
            return steps > 0;
          }};
}

/// Doubles or halves the block's shortest or longest extent. Whether it then fits is for the node to say.
Move blocking(const std::string& pointer) {
  return {pointer, true, [=](Json& node, int direction) {
            Json& block = node[Json::json_pointer(pointer)];
            const auto extent = direction > 0 ? std::min_element(block.rbegin(), block.rend())
                                              : std::max_element(block.rbegin(), block.rend());
            const int before = *extent;
            *extent = direction > 0 ? 2 * before : before / 2;
            return direction > 0 || (before % 2 == 0 && before > 2);
          }};
}

}  // namespace

Json movable(const Config& multigrid) {
  Json node = multigrid.json();
  node.erase("vectors");  // The first level has them too.
  const Json& level_schema = multigrid.context().registry().schema(node["type"])->at("properties")["levels"]["items"];
  for (std::size_t n = 0; n < node["levels"].size(); ++n) {
    const Config level = multigrid.of(text("levels/{}", n));
    for (const std::string& key : keys_with(level_schema, "node", "solver")) {
      if (level.has(key)) node["levels"][n][key] = level.of(key).json();
    }
  }
  return node;
}

std::vector<Move> moves_for(const Json& node) {
  std::vector<Move> moves;
  for (std::size_t n = node["levels"].size(); n-- > 0;) {
    const std::string level = text("/levels/{}/", n);
    moves.push_back(scaling(level + "mu_factor", 2, false));
    moves.push_back(scaling(level + "coarse_solver/tolerance", 1.5, false));
    moves.push_back(scaling(level + "coarse_solver/max_iterations", 2, false));
    moves.push_back(smoothing(level + "smoother"));
    moves.push_back(smoothing(level + "pre_smoother"));
    if (node.contains("load")) continue;
    moves.push_back(scaling(level + "setup_solver/max_iterations", 1.5, true));
    moves.push_back(scaling(level + "vectors", 4.0 / 3, true));
    moves.push_back(blocking(level + "block"));
  }
  if (!node.contains("load")) moves.push_back(counting("/bootstraps"));
  std::erase_if(moves, [&](const Move& move) { return !node.contains(Json::json_pointer(move.pointer)); });
  std::ranges::stable_sort(moves, {}, &Move::needs_setup);
  return moves;
}

}  // namespace trefoil::cli
