#include "objects.hpp"

#include <hdf5_hl.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <nlohmann/json.hpp>
#include <span>

namespace trefoil::hdf5 {
namespace {

template <class Status>
Status checked(Status status) {
  if (status >= 0) return status;
  std::string reason = "libhdf5 failed";
  const auto innermost = [](unsigned depth, const H5E_error2_t* error, void* words) {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(words) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, innermost, &reason);
  throw std::runtime_error(reason);
}

/// Every use of the library starts with one of these, so it also stops the library from printing its errors.
hid_t new_file_access() {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return H5Pcreate(H5P_FILE_ACCESS);
}

hid_t new_text_type() {
  const hid_t type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

bool fills(const Json& value, std::span<const hsize_t> shape) {
  if (shape.empty()) return value.is_number() || value.is_boolean() || value.is_null();
  return value.is_array() && value.size() == shape[0] &&
         std::ranges::all_of(value, [&](const Json& part) { return fills(part, shape.subspan(1)); });
}

/// Values as they lie in memory: 64-bit integers if all are such, and otherwise doubles; or texts.
class Packed {
 public:
  explicit Packed(const Json& values)
      : shape_(shape_of(values).value_or(values.is_array() ? Shape{values.size()} : Shape{})) {
    add(values);
  }

  hid_t new_space() const { return H5Screate_simple(static_cast<int>(shape_.size()), shape_.data(), nullptr); }
  hid_t new_type() const {
    return !texts_.empty() ? new_text_type() : H5Tcopy(whole() ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE);
  }
  const void* data() const {
    if (!texts_.empty()) return static_cast<const void*>(texts_.data());
    return whole() ? static_cast<const void*>(integers_.data()) : reals_.data();
  }

 private:
  bool whole() const { return integers_.size() == reals_.size(); }

  void add(const Json& value) {
    if (value.is_array()) {
      for (const Json& part : value) add(part);
      return;
    }
    if (value.is_string()) return texts_.push_back(value.get_ref<const std::string&>().c_str());
    reals_.push_back(value.is_null() ? NAN : value.is_boolean() ? (value == true ? 1 : 0) : value.get<double>());
    if (value.is_boolean()) integers_.push_back(value == true ? 1 : 0);
    if (value.is_number_integer() && reals_.back() < 0x1p63) integers_.push_back(value);
  }

  Shape shape_;
  std::vector<const char*> texts_;
  std::vector<double> reals_;
  std::vector<std::int64_t> integers_;
};

Json nested(std::span<const double>& values, std::span<const hsize_t> shape) {
  if (shape.empty()) return std::exchange(values, values.subspan(1)).front();
  Json list = Json::array();
  for (hsize_t i = 0; i < shape[0]; ++i) list.push_back(nested(values, shape.subspan(1)));
  return list;
}

}  // namespace

std::optional<Shape> shape_of(const Json& value) {
  Shape shape;
  for (const Json* part = &value; part->is_array() && !part->empty(); part = &part->front()) {
    shape.push_back(part->size());
  }
  return shape.size() <= H5S_MAX_RANK && fills(value, shape) ? std::optional(shape) : std::nullopt;
}

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Object::Object(hid_t id) : id_(checked(id)) {}

Group Group::file_in_memory() {
  constexpr std::size_t growth = std::size_t{1} << 20U;
  const Object access(new_file_access());
  checked(H5Pset_fapl_core(access.id(), growth, /*backing_store=*/false));
  return Group(
      H5Fcreate("/dev/null/in memory", H5F_ACC_TRUNC, H5P_DEFAULT, access.id()));  // It tries to open the name.
}

Group Group::file_to_read(const std::string& path) {
  const Object access(new_file_access());
  checked(H5Pset_file_locking(access.id(), false, true));  // The file never changes, and Lustre may have no locks.
  return Group(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.id()));
}

std::string Group::bytes() const {
  checked(H5Fflush(id(), H5F_SCOPE_GLOBAL));
  std::string image(checked(H5Fget_file_image(id(), nullptr, 0)), '\0');
  checked(H5Fget_file_image(id(), image.data(), image.size()));
  return image;
}

Group Group::add_group(const std::string& name) const {
  return Group(H5Gcreate2(id(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
}

Group Group::group(const std::string& name) const { return Group(H5Gopen2(id(), name.c_str(), H5P_DEFAULT)); }

bool Group::has(const std::string& name) const { return checked(H5Lexists(id(), name.c_str(), H5P_DEFAULT)) > 0; }

void Group::set_attribute(const std::string& name, const Json& value) const {
  const Json plain = value.is_number() ? value : Json(text_of(value));
  const Packed packed(plain);
  const Object type(packed.new_type());
  const Object space(packed.new_space());
  const Object attribute(H5Acreate2(id(), name.c_str(), type.id(), space.id(), H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Awrite(attribute.id(), type.id(), packed.data()));
}

std::string Group::text_attribute(const std::string& name) const {
  const Object attribute(H5Aopen(id(), name.c_str(), H5P_DEFAULT));
  const Object space(H5Aget_space(attribute.id()));
  if (H5Sget_simple_extent_npoints(space.id()) != 1) throw std::runtime_error(name + " is not one text");
  const Object type(new_text_type());
  char* letters = nullptr;
  checked(H5Aread(attribute.id(), type.id(), static_cast<void*>(&letters)));
  const std::unique_ptr<char, herr_t (*)(void*)> owner(letters, H5free_memory);
  return letters != nullptr ? letters : "";
}

void Group::add_dataset(const std::string& name, const Json& values) const {
  const Packed packed(values);
  const Object type(packed.new_type());
  const Object space(packed.new_space());
  const Object data(H5Dcreate2(id(), name.c_str(), type.id(), space.id(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Dwrite(data.id(), type.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, packed.data()));
}

Json Group::dataset(const std::string& name) const {
  const Object data(H5Dopen2(id(), name.c_str(), H5P_DEFAULT));
  const Object space(H5Dget_space(data.id()));
  Shape shape(checked(H5Sget_simple_extent_ndims(space.id())));
  checked(H5Sget_simple_extent_dims(space.id(), shape.data(), nullptr));
  const Object file(H5Iget_file_id(id()));
  hsize_t file_bytes = 0;
  checked(H5Fget_filesize(file.id(), &file_bytes));
  double count = 1;
  for (const hsize_t extent : shape) count *= static_cast<double>(extent);
  if (count < 1 || count * sizeof(double) > static_cast<double>(file_bytes) ||
      H5Sget_simple_extent_npoints(space.id()) < 1) {
    throw std::runtime_error(name + " has a size that does not fit the file");
  }
  std::vector<double> values(static_cast<std::size_t>(count));
  checked(H5Dread(data.id(), H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  std::span<const double> rest = values;
  return nested(rest, shape);
}

void Group::make_axis(const std::string& name) const {
  const Object data(H5Dopen2(id(), name.c_str(), H5P_DEFAULT));
  checked(H5DSset_scale(data.id(), name.c_str()));
}

void Group::attach_axis(const std::string& axis, const std::string& name, unsigned dimension) const {
  const Object data(H5Dopen2(id(), name.c_str(), H5P_DEFAULT));
  const Object scale(H5Dopen2(id(), axis.c_str(), H5P_DEFAULT));
  checked(H5DSattach_scale(data.id(), scale.id(), dimension));
  checked(H5DSset_label(data.id(), dimension, axis.c_str()));
}

}  // namespace trefoil::hdf5
