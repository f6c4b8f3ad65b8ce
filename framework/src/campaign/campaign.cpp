#include "trefoil/core/campaign.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "expander.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil {
namespace {

using campaign::excerpt;
using campaign::Expander;
using campaign::Loop;
using campaign::Origin;

/// Runs `work`, and throws its faults together with those that the job had when it was read.
template <class Work>
auto with_faults_of(const Job& job, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    std::vector<Fault> faults = job.faults;
    faults.insert(faults.end(), error.faults().begin(), error.faults().end());
    throw InputError(faults);
  }
}

void bind_loop(Expander& expander, const Loop& loop, const Json& variables, bool wild) {
  for (const campaign::Sweep& sweep : loop.sweeps) {
    const auto given = variables.find(sweep.name);
    const bool labelled = sweep.values.is_object();
    if (given == variables.end() || (labelled && !(given->is_string() && sweep.values.contains(*given)))) {
      throw InputError("/for/" + sweep.name, "it has no value in " + excerpt(variables));
    }
    const std::string* label = labelled ? given->get_ptr<const std::string*>() : nullptr;
    expander.bind(sweep.name, {labelled ? &sweep.values[*label] : &*given, label, wild});
  }
}

std::string output_of(Expander& expander, const Job& job) {
  Origin unused;
  const Json output = expander.expand("output", unused);
  expander.finish();
  const std::string name = output.is_string() ? output.get<std::string>() : "";
  if (!name.ends_with(".h5") && !name.ends_with(".json")) {
    throw InputError("/output", text(R"(expected the name of a file that ends in .h5 or .json, as in )"
                                     R"("results/{{conf:04}}.h5", got {})",
                                     excerpt(output)));
  }
  return std::filesystem::path(job.folder) / name;
}

std::string plain_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Takes the key `group` out of each task. Without it, a task's results are named after its type and its variables.
Json take_groups(Json& tasks, const Origin& origin) {
  std::set<std::string> stated;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (!tasks[i].contains("group")) continue;
    const std::string name = tasks[i]["group"].is_string() ? tasks[i]["group"].get<std::string>() : "";
    const std::string path = text("/tasks/{}/group", i);
    if (name.empty() || name == "." || name.find_first_of(std::string("/\0", 2)) != std::string::npos) {
      throw InputError(path, text("expected a name without /, got {}", excerpt(tasks[i]["group"])));
    }
    if (!stated.insert(name).second) {
      throw InputError(path, text("two tasks have the group {}; put their variables into it", excerpt(name)));
    }
  }
  Json groups = Json::array();
  std::map<std::string, int> counts;
  for (Json& task : tasks) {
    const auto own = origin.parts.find(std::to_string(groups.size()));
    const bool member = own != origin.parts.end() && own->second.variables.is_object();
    const Json variables = member ? own->second.variables : Json::object();
    std::string name;
    if (task.contains("group")) {
      name = task["group"];
      task.erase("group");
    } else {
      std::string stem = task.contains("type") ? plain_text(task["type"]) : "task";
      for (const Json& value : variables) stem += '_' + plain_text(value);
      std::ranges::replace_if(
          stem, [](char letter) { return letter == '/' || letter == '\0'; }, '_');
      for (name = stem; !stated.insert(name).second;) name = text("{}_{}", stem, ++counts[stem] + 1);
    }
    groups.push_back({{"group", name}, {"variables", variables}});
  }
  return groups;
}

/// For a fault at the JSON path `inside` the value that a string has given.
std::string with_source(std::string message, const std::string& written, std::string_view inside) {
  constexpr std::string_view unquote = "; remove the quotes";
  std::string_view remedy;
  if (!campaign::is_formula(written) && message.ends_with(unquote)) {
    message.resize(message.size() - unquote.size());
    remedy = ", which is a text; for a number, write $name";
  } else if (inside.empty() && message.starts_with("expected a text")) {
    remedy = "; for a text, write {name}";
  }
  return text("{}; it comes from {}{}{}{}", message, excerpt(written), inside.empty() ? "" : ", at ", inside, remedy);
}

}  // namespace

