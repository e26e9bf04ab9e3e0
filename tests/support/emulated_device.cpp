#include "tests/support/emulated_device.h"

#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <random>
#include <utility>

#include "compiler/codegen/engine.h"
#include "runtime/device/abi.h"
#include "runtime/support/memory.h"

namespace nnm::testing {
namespace {

using runtime::Primitive;
using runtime::Slot;

constexpr int64_t warp = emulated_geometry.warp_threads, block = emulated_geometry.block_threads;
constexpr size_t stack_bytes = 1 << 19, most_poisoned_bytes = 1 << 16;

class EmulatedDevice final : public runtime::Device {
 public:
  EmulatedDevice(const kernel::Kernel& kernel, uint64_t seed, bool is_compiled)
      : engine_({{kernel, true}}, is_compiled ? codegen::Execution::Compile : codegen::Execution::Interpret),
        chance_(seed) {
    engine_.wait();
  }

  int64_t most_blocks() const override { return 3; }
  size_t free_bytes() override { return size_t{1} << 24; }
  void* allocate(size_t bytes) override {
    runtime::Memory memory = runtime::allocate_zeroed(bytes);
    void* const data = std::memset(memory.get(), 0xFF, std::min(bytes, most_poisoned_bytes));
    memory_[data] = {std::move(memory), bytes};
    return data;
  }
  void release(void* memory) noexcept override { memory_.erase(memory); }
  void clear(void* memory, size_t bytes) override { std::memset(owned(memory, bytes), 0, bytes); }
  void send(void* to, const void* from, size_t bytes) override { std::memcpy(owned(to, bytes), from, bytes); }
  void fetch(void* to, const void* from, size_t bytes) override { std::memcpy(to, owned(from, bytes), bytes); }

  void launch(Slot* globals, int64_t blocks) override {
    const auto callables = [this]<size_t... number>(std::index_sequence<number...>) {
      return std::array{runtime::Callable{&enter<static_cast<Primitive>(number)>, this}...};
    }(std::make_index_sequence<static_cast<size_t>(Primitive::Count)>());
    globals[runtime::callables_slot].pointer = const_cast<runtime::Callable*>(callables.data());
    globals_ = globals;
    threads_.resize(blocks * block);
    for (Thread& thread : threads_) start(thread);
    while (!ready_.empty()) {
      std::swap(ready_[chance_() % ready_.size()], ready_.back());
      current_ = ready_.back();
      ready_.pop_back();
      running = this;
      swapcontext(&scheduler_, &threads_[current_].context);
    }
    if (std::ranges::any_of(waiting_, [](const auto& team) { return !team.second.empty(); }))
      throw std::logic_error("some threads wait for others that never come");
  }

 private:
  struct Thread {
    ucontext_t context{};
    runtime::Memory stack = runtime::allocate_zeroed(stack_bytes);
    int64_t offered = 0;
  };

  template <class T>
  T* owned(T* data, size_t bytes) const {
    auto after = memory_.upper_bound(data);
    if (after == memory_.begin() || (--after, static_cast<const char*>(data) + bytes >
                                                  static_cast<const char*>(after->first) + after->second.second))
      throw std::logic_error("this is not the device's memory");
    return data;
  }

  void start(Thread& thread) {
    getcontext(&thread.context);
    thread.context.uc_stack = {.ss_sp = thread.stack.get(), .ss_size = stack_bytes};
    thread.context.uc_link = &scheduler_;
    const auto run = [] {
      const runtime::Callable kernel = running->engine_.callables()[0];
      Slot result{};
      kernel.entry(kernel.closure, running->globals_, &result, nullptr);
    };
    makecontext(&thread.context, run, 0);
    ready_.push_back(&thread - threads_.data());
  }

  void pause() { swapcontext(&threads_[current_].context, &scheduler_); }

  void meet(int64_t team_threads) {
    std::vector<int64_t>& team = waiting_[{team_threads, current_ / team_threads}];
    team.push_back(current_);
    if (std::ssize(team) == team_threads) std::ranges::move(std::exchange(team, {}), std::back_inserter(ready_));
    pause();
  }

  template <Primitive primitive>
  static runtime::Status enter(void* self, Slot* /*globals*/, Slot* arguments, double* /*details*/) {
    arguments[0].integer = static_cast<EmulatedDevice*>(self)->perform(primitive, arguments);
    return 0;
  }

  int64_t perform(Primitive primitive, const Slot* arguments) {
    if (primitive >= Primitive::AddInteger && chance_() % 4 == 0) {
      ready_.push_back(current_);
      pause();
    }
    auto* const whole = static_cast<int64_t*>(arguments[0].pointer);
    switch (primitive) {
      case Primitive::ThreadInBlock: return current_ % block;
      case Primitive::BlockInGrid: return current_ / block;
      case Primitive::MeetWarp: meet(warp); break;
      case Primitive::MeetBlock: meet(block); break;
      case Primitive::MeetGrid: meet(std::ssize(threads_)); break;
      case Primitive::Exchange: {
        threads_[current_].offered = arguments[0].integer;
        meet(warp);
        const int64_t taken = threads_[current_ ^ arguments[1].integer].offered;
        meet(warp);
        return taken;
      }
      case Primitive::AddInteger: return std::exchange(*whole, *whole + arguments[1].integer);
      case Primitive::AddDouble: *static_cast<double*>(arguments[0].pointer) += arguments[1].real; break;
      case Primitive::AddFloat:
        *static_cast<float*>(arguments[0].pointer) += static_cast<float>(arguments[1].real);
        break;
      default: *whole = std::min(*whole, arguments[1].integer);
    }
    return 0;
  }

  static inline thread_local EmulatedDevice* running = nullptr;

  codegen::Engine engine_;
  std::mt19937_64 chance_;
  std::map<const void*, std::pair<runtime::Memory, size_t>> memory_;
  Slot* globals_ = nullptr;
  ucontext_t scheduler_{};
  std::vector<Thread> threads_;
  std::vector<int64_t> ready_;
  std::map<std::pair<int64_t, int64_t>, std::vector<int64_t>> waiting_;  ///< By the size and the number of the team.
  int64_t current_ = 0;
};

}  // namespace

std::unique_ptr<runtime::Device> emulate_device(const kernel::Kernel& kernel, uint64_t seed, bool is_compiled) {
  return std::make_unique<EmulatedDevice>(kernel, seed, is_compiled);
}

}  // namespace nnm::testing
