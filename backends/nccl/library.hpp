// The functions of NCCL that the transport calls. RCCL has the same ones. Neither is needed to build Trefoil.
#pragma once

#include <dlfcn.h>

#include <array>
#include <stdexcept>
#include <string>

#include "trefoil/core/error.hpp"
#include "trefoil/core/format.hpp"

namespace trefoil::nccl {

/// It is never unloaded, since it starts threads.
class Library {
  void* handle_;

  template <class Function>
  Function* find(const char* name) const {
    void* const address = dlsym(handle_, name);
    if (address == nullptr) throw InputError(text("the transport nccl needs {}, of version 2.7 or later", name));
    return reinterpret_cast<Function*>(address);
  }

  static void* opened(const char* file) {
    void* const handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr)
      throw InputError(text("TREFOIL_TRANSPORT is nccl, but {}; add its folder to LD_LIBRARY_PATH", dlerror()));
    return handle;
  }

 public:
  using Comm = struct Opaque*;
  struct UniqueId {
    std::array<char, 128> bytes;
  };
  static constexpr int int8 = 0, float64 = 8, sum = 0;

  explicit Library(const char* file) : handle_(opened(file)) {}

  void check(int result) const {
    if (result != 0) throw std::runtime_error(std::string("nccl: ") + error_string(result));
  }

  const char* (*error_string)(int) = find<const char*(int)>("ncclGetErrorString");
  int (*unique_id)(UniqueId*) = find<int(UniqueId*)>("ncclGetUniqueId");
  int (*init_rank)(Comm*, int, UniqueId, int) = find<int(Comm*, int, UniqueId, int)>("ncclCommInitRank");
  int (*destroy)(Comm) = find<int(Comm)>("ncclCommDestroy");
  int (*group_start)() = find<int()>("ncclGroupStart");
  int (*group_end)() = find<int()>("ncclGroupEnd");

  using Send = int(const void* from, std::size_t count, int type, int peer, Comm, void* queue);
  using Receive = int(void* to, std::size_t count, int type, int peer, Comm, void* queue);
  using AllReduce = int(const void* from, void* to, std::size_t count, int type, int operation, Comm, void* queue);
  Send* send = find<Send>("ncclSend");
  Receive* receive = find<Receive>("ncclRecv");
  AllReduce* all_reduce = find<AllReduce>("ncclAllReduce");
};

}  // namespace trefoil::nccl