InputError Expansion::locate(const InputError& error) const {
  if (!origin) return error;
  std::vector<Fault> faults;
  std::vector<Fault> plain;  // The members of a family share most faults, and the first speaks for all.
  for (const Fault& fault : error.faults()) {
    const Origin* at = origin.get();
    Json::json_pointer written;
    Json variables = Json::object();
    std::string_view rest = fault.path;
    while (rest.starts_with('/') && std::ranges::count(job.faults, fault) == 0) {
      const std::string token(rest.substr(0, rest.find('/', 1)));
      const auto part = std::ranges::find(
          at->parts, token, [](const auto& entry) { return (Json::json_pointer() / entry.first).to_string(); });
      if (part == at->parts.end()) break;
      at = &part->second;
      written /= at->key;
      if (at->variables.is_object()) variables.update(at->variables);
      rest.remove_prefix(token.size());
    }
    Fault located{written.to_string(), fault.message};
    if (at->formula.empty()) {
      located.path += rest;
    } else {
      located.message = with_source(fault.message, at->formula, rest);
    }
    if (std::ranges::count(plain, located) > 0) continue;
    plain.push_back(located);
    if (!variables.empty()) located.message += text(" (with {})", describe_variables(variables));
    faults.push_back(located);
  }
  return InputError(faults);
}

bool Campaign::is_one(const Json& document) {
  return document.contains("let") || document.contains("for") || document.contains("output");
}

Campaign::Campaign(Job written) : written_(std::move(written)), loop_(std::make_shared<Loop>()) {
  if (!is_one(written_.document)) return;
  with_faults_of(written_, [&] {
    loop_ = std::make_shared<Loop>(Expander(written_.document).read_loop());
    const Json first = variables(0);
    Expander expander(written_.document);
    bind_loop(expander, *loop_, first, false);
    expander.try_all_variables();
    expander.finish();
  });
}

std::size_t Campaign::size() const { return loop_->size; }

Json Campaign::variables(std::size_t n) const {
  const std::vector<std::size_t> positions = loop_->positions(n);
  Json shown = Json::object();
  for (std::size_t i = 0; i < positions.size(); ++i)
    shown[loop_->sweeps[i].name] = loop_->sweeps[i].shown(positions[i]);
  return shown;
}

Expansion Campaign::expand(const Json& variables) const {
  if (!is_one(written_.document)) return {written_};
  return with_faults_of(written_, [&] {
    Expander expander(written_.document);
    bind_loop(expander, *loop_, variables, false);
    const auto origin = std::make_shared<Origin>();
    Expansion expansion{{Json::object(), written_.folder, written_.faults, written_.file}, "", Json::array(), origin};
    Json& document = expansion.job.document;
    for (const auto& [key, value] : written_.document.items()) {
      if (key == "let" || key == "for" || key == "output") continue;
      document[key] = key == "nodes" || key == "tasks" ? expander.expand(key, origin->parts[key]) : value;
    }
    if (has_output()) expansion.output = output_of(expander, written_);
    expander.finish();
    if (expansion.output.find('\0') != std::string::npos) {
      throw InputError("/output", R"(the character \u0000 would cut this text short; remove it)");
    }
    if (document.contains("tasks") && document["tasks"].is_array()) {
      expansion.groups = expansion.located([&] { return take_groups(document["tasks"], origin->parts["tasks"]); });
    }
    return expansion;
  });
}

std::string Campaign::output_pattern() const {
  const Json first = variables(0);
  Expander expander(written_.document);
  bind_loop(expander, *loop_, first, true);
  Origin unused;
  const Json output = expander.expand("output", unused);
  expander.finish();
  std::string pattern;
  for (const char letter : (std::filesystem::path(written_.folder) / plain_text(output)).string()) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter == campaign::wildcard ? '*' : letter;
  }
  return pattern;
}

std::string describe_variables(const Json& variables) {
  std::string words;
  for (const auto& [name, value] : variables.items()) {
    words += text("{}{} = {}", words.empty() ? "" : ", ", name, plain_text(value));
  }
  return words;
}

}  // namespace trefoil
