// Moves fields between a context and its host's arrays, which may lie in host or device memory.
#pragma once

#include "pieces.hpp"
#include "settings.hpp"
#include "trefoil/core/config.hpp"
#include "trefoil/linear/operator.hpp"

namespace trefoil::host {

/// Every call waits for the device. An array may be an address from `piece_lists`.
class Converter {
 public:
  Converter(Context& context, const Layout& layout) : context_(context), layout_(layout) {}

  void set_layout(const Layout& layout) { layout_ = layout; }
  PieceLists& piece_lists() { return lists_; }

  /// For the fields of an operator or force term. Throws an InputError if they have no spin to rotate.
  FermionMap map_for(const Node& node, const Config& config, const Space& space) const;

  /// The host's operator over `op`. Throws an InputError if that needs a kappa which it lacks.
  double scale_of(const Operator& op, const Config& config) const;

  /// `factor` is that of the array over the fields.
  std::vector<Field> read(const double* array, std::size_t count, const Space& space, FermionMap map,
                          double factor = 1) const;
  void write(double* array, Fields fields, FermionMap map, double factor = 1) const;

  /// For a batch that passes one field at a time.
  std::vector<Pieces> split(const double* array, std::size_t count, const Space& space) const;
  Field read_one(const Pieces& array, const Space& space, FermionMap map, double factor = 1) const;
  void write_one(const Pieces& array, const Field& field, FermionMap map, double factor = 1) const;

  Field read_links(const double* array, const Space& space) const;
  void write_links(double* array, const Field& links) const;

  /// It overwrites them if the layout says so.
  void add_force(double* momenta, const Field& force) const;
  void write_momenta(double* momenta, const Field& field) const;
  bool overwrites_momenta() const { return layout_.overwrite_momenta; }

 private:
  const HostArrays& kernels() const { return *context_.service<HostArrays>(); }
  Pieces momenta_at(double* momenta, const Space& links) const;

  Context& context_;
  Layout layout_;
  PieceLists lists_;
};

}  // namespace trefoil::host
