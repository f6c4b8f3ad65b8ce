// trefoil graph: a job's stack as a tree, or for Graphviz.
#include <iostream>
#include <set>

#include "campaign_runner.hpp"
#include "console_log.hpp"
#include "escape.hpp"
#include "stack.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::cli {
namespace {

std::string heading_of(const Stack::Entry& entry) {
  return entry.name.empty() ? entry.type : text("{} = {}", entry.name, entry.type);
}

/// A shared node is spelled out where it first occurs.
void print_branch(const Stack& stack, std::size_t index, const std::string& indent, std::set<std::size_t>& printed) {
  const Stack::Entry& entry = stack.entries[index];
  std::cout << printable(heading_of(entry));
  if (!printed.insert(index).second) {
    std::cout << " (shared, see above)\n";
    return;
  }
  if (entry.users > 1) std::cout << " (shared)";
  for (const std::string& setting : entry.settings) std::cout << "  " << printable(setting);
  std::cout << '\n';
  for (const Stack::Use& use : entry.uses) {
    const bool last = &use == &entry.uses.back();
    std::cout << indent << (last ? "└─ " : "├─ ") << printable(use.key) << ": ";
    print_branch(stack, use.entry, indent + (last ? "   " : "│  "), printed);
  }
}

void print_tree(const Stack& stack) {
  std::set<std::size_t> printed;
  for (std::size_t i = 0; i < stack.entries.size(); ++i) {
    if (stack.entries[i].users > 0) continue;
    if (i >= stack.tasks) std::cout << "unused: ";
    print_branch(stack, i, "", printed);
  }
}

void print_dot(const Stack& stack) {
  std::cout << "digraph job {\n"
               "  node [shape=box, fontname=Helvetica];\n"
               "  edge [fontname=Helvetica, fontsize=11];\n";
  for (std::size_t i = 0; i < stack.entries.size(); ++i) {
    const Stack::Entry& entry = stack.entries[i];
    std::string label = dot_text(heading_of(entry));
    for (const std::string& setting : entry.settings) label += "\\n" + dot_text(setting);
    const char* style = "rounded";
    if (entry.users != 1) style = entry.users > 1 ? "rounded,filled" : "rounded,dashed";
    std::cout << text("  n{} [label=\"{}\", style=\"{}\"];\n", i, label, i < stack.tasks ? "bold" : style);
    for (const Stack::Use& use : entry.uses) {
      std::cout << text("  n{} -> n{} [label=\" {}\"];\n", i, use.entry, dot_text(use.key));
    }
  }
  std::cout << "}\n";
}

}  // namespace

void graph_command(const Options& options, const Processes& processes) {
  if (processes->rank() != 0) return;
  const Registry registry(options.plugin_folders);
  for (const std::string& problem : registry.problems()) ConsoleLog(options.quiet).warn(problem);
  const Campaign campaign = read_campaign(options);
  with_first_job(campaign, [&](const Job& job) {
    const Stack stack = Stack::of(job, registry);
    if (options.dot) return print_dot(stack);
    if (campaign.loops()) {
      std::cout << printable(text("for {} (1 of {})", describe_variables(campaign.variables(0)), campaign.size()))
                << '\n';
    }
    print_tree(stack);
  });
}

}  // namespace trefoil::cli
