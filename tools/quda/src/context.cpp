#include "context.hpp"

#include <algorithm>

namespace trefoil_quda {
namespace {

bool mentions(const Json& definition, const std::string& name) {
  if (!definition.is_structured()) return definition == name;
  return std::ranges::any_of(definition, [&](const Json& part) { return mentions(part, name); });
}

}  // namespace

void check(trefoil_status status) {
  if (status == TREFOIL_BAD_INPUT) throw BadInput(trefoil_last_error());
  if (status != TREFOIL_OK) throw std::runtime_error(trefoil_last_error());
}

Context::Context(const Json& job, const int* communicator) : layout_(job["host"]) {
  trefoil_context* made = nullptr;
  check(trefoil_create(job.dump().c_str(), communicator, &made));
  handle_.reset(made);
}

std::string Context::node(const Json& definition) {
  const auto found = std::ranges::find(entries_, definition, &Entry::definition);
  if (found == entries_.end()) {
    make_room(definition.at("type"));
    return add(definition, false);
  }
  std::rotate(found, found + 1, entries_.end());
  return entries_.back().name;
}

std::string Context::add_lasting(const Json& definition) { return add(definition, true); }

std::string Context::add(const Json& definition, bool lasting) {
  std::string name = fmt::format("{}_{}", definition.at("type").get<std::string>(), ++added_);
  set("/nodes/" + name, definition);
  entries_.push_back({name, definition, lasting});
  return name;
}

const Json& Context::definition_of(const std::string& name) const {
  return std::ranges::find(entries_, name, &Entry::name)->definition;
}

void Context::redefine(const std::string& name, const Json& definition) {
  set("/nodes/" + name, definition);
  std::ranges::find(entries_, name, &Entry::name)->definition = definition;
}

void Context::remove(const std::string& name) {
  for (auto users = users_of(name); !users.empty(); users = users_of(name)) remove(users.front());
  check(trefoil_remove(handle(), ("/nodes/" + name).c_str()));
  std::erase_if(entries_, [&](const Entry& entry) { return entry.name == name; });
}

/// A Dirac operator holds links and clover terms in up to three precisions. Other nodes hold little.
void Context::make_room(const std::string& type) {
  const std::size_t limit = type == "twisted_clover" ? 3 : type == "twisted_clover_doublet" ? 2 : 32;
  std::vector<std::string> spare;
  for (const Entry& entry : entries_) {
    if (entry.definition["type"] == type && !must_stay(entry.name)) spare.push_back(entry.name);
  }
  for (std::size_t n = 0; n + limit <= spare.size(); ++n) remove(spare[n]);
}

std::vector<std::string> Context::users_of(const std::string& name) const {
  std::vector<std::string> users;
  for (const Entry& entry : entries_) {
    if (mentions(entry.definition, name)) users.push_back(entry.name);
  }
  return users;
}

bool Context::must_stay(const std::string& name) const {
  return std::ranges::find(entries_, name, &Entry::name)->lasting ||
         std::ranges::any_of(users_of(name), [&](const std::string& user) { return must_stay(user); });
}

void Context::set_layout(const char* key, const Json& value) {
  if (layout_[key] == value) return;
  set(std::string("/host/") + key, value);
  layout_[key] = value;
}

void Context::set(const std::string& pointer, const Json& value) const {
  const std::string text = value.dump();
  const trefoil_status status = trefoil_set(handle(), pointer.c_str(), text.c_str());
  if (status == TREFOIL_BAD_INPUT) refuse("{}\nin {} = {}", trefoil_last_error(), pointer, text);
  check(status);
}

double* Context::pieces(int count, void* const* pointers, const char* name) const {
  return trefoil_pieces(handle(), count, &given(pointers, name));
}

Json Context::run_task(const Json& task) const {
  const char* results = nullptr;
  check(trefoil_run_task(handle(), task.dump().c_str(), &results));
  return Json::parse(results);
}

Json Context::report() const {
  const char* text = nullptr;
  check(trefoil_report(handle(), &text));
  return Json::parse(text);
}

}  // namespace trefoil_quda
