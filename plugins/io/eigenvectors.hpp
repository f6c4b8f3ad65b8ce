// Eigenpairs in a SciDAC file: a record trefoil-eigenvectors, and then a field for each vector, with its value and
// residual in its scidac-record-xml. A vector on one parity is stored with zeros on the other, which keeps the file
// independent of the process grid.
#pragma once

#include "fermion_file.hpp"
#include "lime_writer.hpp"
#include "trefoil/linear/eigensolver.hpp"

namespace trefoil::io {

/// The spectrum has at least one pair. Collective.
void write_eigenvectors(const std::string& path, const Spectrum& spectrum, bool hermitian);

/// The constructor, `read` and `verify` are collective.
class EigenvectorReader {
 public:
  /// Reads only the headers.
  EigenvectorReader(const std::string& path, const Context& context);

  int count() const { return fields_.count(); }
  bool hermitian() const { return header_.hermitian; }

  /// Throws an InputError unless the vectors are fields of this space, in any precision.
  void require_fit(const Space& space) const;

  /// With the residuals that the file states.
  Spectrum read(const Space& space) const;

  /// Of the operator that the pairs were measured with.
  Precision precision() const { return header_.precision; }

  const std::string& path() const { return fields_.shape().path; }
  FermionReader& fields() { return fields_; }

 private:
  struct Header {
    Sites sites = Sites::all;
    Precision precision = Precision::double_;
    bool hermitian = false;
    double norm = 0;
    std::vector<Complex> values;
    std::vector<double> residuals;
  };

  static Header read_header(const std::string& path);
  static Header read_header(const std::string& path, Communicator& communicator);

  Header header_;
  FermionReader fields_;
};

}  // namespace trefoil::io
