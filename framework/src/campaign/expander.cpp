#include "expander.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "trefoil/core/format.hpp"
#include "trefoil/core/limits.hpp"

namespace trefoil::campaign {
namespace {

/// Ends the expansion, where another fault ends only one value.
class Hopeless : public InputError {
 public:
  using InputError::InputError;
};

const Json& definitions_of(const Json& document) {
  static const Json none = Json::object();
  const Json& definitions = document.contains("let") ? document["let"] : none;
  if (!definitions.is_object()) {
    throw InputError("/let", text(R"(expected an object, as in {{"kappa": 0.13}}, got {})", excerpt(definitions)));
  }
  return definitions;
}

std::string no_name(const std::string& word) {
  return text("{} is no name for a variable; use letters, digits and _, and start with a letter", excerpt(word));
}

bool is_family(const Json& written) { return written.is_object() && written.contains("for"); }

/// A label that was probably meant as a key of a range. Short labels resemble many words, so misspellings count only
/// if they make up both ends.
std::optional<std::string> mistyped_range_key(const Json& labelled) {
  constexpr std::array words{"from", "to", "step", "start", "stop", "begin", "end", "first", "last", "stride"};
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
  const auto resembles = [](const std::string& label, const char* key) {
    return suggest(label, {key}).starts_with("did you mean");
  };
  std::optional<std::string> from;
  bool has_to = false;
  for (const auto& entry : labelled.items()) {
    const std::string& label = entry.key();
    for (const std::string_view word : words) {
      if (std::ranges::equal(label, word, {}, lower)) return label;
    }
    if (!whole_number(entry.value()) || labelled.size() > 3) continue;
    if (resembles(label, "from")) {
      from = label;
    } else if (resembles(label, "to")) {
      has_to = true;
    }
  }
  return has_to ? from : std::nullopt;
}

const std::pair<const std::string, Json>& entry_of(const Json& object, std::size_t n) {
  return object.get_ref<const Json::object_t&>().begin()[static_cast<std::ptrdiff_t>(n)];
}

}  // namespace

Json Sweep::shown(std::size_t n) const {
  if (values.is_null()) return from + step * static_cast<std::int64_t>(n);
  if (values.is_object()) return entry_of(values, n).first;
  const std::optional<std::int64_t> integer = whole_number(values[n]);
  return integer ? Json(*integer) : values[n];
}

std::vector<std::size_t> Loop::positions(std::size_t n) const {
  std::vector<std::size_t> found(sweeps.size());
  for (std::size_t i = sweeps.size(); i-- > 0; n /= sweeps[i].size) found[i] = n % sweeps[i].size;
  return found;
}

/// Goes into a part of the written value, for as long as it lives.
class Expander::Step {
 public:
  Step(Expander& expander, const std::string& key) : expander_(expander) {
    expander.require_depth(expander.depth_ + 1);
    ++expander.depth_;
    expander.path_.push_back(key);
  }
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step() {
    --expander_.depth_;
    expander_.path_.pop_back();
  }

