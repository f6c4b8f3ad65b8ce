// trefoil new-plugin: the files of tools/plugin_template, under another name.
#include <algorithm>
#include <filesystem>
#include <iostream>

#include "commands.hpp"
#include "plugin_template.hpp"
#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/core/registry.hpp"
#include "trefoil/file/atomic_file.hpp"

namespace trefoil::cli {
namespace {

std::string renamed(std::string words, const std::string& name) {
  const std::string placeholder = "my_operator";
  for (std::size_t at = words.find(placeholder); at != std::string::npos;
       at = words.find(placeholder, at + name.size())) {
    words.replace(at, placeholder.size(), name);
  }
  return words;
}

void require_free_name(const std::string& name, const Registry& registry) {
  constexpr std::size_t longest = 64;
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto may_follow = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; };
  if (name.empty() || name.size() > longest || !is_letter(name.front()) || !std::ranges::all_of(name, may_follow)) {
    throw InputError(text("\"{}\" cannot name a plugin; use a letter, and then up to 63 letters, digits or _", name));
  }
  if (registry.schema(name) != nullptr || name == "job")
    throw InputError(text("the name {} is taken; choose another", name));
  if (std::filesystem::exists(std::filesystem::symlink_status(name))) {
    throw InputError(text("./{} exists already; choose another name", name));
  }
}

}  // namespace

void new_plugin_command(const Options& options, const Processes& processes) {
  if (processes->rank() != 0) return;
  namespace fs = std::filesystem;
  const std::string& name = options.subject;
  require_free_name(name, Registry(options.plugin_folders));
  fs::create_directory(name);
  for (const auto& [file, contents] : plugin_template)
    write_file(fs::path(name) / renamed(file, name), renamed(contents, name));

  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  std::cout << text("wrote ./{0}: the operator is in {0}/{0}.cpp. To build and test it:\n\n", name);
  const bool installed = !fs::exists(prefix / "CMakeCache.txt");
  const fs::path installation = installed ? prefix : prefix / "installed";
  if (!installed)
    std::cout << text("  cmake --install \"{}\" --prefix \"{}\"\n", prefix.string(), installation.string());
  std::cout << text(
      "  cmake -S {0} -B {0}/build -DCMAKE_PREFIX_PATH=\"{1}\"\n  cmake --build {0}/build --parallel\n"
      "  ctest --test-dir {0}/build\n",
      name, installation.string());
}

}  // namespace trefoil::cli
