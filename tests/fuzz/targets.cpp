// libFuzzer's entry for each parser; TREFOIL_FUZZ_TARGET chooses one. An input is accepted or throws an InputError.
// Anything else is a finding.
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <sstream>

#include "hmc/checkpoint.hpp"
#include "hmc/history.hpp"
#include "import/translate.hpp"
#include "io/eigenvectors.hpp"
#include "io/gauge_header.hpp"
#include "io/link_survey.hpp"
#include "io/plaquette_sample.hpp"
#include "io/read_links.hpp"
#include "trefoil/core/campaign.hpp"
#include "trefoil/core/graph.hpp"
#include "trefoil/core/json_text.hpp"
#include "trefoil/core/validation.hpp"
#include "trefoil/file/chain_files.hpp"

namespace trefoil::fuzz {
namespace {

using Target = std::function<void(std::string_view)>;

Context& context() {
  static Context reference({"reference"});
  return reference;
}

std::string sample(const std::string& name) { return TREFOIL_SAMPLES "/" + name; }

/// The name of a file in memory that holds these bytes until the next call.
std::string as_file(std::string_view bytes) {
  static const int descriptor = memfd_create("input", 0);
  if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    throw std::runtime_error("cannot store the input");
  }
  return text("/proc/self/fd/{}", descriptor);
}

/// No mutation passes an archive's CRC, so an input that is no LIME file takes the place of the sample's index.
std::string as_archive(std::string_view input, const std::string& name) {
  if (input.starts_with(io::lime_magic)) return as_file(input);
  const io::InputFile file(sample(name));
  const std::uint64_t index = io::LimeFile(file).records().rbegin()[1].offset - io::lime_header_bytes;
  const std::string crc = text("{:08x}", crc32_z(0, reinterpret_cast<const Bytef*>(input.data()), input.size()));
  return as_file(file.read(0, index) + io::lime_record("trefoil-archive", input, io::Place::first) +
                 io::lime_record("trefoil-archive-crc", crc, io::Place::last));
}

const Job& sample_job() {
  static const Job job = Job::read(sample("job.json"));
  return job;
}

/// The sample's gauge field, operator and multigrid.
Job multigrid_job() {
  const Json& nodes = sample_job().document["nodes"];
  return {{{"version", 1},
           {"nodes", {{"U", nodes["U"]}, {"M", nodes["M"]}, {"mg", nodes["mg"]}}},
           {"tasks", Json::array()}}};
}

/// No node is built, since that would touch the files that the input names.
void check(Job job) {
  validate(job, context().registry());
  if (!job.faults.empty()) throw InputError(job.faults);
}

/// A campaign's first and last configuration. An expansion may not pass the limits of a job.
void expand_and_check(Job written) {
  const Campaign campaign(std::move(written));
  for (const std::size_t n : {std::size_t{0}, campaign.size() - 1}) {
    const Expansion expansion = campaign.expand(campaign.variables(n));
    try {
      parse_json(expansion.job.document.dump(-1, ' ', false, Json::error_handler_t::replace),
                 {limits::job_nesting + 1, limits::job_keys, 2 * limits::job_values});
    } catch (const InputError& error) {
      if (Campaign::is_one(campaign.written().document)) throw std::logic_error(error.what());
    }
    if (campaign.has_output()) campaign.output_pattern();
    expansion.located([&] { check(expansion.job); });
  }
}

void job(std::string_view input) { expand_and_check(Job::parse(std::string(input))); }

/// One assignment a line.
void set(std::string_view input) {
  Job changed = multigrid_job();
  std::istringstream lines{std::string(input)};
  for (std::string line; std::getline(lines, line);) changed.set(line);
  check(std::move(changed));
}

/// The job of an input that is accepted has to be valid.
void tmlqcd_input(std::string_view input) {
  const Json document = cli::tmlqcd::translate(input).job;
  try {
    expand_and_check(Job::parse(document.dump()));
  } catch (const InputError& error) {
    throw std::logic_error(error.what());
  }
}

void gauge(std::string_view input) {
  identify_file(as_file(input));
  for (const io::GaugeHeader& header : io::read_gauge_headers(as_file(input), std::nullopt, std::nullopt)) {
    const auto lattice = io::distribute(header.array, context().partition());
    if (header.order == io::LinkOrder::xyzt) {
      io::require_fitting_extents(header);
      io::has_negated_rows(header, time_direction);
    }
    io::LinkSurvey survey(header.open);
    const io::Checksum found = io::read_links(
        header, *lattice, [&](std::span<Complex> links, std::int64_t first) { survey.add(links, first, *lattice); });
    survey.require_known_boundaries(header.array.path, lattice->global());
    survey.boundary_determinant(time_direction, lattice->global());
    survey.require_su3(header.array.path, lattice->global());
    io::require_checksum(header.array.path, header.checksum, found);
  }
}

void fermions(std::string_view input) { io::FermionReader(as_file(input), context()).verify(); }

void eigenvectors(std::string_view input) {
  const io::EigenvectorReader reader(as_file(input), context());
  const Space space{context().backend(), distribute({2, 2, 2, 2}, context().partition()), 12};
  reader.require_fit(space);
  reader.read(space);
}

void setup(std::string_view input) {
  Job loading = multigrid_job();
  loading.document["nodes"]["mg"].erase("levels");
  loading.document["nodes"]["mg"]["load"] = as_archive(input, "setup.lime");
  Graph graph(context(), std::move(loading));
  graph.node<Node>("mg")->load();
}

void checkpoint(std::string_view input) {
  static Graph graph(context(), multigrid_job());
  static const Json chain = context().service<Archives>()->read_state(sample("checkpoint.ildg"), "HMC checkpoint");
  const hmc::Checkpoint file(context(), as_archive(input, "checkpoint.ildg"), graph.node<GaugeField>("U"),
                             {chain["seed"], 1, chain["terms"]}, {{"/nodes/mg", graph.node<Adaptive>("mg")}});
  context().service<Archives>()->damage_of(file.path());
  identify_file(file.path());
  const Json last = file.restore();
  if (!last.is_null() && last.at("trajectory").get<int>() < 0) throw std::logic_error("a negative trajectory");
}

void history(std::string_view input) {
  const std::string path = as_file(input);
  identify_file(path);
  hmc::history_is_repeated(path, sample("history.jsonl"));
  hmc::HistoryFile(path, context().communicator()).rewind_to(hmc::required_history_cut(path, {{"trajectory", 2}}));
}

const Target& chosen() {
  // The gauge formats share a reader that goes by content, and differ in their seeds.
  static const std::map<std::string, Target> targets{{"job", job},
                                                     {"campaign", job},
                                                     {"set", set},
                                                     {"ildg", gauge},
                                                     {"nersc", gauge},
                                                     {"milc", gauge},
                                                     {"openqcd", gauge},
                                                     {"fermions", fermions},
                                                     {"eigenvectors", eigenvectors},
                                                     {"setup", setup},
                                                     {"checkpoint", checkpoint},
                                                     {"history", history},
                                                     {"import", tmlqcd_input}};
  const char* name = std::getenv("TREFOIL_FUZZ_TARGET");
  const auto found = targets.find(name != nullptr ? name : "");
  if (found == targets.end()) throw std::invalid_argument("TREFOIL_FUZZ_TARGET names no target; use tools/fuzz");
  return found->second;
}

}  // namespace
}  // namespace trefoil::fuzz

/// Loads the plugins, whose coverage counts only if they are there from the start.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*words*/) {
  using namespace trefoil;
  fuzz::context().service<Archives>();
  const Graph graph(fuzz::context(), fuzz::multigrid_job());
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const trefoil::fuzz::Target& target = trefoil::fuzz::chosen();
  try {
    target({data, size});
  } catch (const trefoil::InputError& error) {
    if (std::getenv("TREFOIL_FUZZ_SAYS") != nullptr) std::cerr << "refused: " << error.what() << '\n';
  }
  return 0;
}
