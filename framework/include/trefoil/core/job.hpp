// A job as the user wrote it.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "trefoil/core/error.hpp"
#include "trefoil/core/json.hpp"

namespace trefoil {

struct Job {
  /// These throw an InputError if the text is not JSON. Comments are allowed.
  static Job read(const std::string& path);
  static Job parse(const std::string& text, const std::string& folder = ".");

  /// Applies "/json/pointer=VALUE". A value that is not JSON is taken as a string, and so is a number for a variable
  /// that is a text.
  void set(const std::string& assignment);

  /// The same for a program, whose faults speak of no option.
  void assign(const std::string& pointer, const std::string& value);

  /// Takes out a key, or an entry of a list. A key may be absent, but not the object that would hold it.
  void erase(const std::string& pointer);

  Json document;
  std::string folder = ".";        ///< Where relative paths start.
  std::vector<Fault> faults = {};  ///< Repeated keys and bad assignments, reported along with all other faults.
  std::string file = {};           ///< Empty if the job was not read from one.
};

}  // namespace trefoil