 private:
  Expander& expander_;
};

Expander::Expander(const Json& document)
    : document_(document),
      definitions_(definitions_of(document)),
      lookup_([this](const std::string& name) { return variable(name); }) {}

Loop Expander::read_loop() {
  Loop loop;
  if (document_.contains("for")) attempt([&] { loop = loop_of(document_["for"]); });
  finish();
  return loop;
}

Json Expander::expand(const std::string& key, Origin& origin) {
  const Step step(*this, origin.key = key);
  const Json& written = document_[key];
  return key == "nodes" && written.is_object() ? nodes_of(written, origin) : value_of(written, origin);
}

void Expander::try_all_variables() {
  const Step outer(*this, "let");
  for (const auto& definition : definitions_.items()) {
    const Step step(*this, definition.key());
    attempt([&] {
      if (!is_name(definition.key())) fail(no_name(definition.key()));
      defined(definition.key());
    });
  }
}

void Expander::finish() const {
  if (!faults_.empty()) throw InputError(faults_);
}

Json Expander::value_of(const Json& written, Origin& origin) {
  spend(1, 0);
  if (written.is_array()) return list_of(written, origin);
  if (written.is_object()) return object_of(written, origin, false);
  if (!written.is_string()) return written;
  Json value;
  attempt([&] { value = string_of(written.get_ref<const std::string&>(), origin); });
  return value;
}

Json Expander::string_of(const std::string& written, Origin& origin) {
  if (written.find_first_of("${") != std::string::npos) origin.formula = written;
  if (!is_formula(written)) return text_of(written);
  spend(0, written.size());
  const Json* whole = referenced(written, lookup_);
  if (whole == nullptr) return computed(written, lookup_);
  --values_;  // It takes the place of the string.
  spend_on(*whole, depth_);
  return *whole;
}

std::string Expander::text_of(const std::string& written) {
  spend(0, written.size());
  std::string words;
  interpolate(written, lookup_, [&](std::string_view piece) {
    const std::size_t paid = std::max(written.size(), words.size());
    spend(0, std::max(paid, words.size() + piece.size()) - paid);
    words += piece;
  });
  return words;
}

Json Expander::list_of(const Json& written, Origin& origin) {
  Json list = Json::array();
  for (std::size_t i = 0; i < written.size(); ++i) {
    const Step step(*this, std::to_string(i));
    for_each_member(written[i], [&](const auto& make) {
      list.push_back(make(origin.parts[std::to_string(list.size())] = {std::to_string(i)}));
    });
  }
  return list;
}

Json Expander::object_of(const Json& written, Origin& origin, bool is_member) {
  Json object = Json::object();
  for (const auto& [key, part] : written.items()) {
    if (is_member && key == "for") continue;
    const Step step(*this, key);
    spend(0, key.size());
    object.get_ref<Json::object_t&>().emplace_back(key, value_of(part, origin.parts[key] = {key}));
  }
  return object;
}

Json Expander::nodes_of(const Json& written, Origin& origin) {
  Json nodes = Json::object();
  for (const auto& node : written.items()) {
    const Step step(*this, node.key());
    for_each_member(node.value(), [&](const auto& make) {
      const std::string name = text_of(node.key());
      if (origin.parts.contains(name)) {
        fail(text(R"(two nodes are named {}; put each variable of a family into its name, as in "M_{{q}}")",
                  excerpt(name)));
      }
      if (nodes.size() == limits::job_keys) give_up(text("more than {} named nodes", limits::job_keys));
      nodes[name] = make(origin.parts[name] = {node.key()});
    });
  }
  return nodes;
}

/// Calls `add` for each member of a family, or once for any other value. Its argument makes the member.
void Expander::for_each_member(const Json& written,
                               const std::function<void(const std::function<Json(Origin&)>&)>& add) {
  if (!is_family(written)) return attempt([&] { add([&](Origin& origin) { return value_of(written, origin); }); });
  Loop loop{{}, 0};
  attempt([&] { loop = loop_of(written["for"]); });
  const std::map<std::string, Bound> outside = bound_;
  spend(outside.size(), 0);
  for (std::size_t n = 0; n < loop.size; ++n) {
    const std::vector<std::size_t> positions = loop.positions(n);
    std::vector<Json> numbers(positions.size());
    Json shown = Json::object();
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const Sweep& sweep = loop.sweeps[i];
      Variable own{&numbers[i]};
      if (sweep.values.is_object()) {
        own = {&entry_of(sweep.values, positions[i]).second, &entry_of(sweep.values, positions[i]).first};
      } else if (sweep.values.is_array()) {
        own.value = &sweep.values[positions[i]];
      }
      const bool nameless = own.label == nullptr && own.value->is_structured();
      numbers[i] = nameless ? Json(positions[i]) : sweep.shown(positions[i]);
      spend(0, sweep.name.size());
      spend_on(numbers[i], 0);
      shown.get_ref<Json::object_t&>().emplace_back(sweep.name, numbers[i]);
      bound_[sweep.name] = {own, true};
    }
    spend(1, 0);
    const auto make = [&](Origin& origin) {
      origin.variables = shown;
      return object_of(written, origin, true);
    };
    try {
      attempt([&] { add(make); });
    } catch (const InputError&) {
      bound_ = outside;
      throw;
    }
  }
  bound_ = outside;
}

Loop Expander::loop_of(const Json& written) {
  const Step outer(*this, "for");
  if (!written.is_object() || written.empty()) {
    fail(text(R"(expected variables with their values, as in {{"conf": [500, 504]}}, got {})", excerpt(written)));
  }
  Loop loop;
  for (const auto& [name, values] : written.items()) {
    const Step step(*this, name);
    if (!is_name(name)) fail(no_name(name));
    if (definitions_.contains(name) || bound_.contains(name)) {
      fail(text("there is already a variable {}; choose another name", excerpt(name)));
    }
    const Sweep& sweep = loop.sweeps.emplace_back(sweep_of(name, values));
    if (sweep.size > limits::job_values / loop.size) {
      fail(text("the loop has {:.0f} passes, and the limit is {}; split it",
                static_cast<double>(sweep.size) * static_cast<double>(loop.size), limits::job_values));
    }
    loop.size *= sweep.size;
  }
  return loop;
}

