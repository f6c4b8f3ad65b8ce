// The keys that a job has no place for, and why.
#include <sstream>

#include "draft.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::cli::tmlqcd {
namespace {

struct KeyGroup {
  const char* reason;
  const char* keys;
};

constexpr const char* no_effect = "it has no effect on this job";

constexpr std::array common_keys{
    KeyGroup{"the options --backend and --grid and OMP_NUM_THREADS choose the machine",
             "NrXProcs NrYProcs NrZProcs OMPNumThreads NbCoresPerNode UseExternalInverter HB_UseExternalInverter "
             "UseExternalLibrary UseExternalEigSolver"},
    KeyGroup{
        "Trefoil has its own random numbers, logs and checks",
        "RanluxdLevel ReproduceRandomNumbers RlxdInputFile RlxdStateInFile DebugLevel StdIOProcessor MonitorForces "
        "StrictResidualCheck BarrierMonomialsConverge DisableIOChecks DisableGaugeIOChecks DisableSourceIOChecks "
        "GaugeConfigReadPrecision"},
    KeyGroup{
        "Trefoil's solvers have their own settings",
        "UseCompression HB_UseCompression RefinementPrecision UseSloppyPrecision mcgdelta MixCGInnerEps MixCGMaxIter "
        "CSGHistory CSGHistory2 GMRESMParameter GMRESDRNrEv GCRPreconditioner UsePreconditioning SubtractEVForCG "
        "NoBlocksX NoBlocksY NoBlocksZ NoBlocksT DflFieldIter DflPolyIter EigCGnrhs EigCGnrhs1 EigCGnev EigCGvmax "
        "EigCGldh EigCGtolsq1 EigCGrestolsq EigCGRandGuessOpt EigSolverPolyMin EigSolverPolyMax "
        "EigSolverPolynomialDegree EigSolverKrylovSubspaceSize"},
    KeyGroup{no_effect,
             "Timescale Frequency MaxSolverIterations HB_MaxSolverIterations HB_UseSloppyPrecision ComputeEVFreq "
             "AddDownPropagator PropagatorPrecision WritePropagator ExtraMasses"}};

constexpr std::array global_keys{
    KeyGroup{"only the masses within blocks count, as in tmLQCD", "kappa CSW 2KappaMu 2KappaMuBar 2KappaEpsBar"},
    KeyGroup{"there is no counterpart",
             "ComputeEVs NoEigenvalues EigenvaluePrecision WritePropagatorFormat PropagatorType PropagatorComparison"},
    KeyGroup{"tmLQCD 6.1 ignores it too", "UseStoutSmearing StoutRho StoutNoIterations CheckpointInterval"},
    KeyGroup{
        no_effect,
        "UseEvenOdd UseRelativePrecision StartCondition ThermalisationSweeps GaugeConfigInputFile WriteCheckpoints "
        "GaugeConfigWritePrecision ReversibilityCheck ReversibilityCheckIntervall NoReweightingSamples SourceType "
        "ReadSource SourceFilename PropagatorFilename SourceTimeSlice SourceLocation Indices NoSamples "
        "SplittedPropagator"}};

void leave_out(Section& section, const KeyGroup& group) {
  std::istringstream keys(group.keys);
  for (std::string key; keys >> key;) section.leave_out(key, group.reason);
}

/// The key that a word may be a slip for, among those that were asked for in vain.
std::optional<std::string> intended_key(const Section& section, const std::string& word) {
  Words keys = section.absent_keys();
  for (std::string& key : keys) key = boost::to_lower_copy(key);
  const std::optional<std::size_t> nearest = nearest_word(boost::to_lower_copy(word), keys);
  if (!nearest) return std::nullopt;
  return section.absent_keys()[*nearest];
}

bool is_coupling(const std::string& key) {
  const std::string word = boost::to_lower_copy(key);
  return word.find("kappa") != std::string::npos || word == "csw" || word == "beta" || word.starts_with("theta");
}

}  // namespace

/// tmLQCD refuses every unknown key. Old inputs hold keys that it has dropped, so the importer refuses one only if it
/// may have been meant to change the physics.
void name_unread_keys(Section& section) {
  const std::string& kind = section.kind();
  const bool of_action = kind == "Monomial" || kind == "Integrator";
  const bool of_task = kind == "Operator" || kind == "Measurement";
  if (!kind.empty() && !of_action && !of_task) {
    for (const std::string& key : section.unread_keys()) section.leave_out(key, "it tunes another library's solver");
    return;
  }
  for (const KeyGroup& group : common_keys) leave_out(section, group);
  if (kind.empty()) {
    for (const KeyGroup& group : global_keys) leave_out(section, group);
  }
  const std::string place =
      kind.empty() ? "outside a block" : boost::trim_copy(text("in the block {} {}", kind, section.type()));
  for (const std::string& key : section.unread_keys()) {
    if (const std::optional<std::string> intended = intended_key(section, key)) {
      section.refuse(key, text("unknown key {} {}; did you mean {}?", excerpt(key), place, *intended));
    } else if (of_action || is_coupling(key)) {
      section.refuse(key, text("the key {} has no meaning {}; remove it", excerpt(key), place));
    } else {
      section.leave_out(key, "tmLQCD 6.1 has no such key there");
    }
  }
}

}  // namespace trefoil::cli::tmlqcd
