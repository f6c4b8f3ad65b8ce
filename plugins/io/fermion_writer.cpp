#include "fermion_writer.hpp"

#include "trefoil/core/format.hpp"
#include "trefoil/field/field_access.hpp"

namespace trefoil::io {
namespace {

std::string first_records(FermionRecords records, const Coordinate& extents) {
  if (records == FermionRecords::etmc) return lime_record("propagator-type", "DiracFermion_Sink", Place::alone);
  if (records != FermionRecords::usqcd) return scidac_file_records(extents, "propagator");
  return scidac_file_records_with(
      extents,
      "<usqcdPropFile><version>1.0</version><type>USQCD_DiracFermion_Source_Sink_Pairs</type>"
      "<info>Trefoil propagator</info></usqcdPropFile>");
}

ScidacType scidac_type(int components) {
  if (components % 12 == 0) return {"USQCD", "DiracFermion", 4, 12, components / 12};
  if (components % 3 == 0) return {"USQCD", "ColorVector", 1, 3, components / 3};
  return {"Trefoil", "Vector", 1, components, 1};
}

/// Of the field with this number in a file of pairs.
std::string usqcd_xml(int number) {
  return text("<{0}><version>1.0</version><spin>{1}</spin><color>{2}</color><info>Trefoil</info></{0}>",
              number % 2 == 0 ? "usqcdSourceInfo" : "usqcdPropInfo", number / 2 / 3, number / 2 % 3);
}

}  // namespace

FermionWriter::FermionWriter(const std::string& path, const Lattice& lattice, FermionRecords records, Encoding encoding)
    : file_(path, lattice.communicator()), records_(records), encoding_(encoding) {
  file_.append(first_records(records, lattice.global()));
}

std::string FermionWriter::records_before(const Space& space) const {
  const int flavours = space.components / 12;
  if (records_ == FermionRecords::etmc) {
    const std::string format =
        text("<etmcFormat><field>diracFermion</field><precision>{}</precision><flavours>{}</flavours>{}</etmcFormat>",
             encoding_.bits, flavours, extent_tags(space.lattice->global()));
    return xml_record("etmc-propagator-format", format, Place::first);
  }
  const std::string about =
      records_ == FermionRecords::usqcd
          ? usqcd_xml(count_)
          : text("<trefoilSolution><version>1</version><source>{}</source></trefoilSolution>", count_);
  return scidac_field_records(scidac_type(space.components), encoding_, about);
}

Checksum FermionWriter::append(const Field& field, const VisitSites& amend) {
  file_.append(records_before(field.space()));
  ++count_;
  return append_lime_field(file_, "scidac-binary-data", field, encoding_, amend);
}

Checksum FermionWriter::append_matrix(std::span<const Field> columns, const VisitSites& amend) {
  constexpr int size = 12;
  std::vector<Complex> column;
  const auto fill = [&](std::span<Complex> matrices, std::int64_t first_site) {
    column.resize(matrices.size() / size);
    for (std::size_t source = 0; source < size; ++source) {
      download(columns[source], column, first_site);
      amend(column, first_site);
      for (std::size_t n = 0; n < column.size(); ++n) {
        const std::size_t site = n / size;
        const std::size_t sink = n % size;
        matrices[(((site * 4 + sink / 3) * 4 + source / 3) * 3 + sink % 3) * 3 + source % 3] = column[n];
      }
    }
  };
  file_.append(scidac_field_records({"QDP", "DiracPropagator", 4, size * size, 1}, encoding_,
                                    "<trefoilPropagator><version>1</version></trefoilPropagator>"));
  return append_lime_sites(file_, "scidac-binary-data", columns.front().lattice(), size * size, encoding_, fill);
}

}  // namespace trefoil::io
