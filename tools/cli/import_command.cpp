// trefoil import: reads an input file of tmLQCD, and writes the job.
#include <cstring>
#include <filesystem>
#include <fstream>

#include "commands.hpp"
#include "console_log.hpp"
#include "escape.hpp"
#include "import/translate.hpp"
#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"
#include "trefoil/file/atomic_file.hpp"
#include "trefoil/file/chain_files.hpp"

namespace trefoil::cli {
namespace {

std::string read_input(const std::string& path) {
  constexpr std::size_t most_bytes = 1 << 20;
  std::ifstream file(path, std::ios::binary);
  std::string contents(most_bytes + 1, '\0');
  if (!file || file.read(contents.data(), std::ssize(contents)).bad()) {
    throw InputError(text("cannot read {}: {}", path, std::strerror(errno)));
  }
  contents.resize(file.gcount());
  if (contents.size() > most_bytes) throw InputError(path + " has more than 1 MiB; name an input file of tmLQCD");
  return contents;
}

}  // namespace

void import_command(const Options& options, const Processes& processes) {
  if (processes->rank() != 0) return;
  const std::string& input = options.subject;
  const tmlqcd::Translation translation = tmlqcd::translate(read_input(input));

  const std::string output =
      options.output.empty() ? std::filesystem::path(input).replace_extension(".json").string() : options.output;
  if (std::error_code absent; std::filesystem::equivalent(input, output, absent)) {
    throw InputError(text("{} would overwrite the input; choose another name with -o", output));
  }
  require_writable(output);

  ConsoleLog log(/*quiet=*/false);
  for (const std::string& warning : translation.warnings) log.warn(printable(text("{}: {}", input, warning)));
  const std::string job = translation.job.dump(2) + '\n';
  if (is_stream(output)) return write_file(output, job);
  const KeptFile edited_job(output, log);
  write_file(output, job);
  log.note("wrote " + output);
}

}  // namespace trefoil::cli
