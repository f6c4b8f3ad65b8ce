#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fault.hpp"
#include "trefoil.h"

namespace trefoil_quda {

/// Throws unless the status is TREFOIL_OK.
void check(trefoil_status status);

/// A context of the C API whose nodes are asked for by their definitions.
///
/// QUDA's interface describes the operator and the solver anew in each call, and a host alternates between a few of
/// them. So each definition becomes a node of its own, which keeps what it has derived from the links.
class Context {
 public:
  Context(const Json& job, const int* communicator);

  trefoil_context* handle() const { return handle_.get(); }

  /// The name of a node with this definition. The least recently used nodes of its type may be removed to make room,
  /// together with their users; so ask for a node before its users, and for all of them in each call.
  std::string node(const Json& definition);

  /// A node that stays, with all that it uses, until it is removed.
  std::string add_lasting(const Json& definition);
  const Json& definition_of(const std::string& name) const;
  void redefine(const std::string& name, const Json& definition);
  void remove(const std::string& name);

  /// Sets a key of the job's `host`.
  void set_layout(const char* key, const Json& value);

  /// Stands for an array of pointers in the next call.
  double* pieces(int count, void* const* pointers, const char* name) const;

  /// Likewise for links or momenta, which QUDA's interface passes as void*.
  double* directions(void* four, const char* name) const { return pieces(4, static_cast<void**>(four), name); }

  Json run_task(const Json& task) const;
  Json report() const;

 private:
  struct Entry {
    std::string name;
    Json definition;
    bool lasting;
  };

  std::string add(const Json& definition, bool lasting);
  void set(const std::string& pointer, const Json& value) const;
  void make_room(const std::string& type);
  std::vector<std::string> users_of(const std::string& name) const;
  bool must_stay(const std::string& name) const;

  std::unique_ptr<trefoil_context, void (*)(trefoil_context*)> handle_{nullptr, trefoil_destroy};
  std::vector<Entry> entries_;  ///< from the least recently used
  Json layout_;
  long added_ = 0;
};

}  // namespace trefoil_quda
