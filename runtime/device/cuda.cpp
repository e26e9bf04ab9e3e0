// The few calls of the CUDA driver API that NNM needs. They are declared here, so that building needs no CUDA.
#include <dlfcn.h>

#include <array>

#include "runtime/device/device.h"
#include "runtime/error.h"
#include "runtime/support/float_mode.h"

namespace nnm::runtime {
namespace {

using Result = int;
constexpr Result out_of_memory = 2;
constexpr int multiprocessor_count = 16, jit_error_log = 5, jit_error_log_size = 6;

Error no_gpu(const std::string& reason) {
  return {Error::Cause::Run,
          {},
          "no-gpu",
          "there is no GPU to run on: " + reason,
          "run it on the CPU, or install NVIDIA's driver"};
}

void* driver() {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw no_gpu("libcuda.so.1 cannot be loaded");
  return library;
}

/// The arguments must have exactly the types, or at least the sizes, that cuda.h gives them.
template <class... Arguments>
Result attempt(const char* name, Arguments... arguments) {
  void* const function = dlsym(driver(), name);
  if (function == nullptr) throw no_gpu(std::string("the driver lacks ") + name);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

std::string describe(Result result) {
  const char* text = nullptr;
  attempt("cuGetErrorString", result, &text);
  return text != nullptr ? text : "error " + std::to_string(result);
}

void check(Result result, const std::string& what) {
  if (result == out_of_memory) throw Error(Error::Cause::Run, {}, "out-of-memory", "the GPU ran out of memory");
  if (result != 0)
    throw Error(Error::Cause::Run, {}, "gpu-failed", "the GPU failed in " + what + ": " + describe(result));
}

template <class... Arguments>
void call(const char* name, Arguments... arguments) {
  check(attempt(name, arguments...), name);
}

/// The first device's primary context, which is shared with any other user of CUDA in the process.
class Context {
 public:
  Context() {
    if (const Result result = attempt("cuInit", 0U)) throw no_gpu(describe(result));
    call("cuDeviceGet", &device_, 0);
    call("cuDevicePrimaryCtxRetain", &context_, device_);
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { attempt("cuDevicePrimaryCtxRelease_v2", device_); }  // NOLINT(bugprone-exception-escape)

  int device() const { return device_; }

  /// Any thread may be the caller, and keeps whatever context it had.
  template <class... Arguments>
  Result within(const char* name, Arguments... arguments) const {
    const FloatMode mode(FloatMode::standard);
    if (const Result result = attempt("cuCtxPushCurrent_v2", context_)) return result;
    const Result result = attempt(name, arguments...);
    void* popped = nullptr;
    attempt("cuCtxPopCurrent_v2", &popped);
    return result;
  }

 private:
  int device_ = 0;
  void* context_ = nullptr;
};

class Cuda final : public Device {
 public:
  Cuda(const std::string& ptx, int64_t block_threads) : block_threads_(static_cast<unsigned>(block_threads)) {
    std::array<char, 1024> log{};
    std::array options{jit_error_log, jit_error_log_size};
    std::array<Slot, 2> values{{{.pointer = log.data()}, {.integer = log.size() - 1}}};
    const Result loaded =
        context_.within("cuModuleLoadDataEx", &module_, ptx.c_str(), 2U, options.data(), values.data());
    check(loaded, std::string("compiling the model (") + log.data() + ")");
    call("cuModuleGetFunction", &function_, module_, device_entry);
    int processors = 0;
    call("cuDeviceGetAttribute", &processors, multiprocessor_count, context_.device());
    most_blocks_ = processors;
  }
  ~Cuda() override { context_.within("cuModuleUnload", module_); }  // NOLINT(bugprone-exception-escape)

  int64_t most_blocks() const override { return most_blocks_; }
  size_t free_bytes() override {
    size_t free = 0, total = 0;
    call("cuMemGetInfo_v2", &free, &total);
    return free;
  }
  void* allocate(size_t bytes) override {
    void* memory = nullptr;
    call("cuMemAlloc_v2", &memory, bytes);
    return memory;
  }
  // NOLINTNEXTLINE(bugprone-exception-escape)
  void release(void* memory) noexcept override { context_.within("cuMemFree_v2", memory); }
  void clear(void* memory, size_t bytes) override { call("cuMemsetD8_v2", memory, uint8_t{0}, bytes); }
  void send(void* to, const void* from, size_t bytes) override { call("cuMemcpyHtoD_v2", to, from, bytes); }
  void fetch(void* to, const void* from, size_t bytes) override { call("cuMemcpyDtoH_v2", to, from, bytes); }

  void launch(Slot* globals, int64_t blocks) override {
    std::array<void*, 1> parameters{static_cast<void*>(&globals)};
    void* const default_stream = nullptr;
    call("cuLaunchCooperativeKernel", function_, static_cast<unsigned>(blocks), 1U, 1U, block_threads_, 1U, 1U, 0U,
         default_stream, parameters.data());
    call("cuStreamSynchronize", default_stream);
  }

 private:
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) {
    check(context_.within(name, arguments...), name);
  }

  Context context_;
  unsigned block_threads_;
  void *module_ = nullptr, *function_ = nullptr;
  int64_t most_blocks_ = 1;
};

}  // namespace

std::unique_ptr<Device> open_cuda(const std::string& ptx, int64_t block_threads) {
  return std::make_unique<Cuda>(ptx, block_threads);
}

}  // namespace nnm::runtime
