// What the library does to the program around it.
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <fstream>
#include <future>
#include <limits>

#include "tests/unit/embed/helpers.h"

namespace {
std::atomic<int64_t> allocations;
}

[[gnu::noinline]] void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void* operator new(size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace nnm::testing {
namespace {

Values voltages_after(const Model& model, SimulationOptions options, double seconds = 0.05) {
  Simulation simulation(model, std::move(options));
  simulation.run(seconds);
  return read(simulation, "cells.v");
}

/// Mapped as well as resident, since the pages of a leak may never have been touched.
std::pair<int64_t, int64_t> kilobytes_in_use() {
  int64_t mapped = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return {mapped * getpagesize() / 1024, resident * getpagesize() / 1024};
}

TEST(Host, AThousandCyclesKeepMemoryFlat) {
  const auto cycle = [](int number) {
    // The step has a different constant each time, so that no code could be kept for the next.
    const Model model = Model::from_text("neuron N { state x = 0; on step { x += " + std::to_string(number) +
                                         " } }\npopulation cells: N[1000]");
    Simulation simulation(model);
    simulation.step(10);
    ASSERT_TRUE(simulation.summary().is_compiled);
    ASSERT_EQ(read(simulation, "cells.x")[999], 10 * number);
  };
  constexpr int warming = 100, cycles = 1000;
  for (int number = 1; number <= warming; ++number) cycle(number);
  [[maybe_unused]] const auto before = kilobytes_in_use();
  for (int number = warming + 1; number <= warming + cycles; ++number) cycle(number);
  // These sanitizers keep freed memory for themselves, and the first finds leaks its own way.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  const auto after = kilobytes_in_use();
  EXPECT_LT(after.second - before.second, cycles);
  // The allocator reserves 64 MB for each thread that it sees at once, and a thread's stack is 8 MB or more.
  EXPECT_LT(after.first - before.first, 500 * cycles);
#endif
}

TEST(Host, SimulationsOnSeparateThreadsGiveWhatTheyGiveAlone) {
  const Model shared = Model::from_text(network);
  const auto job = [&](uint64_t number) {
    SimulationOptions options{.seed = number, .threads = 1 + static_cast<int>(number % 2)};
    if (number % 3 == 1) options.settings = {{"drive", 400.0 + static_cast<double>(number), "pA"}};
    return voltages_after(number % 3 == 2 ? Model::from_text(network) : shared, options);
  };
  std::vector<std::future<Values>> together;
  for (uint64_t number = 0; number < 6; ++number) together.push_back(std::async(std::launch::async, job, number));
  for (auto& each : together) each.wait();
  for (uint64_t number = 0; number < 6; ++number) EXPECT_EQ(together[number].get(), job(number));
  EXPECT_NE(job(0), job(3));
}

TEST(Host, ACancelledRunGoesOnAsIfItHadNotStopped) {
  const Model model = Model::from_text(network);
  std::promise<void> begun;
  std::once_flag once;
  Simulation simulation(model,
                        {.on_progress = [&](double, double) { std::call_once(once, [&] { begun.set_value(); }); }});
  const auto other = std::async(std::launch::async, [&] {
    begun.get_future().wait();
    simulation.cancel();
  });
  EXPECT_EQ(failure_of([&] { simulation.run(1e9); }), "4 interrupted");
  EXPECT_GT(simulation.time(), 0);
  simulation.run(0.02);
  EXPECT_EQ(read(simulation, "cells.v"), voltages_after(model, {}, simulation.time()));

  simulation.cancel();
  EXPECT_EQ(read(simulation, "cells.v").size(), 100);
  EXPECT_EQ(failure_of([&] { simulation.step(); }), "4 interrupted");
  simulation.step();
}

TEST(Host, CancellingEndsStatementsThatWouldNot) {
  Simulation* self = nullptr;
  Simulation simulation =
      simulate("print \"go\"\nvar x = 0\nwhile true { x += 1 }", {}, {.on_print = [&](auto) { self->cancel(); }});
  self = &simulation;
  EXPECT_EQ(failure_of([&] { simulation.execute(); }), "4 interrupted");
  EXPECT_EQ(failure_of([&] { simulation.step(); }), "2 not-running");
}

bool keeps_denormals() {
  const volatile double least = std::numeric_limits<double>::min();
  return least / 4 > 0;
}

TEST(Host, TheFloatingPointModeIsKeptAndChangesNothing) {
  const std::string text = std::string(network) + "run 1 ms\nprint \"{1 / 3}\"\nassert false";
  const auto job = [&] {
    const int rounding = std::fegetround();
    const auto has_host_mode = [&] {
      // `fegetround` reads the x87 unit, which the library never touches.
      const volatile double one = 1, tiny = 1e-20;
      return keeps_denormals() && (one + tiny > one) == (rounding == FE_UPWARD);
    };
    Simulation simulation(Model::from_text(text), {.settings = {{"drive", 0.4, "nA"}},
                                                   .on_print = [&](auto) { EXPECT_TRUE(has_host_mode()); }});
    simulation.variable("cells.v", "mV").write(-61.3);
    simulation.run(0.03);
    EXPECT_TRUE(has_host_mode());
    EXPECT_EQ(failure_of([&] { simulation.execute(); }), "3 assertion-failed");
    EXPECT_TRUE(has_host_mode());
    return std::pair(read(simulation, "cells.v", "mV"), simulation.time());
  };
  const auto usual = job();
  std::fesetround(FE_UPWARD);
  feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
  const auto unusual = job();
  EXPECT_EQ(fedisableexcept(FE_ALL_EXCEPT), FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(usual, unusual);
}

TEST(Host, NothingIsPrintedAndNoSignalIsHandled) {
  const auto handlers = [] {
    std::vector<void (*)(int)> all;
    for (int signal = 1; signal < 32; ++signal) {
      struct sigaction action{};
      sigaction(signal, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  const auto before = handlers();
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  const Model model = Model::from_text(std::string(network) + "run 1 ms\nprint \"a\"\nreport b = 1\nassert false");
  const std::string failures = failure_of([&] { Simulation(model).execute(); }) + failure_of([] { simulate("{"); });
  EXPECT_EQ(::testing::internal::GetCapturedStdout() + ::testing::internal::GetCapturedStderr(), "");
  EXPECT_TRUE(failures.starts_with("3 assertion-failed1 ")) << failures;
  EXPECT_EQ(handlers(), before);
}

TEST(Host, AControlLoopDoesNotAllocate) {
  const Model model =
      Model::from_text(std::string(network) + R"(
    population source: Replay[4]
    connect source -> cells.v { w = 0.1 mV })",
                       {.exposed = {"cells.i_dc", "cells.v"}, .only_exposed = true, .code = NNM_COMPILED});
  Simulation simulation(model, {.threads = 1});
  const Variable current = simulation.variable("cells.i_dc", "pA"), voltage = simulation.variable("cells.v", "mV");
  simulation.listen("cells");
  Values inputs(100), outputs(100);
  size_t spikes = 0;
  const auto loop = [&](double drive) {
    const int64_t before = allocations;
    for (int step = 0; step < 2000; ++step) {
      for (size_t cell = 0; cell < inputs.size(); ++cell) inputs[cell] = drive - outputs[cell];
      current.write(inputs);
      simulation.inject("source", std::array{step % 4});
      simulation.step();
      voltage.read(outputs);
      spikes += simulation.take_spikes("cells").neurons.size();
    }
    return allocations - before;
  };
  // Lists of spikes grow to fit the most that they have held.
  EXPECT_GT(loop(1e6) + loop(1e6), 0);
  spikes = 0;
  EXPECT_EQ(loop(300), 0);
  EXPECT_GT(spikes, 100);
}

TEST(Host, NothingPastTheEndOfItsArraysIsTouched) {
  const size_t page = getpagesize();
  auto* pages = static_cast<char*>(mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(pages + page, page, PROT_NONE), 0);
  for (const nnm_code code : {NNM_COMPILED, NNM_INTERPRETED}) {
    const Model model = Model::from_text("param n = 1\nneuron N { state x = 0 }\npopulation cells: N[n]",
                                         {.exposed = {"cells.x"}, .only_exposed = true, .code = code});
    for (size_t count = 1; count < 70; count += 3) {
      Simulation simulation(model, {.settings = {{"n", static_cast<double>(count)}}});
      const std::span values(reinterpret_cast<double*>(pages + page) - count, count);
      values.back() = static_cast<double>(count);
      simulation.variable("cells.x").write(values);
      values.back() = 0;
      simulation.variable("cells.x").read(values);
      EXPECT_EQ(values.back(), count);
    }
  }
  munmap(pages, 2 * page);
}

TEST(Host, HandlesOutliveWhatMadeThem) {
  const Variable x = simulate("state x = 3 mV").variable("x", "uV");
  EXPECT_DOUBLE_EQ(x.value(), 3000);
}

}  // namespace
}  // namespace nnm::testing
