// Each kind of fault that the emulation is there to catch, beside the same code without it.
#include <doctest/doctest.h>
#include <hip/hip_runtime.h>

#include <numeric>
#include <vector>

namespace {

constexpr int threads = 128;

struct Queue {
  Queue() { REQUIRE(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking) == hipSuccess); }
  hipStream_t stream = nullptr;
};

/// What one block writes, for the input 0, 1, 2 and so on.
std::vector<int> results_of(void (*kernel)(int*, bool), bool faulty) {
  std::vector<int> values(threads);
  std::iota(values.begin(), values.end(), 0);
  const Queue queue;
  hipLaunchKernelGGL(kernel, 1, threads, 0, queue.stream, values.data(), faulty);
  REQUIRE(hipStreamSynchronize(queue.stream) == hipSuccess);
  return values;
}

__global__ void reverse(int* values, bool faulty) {
  __shared__ int shared[threads];
  shared[threadIdx.x] = -1;
  __syncthreads();
  shared[threadIdx.x] = values[threadIdx.x];
  if (!faulty) __syncthreads();
  values[threadIdx.x] = shared[threads - 1 - threadIdx.x];
}

__global__ void first_of_each_32(int* values, bool faulty) {
  values[threadIdx.x] = faulty ? __shfl(values[threadIdx.x], 0) : __shfl(values[threadIdx.x], 0, 32);
}

TEST_CASE("a missing barrier is caught") {
  std::vector<int> reversed(threads);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  CHECK(results_of(reverse, false) == reversed);
  CHECK(results_of(reverse, true) != reversed);
}

TEST_CASE("a wave that is taken for 32 lanes is caught") {
  std::vector<int> firsts(threads);
  for (int n = 0; n < threads; ++n) firsts[n] = n - n % 32;
  CHECK(results_of(first_of_each_32, false) == firsts);
  CHECK(results_of(first_of_each_32, true) != firsts);
}

TEST_CASE("a missing wait for another queue is caught") {
  for (const bool faulty : {false, true}) {
    const Queue writer;
    const Queue reader;
    hipEvent_t written = nullptr;
    REQUIRE(hipEventCreate(&written) == hipSuccess);
    int value = 0;
    int copy = 0;
    hipMemsetAsync(&value, 0xff, sizeof(value), writer.stream);
    hipEventRecord(written, writer.stream);
    if (!faulty) hipStreamWaitEvent(reader.stream, written, 0);
    hipMemcpyAsync(&copy, &value, sizeof(value), hipMemcpyDefault, reader.stream);
    hipStreamSynchronize(reader.stream);
    CHECK(copy == (faulty ? 0 : -1));
    hipStreamDestroy(writer.stream);
    hipEventDestroy(written);
  }
}

}  // namespace