Sweep Expander::sweep_of(const std::string& name, const Json& written) {
  Origin unused;
  const std::size_t earlier_failures = failures_;
  spend(0, name.size());
  Json values = value_of(written, unused);
  if (failures_ > earlier_failures) throw InputError({faults_.back()});
  if (!values.is_structured()) values = Json::array({values});
  if (values.empty()) fail("it has no values; give at least one");
  if (!values.contains("from") && !values.contains("to") && !values.contains("step")) {
    if (const auto label = values.is_object() ? mistyped_range_key(values) : std::nullopt) {
      fail(text(R"({} looks like a key of a range; write {{"from": 500, "to": 900, "step": 4}}, which includes both )"
                "ends, or choose another label",
                excerpt(*label)));
    }
    const std::size_t size = values.size();
    return {name, std::move(values), 0, 1, size};
  }

  const std::vector<std::string> keys{"from", "to", "step"};
  values.emplace("step", 1);
  for (const auto& [key, value] : values.items()) {
    const bool known = std::ranges::count(keys, key) > 0;
    if (known && whole_number(value) && std::abs(value.get<double>()) < 0x1p53) continue;
    const Step step(*this, key);
    if (!known) fail(text("unknown key {} in a range; {}", excerpt(key), suggest(key, keys)));
    fail(text("expected an integer below 2^53, got {}; {}", excerpt(value),
              value.is_string() ? "write it without quotes" : "give other values as a list"));
  }
  if (values.size() < keys.size()) fail(R"(a range needs both "from" and "to")");
  const auto from = values["from"].get<std::int64_t>();
  const auto to = values["to"].get<std::int64_t>();
  const auto step = values["step"].get<std::int64_t>();
  if (to < from || step < 1) fail(text("from {} to {} in steps of {} does not count upwards", from, to, step));
  return {name, nullptr, from, step, static_cast<std::size_t>((to - from) / step + 1)};
}

Variable Expander::variable(const std::string& name) {
  if (const auto found = bound_.find(name); found != bound_.end()) return found->second.variable;
  if (known_.contains(name) || definitions_.contains(name)) return {&defined(name)};
  std::vector<std::string> names;
  for (const auto& definition : definitions_.items()) names.push_back(definition.key());
  for (const auto& other : bound_) names.push_back(other.first);
  if (is_family(document_) && document_["for"].contains(name)) {
    fail(text("the values of the loop cannot depend on its variable {}", excerpt(name)));
  }
  fail(text("unknown variable {}; {}", excerpt(name), names.empty() ? R"(define it in "let")" : suggest(name, names)));
}

/// A variable of `let` is evaluated when it is first needed, so their order does not count. It sees no family.
const Json& Expander::defined(const std::string& name) {
  if (const auto found = known_.find(name); found != known_.end()) return found->second;
  if (std::ranges::count(open_, name) > 0) fail(text("the variable {} depends on itself", excerpt(name)));
  std::map<std::string, Bound> bound = bound_;
  spend(bound.size(), name.size());
  std::erase_if(bound_, [](const auto& entry) { return entry.second.of_family; });
  std::vector<std::string> path = std::exchange(path_, {"let"});
  open_.push_back(name);
  const auto restore = [&] {
    open_.pop_back();
    path_ = std::move(path);
    bound_ = std::move(bound);
  };
  try {
    const Step step(*this, name);
    Origin unused;
    known_.emplace(name, value_of(definitions_[name], unused));
  } catch (const InputError&) {
    restore();
    throw;
  }
  restore();
  return known_.at(name);
}

/// Lists the fault of `work`. Within a variable of `let` it passes the fault on, so that no half-made value is used.
void Expander::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const Hopeless&) {
    throw;
  } catch (const InputError& error) {
    Fault fault = error.faults().front();
    if (fault.path.empty()) fault.path = place();
    if (!open_.empty()) throw InputError({fault});
    if (std::ranges::count(faults_, fault) == 0) faults_.push_back(fault);
    if (++failures_ >= limits::listed_faults) throw Hopeless(faults_);
  }
}

void Expander::spend(std::size_t values, std::size_t bytes) {
  values_ += values;
  bytes_ += bytes;
  if (values_ > limits::job_values) give_up(text("more than {} values", limits::job_values));
  if (bytes_ > limits::job_bytes) give_up(text("more than {} bytes of text", limits::job_bytes));
}

void Expander::spend_on(const Json& value, std::size_t depth) {
  require_depth(depth);
  spend(1, value.is_string() ? value.get_ref<const std::string&>().size() : 0);
  if (!value.is_structured()) return;
  for (const auto& item : value.items()) {
    if (value.is_object()) spend(0, item.key().size());
    spend_on(item.value(), depth + 1);
  }
}

void Expander::require_depth(std::size_t depth) const {
  if (depth > limits::job_nesting) give_up(text("values or variables nested more than {} deep", limits::job_nesting));
}

std::string Expander::place() const {
  Json::json_pointer pointer;
  for (const std::string& key : path_) pointer /= key;
  return pointer.to_string();
}

void Expander::fail(const std::string& message) const { throw InputError(place(), message); }

void Expander::give_up(const std::string& message) const {
  std::vector<Fault> faults = faults_;
  faults.push_back({place(), text("with this, the expanded job has {}; split it", message)});
  throw Hopeless(faults);
}

}  // namespace trefoil::campaign
