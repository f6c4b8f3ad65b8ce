// The few calls of libhdf5 that reports need, on JSON values. A failure throws std::runtime_error with its reason.
#pragma once

#include <hdf5.h>

#include <optional>
#include <string>
#include <vector>

#include "trefoil/core/json.hpp"

namespace trefoil::hdf5 {

using Shape = std::vector<hsize_t>;

/// Of a number, or of lists of numbers that form a box. Null counts as a number, and is stored as NaN.
std::optional<Shape> shape_of(const Json& value);

/// Owns an identifier of any kind.
class Object {
 public:
  explicit Object(hid_t id);
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  ~Object() { H5Idec_ref(id_); }

  hid_t id() const { return id_; }

 private:
  hid_t id_;
};

/// A group, or a file as its root group.
class Group : public Object {
 public:
  explicit Group(hid_t id) : Object(id) {}

  static Group file_in_memory();
  static Group file_to_read(const std::string& path);

  /// Of a file.
  std::string bytes() const;

  Group add_group(const std::string& name) const;
  Group group(const std::string& name) const;
  bool has(const std::string& name) const;

  /// A number stays one, and a text too. Any other value becomes its JSON text.
  void set_attribute(const std::string& name, const Json& value) const;
  std::string text_attribute(const std::string& name) const;

  /// Takes what has a `shape_of`, or a text, or a list of texts.
  void add_dataset(const std::string& name, const Json& values) const;
  Json dataset(const std::string& name) const;

  /// Makes a dataset of one dimension a dimension scale, which netCDF and xarray take for a named axis.
  void make_axis(const std::string& name) const;
  void attach_axis(const std::string& axis, const std::string& name, unsigned dimension) const;
};

/// A text as it is, and any other value as JSON.
std::string text_of(const Json& value);

}  // namespace trefoil::hdf5
