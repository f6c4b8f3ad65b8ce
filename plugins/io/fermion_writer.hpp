// Writing propagators in LIME files, under the records that one code or another expects.
#pragma once

#include "lime_writer.hpp"

namespace trefoil::io {

enum class FermionRecords {
  scidac,  ///< A field for each solution.
  etmc,    ///< The same under tmLQCD's records.
  usqcd,   ///< For each spin and colour the source, and then its solution.
  chroma   ///< One field of matrices [sink spin][source spin][sink colour][source colour].
};

/// Every call is collective. `amend` may change the sites of a field on their way into the file.
class FermionWriter {
 public:
  FermionWriter(const std::string& path, const Lattice& lattice, FermionRecords records, Encoding encoding);

  /// The field has 12 components per flavour.
  Checksum append(const Field& field, const VisitSites& amend = nullptr);

  /// For `chroma`: all 12 solutions.
  Checksum append_matrix(std::span<const Field> columns, const VisitSites& amend);

  void commit() { file_.commit(); }

 private:
  std::string records_before(const Space& space) const;

  OutputFile file_;
  FermionRecords records_;
  Encoding encoding_;
  int count_ = 0;
};

}  // namespace trefoil::io
