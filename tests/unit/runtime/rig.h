// Builds a `Program` whose kernels are C++ functions, standing in for the compiler.
#pragma once
#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/simulation.h"

namespace nnm::runtime::testing {

inline constexpr double ms = 1e-3;

/// Leaky neurons: each step does `v = v * decay + drive`, collects the inbox, and fires and resets above `threshold`.
/// The defaults make a counter.
struct Cells {
  int64_t size = 1;
  double decay = 1, drive = 0, threshold = 1e300;
  int64_t hold_steps = 0;
  bool has_inbox = true, is_single = false;
  std::function<double(int64_t neuron)> initial;
  /// If set, how often each neuron fires, in place of the threshold.
  std::function<int32_t(int64_t neuron, int64_t step)> fires;
  /// If set, where the kernel fails a check.
  std::function<bool(int64_t neuron, int64_t step)> fails;
};

struct Slice {
  uint32_t population = 0;
  int64_t start = 0, count = -1, stride = 1;  ///< A count of -1 is the whole population.
};

using PairFunction = std::function<double(int32_t pre, int32_t post, int64_t place)>;

struct Link {
  Slice source, target;
  Rule rule = Rule::All;
  double argument = 0;
  std::vector<int64_t> pre, post;
  bool repeats = false;
  std::function<bool(int32_t pre, int32_t post)> where;
  double weight = 1, delay = 0;
  PairFunction weights, delays;
  bool assigns_weight = false, assigns_delay = false;
};

class Rig {
 public:
  using Kernel = std::function<Status(Slot* arguments, double* details)>;

  Rig();
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  Program program;
  Options options;
  double dt = 0.1 * ms;

  // Declarations.
  SlotIndex add_slot(Slot value = {.integer = 0});
  KernelIndex add_kernel(Kernel kernel);
  Operand add_real(double value, Unit unit = {});
  Operand add_reals(const std::vector<double>& values, Unit unit = {}, std::vector<int64_t> shape = {});
  Operand add_integers(const std::vector<int64_t>& values);
  uint32_t add(const Cells& cells);
  uint32_t add(const Link& link);
  uint32_t add_replay(int64_t size, const std::vector<double>& times, const std::vector<int64_t>& indices = {});
  void add_background(Slice target, double rate, double weight);
  uint32_t add_spike_recording(uint32_t population, const std::string& name);
  uint32_t add_voltage_recording(uint32_t population, const std::vector<int64_t>& neurons, int64_t interval);

  const Layout& configure();
  const Schedule& build();
  /// Configures and builds, if that has not been done, and runs `statements`.
  void execute(const std::function<void()>& statements);
  /// The error that `execute` ends with; the test fails if there is none.
  Error error_of(const std::function<void()>& statements = [] {});
  Simulation& simulation() { return *simulation_; }

  // Statements.
  Slot serve(Service service, std::vector<Slot> arguments);
  void run(int64_t steps, int64_t until = -1) { serve(Service::Run, {{.integer = steps}, {.integer = until}}); }
  void record(uint32_t recording) { serve(Service::Record, {{.integer = recording}}); }
  std::vector<double> read(uint32_t connection, SynapseField field);
  void write(uint32_t connection, SynapseField field, std::vector<double> values);
  void set_times(uint32_t replay, const std::vector<double>& times);
  Slot& operator[](SlotIndex slot) { return globals_[slot]; }
  std::vector<double> voltages(uint32_t population);

  /// Sends recordings to a fresh temporary folder.
  void use_folder();
  std::string file(const std::string& name) const;

 private:
  SelectionInfo select(Slice slice);
  KernelIndex add_pair_kernel(PairFunction function);
  Operand add_array(std::vector<Slot> values, Operand::Type type, const std::vector<int64_t>& shape);
  template <class Real>
  Status step(const Cells& cells, uint32_t population, Slot* arguments, double* details);

  std::vector<Slot> first_values_;
  std::deque<std::vector<Slot>> arrays_;
  std::deque<Kernel> kernels_;
  std::vector<std::function<void()>> initialisers_;
  std::function<void()> statements_;
  Slot* globals_ = nullptr;
  std::optional<Simulation> simulation_;
  const Schedule* schedule_ = nullptr;
};

/// A fixed number in [0, 1) for its arguments.
double scatter(uint64_t a, uint64_t b = 0, uint64_t c = 0);

}  // namespace nnm::runtime::testing
