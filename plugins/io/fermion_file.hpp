// Reading fermion fields in LIME files, one per record of binary data, under SciDAC's records or tmLQCD's.
#pragma once

#include "lime.hpp"
#include "site_array.hpp"
#include "trefoil/core/context.hpp"

namespace trefoil::io {

/// And no gauge field.
bool holds_fermions(const LimeFile& file);

/// The constructor, `read` and `verify` are collective.
class FermionReader {
 public:
  /// Reads only the headers. All fields of the file must have one shape.
  FermionReader(const std::string& path, const Context& context);

  int count() const { return static_cast<int>(fields_.size()); }
  const SiteArray& shape() const { return fields_.front().array; }

  /// As the file names it; empty for tmLQCD's.
  const std::string& datatype() const { return datatype_; }

  /// Hands this rank's sites of a field to `use`, and then throws an InputError if they were damaged.
  void read(int number, const Lattice& lattice, const VisitSites& use) const;

  /// Reads every field.
  void verify();

  void describe(Json& report) const;
  std::string summary() const;

 private:
  struct Stored {
    SiteArray array;
    Checksum checksum;
  };

  static Stored header_of(const LimeFile& file, const LimeRecord& record);
  std::string checksum_status() const;

  std::vector<Stored> fields_;
  std::string datatype_;
  std::shared_ptr<const Lattice> lattice_;
  bool verified_ = false;
};

}  // namespace trefoil::io
