// The C++ interface of NNM: the C interface with ownership and exceptions. nnm.h says what each call does.
#pragma once
#include <algorithm>
#include <exception>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "nnm/nnm.h"

namespace nnm {
// Keeps these names apart from those inside the library, in a program that links it statically.
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  struct Diagnostic {
    std::string kind, message, help, file;
    uint32_t line = 0, column = 0;
    std::string text, coloured_text;
  };

  explicit Error(const nnm_error& error) : std::runtime_error(error.text), status(error.status) {
    for (const nnm_diagnostic& each : std::span(error.diagnostics, error.count))
      diagnostics.push_back(
          {each.kind, each.message, each.help, each.file, each.line, each.column, each.text, each.coloured_text});
  }

  nnm_status status;
  std::vector<Diagnostic> diagnostics;
};

/// Numbers in row-major order. One number has no shape. In an array that you give, no shape also means one axis.
struct Array {
  Array() = default;
  Array(double value) : values{value} {}
  Array(std::vector<double> values, std::vector<int64_t> shape = {})
      : values(std::move(values)), shape(std::move(shape)) {}
  explicit Array(const nnm_array& array)
      : values(array.values, array.values + array.count), shape(array.shape, array.shape + array.rank) {}

  nnm_array view() const {
    nnm_array array{values.data(), values.size(), static_cast<int>(shape.size()), {}};
    std::copy_n(shape.begin(), std::min<size_t>(shape.size(), NNM_MOST_AXES), array.shape);
    return array;
  }

  std::vector<double> values;
  std::vector<int64_t> shape;
};

struct Result : Array {
  explicit Result(const nnm_result& result)
      : Array(result.array), name(result.name), unit(result.unit), text(result.text), type(result.type) {
    if (result.integers != nullptr) integers.assign(result.integers, result.integers + result.array.count);
  }

  std::string name, unit, text;
  nnm_type type;
  std::vector<int64_t> integers;
};

/// `{"tau", "10 ms"}`, `{"tau", 10.0, "ms"}` or `{"pattern", Array(values), "pA"}`.
struct Setting {
  std::string name;
  std::variant<std::string, double, Array> value;
  std::string unit = {};
};

struct ModelOptions {
  std::vector<Setting> settings = {};
  std::vector<std::string> exposed = {};
  bool only_exposed = false;
  std::vector<std::string> functions = {};
  nnm_precision precision = NNM_F64;
  nnm_code code = NNM_ADAPTIVE;
  std::filesystem::path checkpoint = {};
  nnm_device device = NNM_CPU;
};

/// An exception in a callback cancels the run, and comes out of the call that began it.
struct SimulationOptions {
  std::vector<Setting> settings = {};
  std::optional<uint64_t> seed = {};
  int threads = 0;
  std::filesystem::path output_folder = {};
  bool overwrite = false;
  nnm_format format = NNM_CSV;
  std::function<void(std::string_view line)> on_print = {};
  std::function<void(const Result& report)> on_report = {};
  std::function<void(double time, double fraction)> on_progress = {};
};

struct Summary {
  uint64_t seed = 0;
  double dt = 0, time = 0;
  bool has_time_unit = true;
  int64_t neurons = 0, synapses = 0, spikes = 0;
  double bytes = 0;
  bool is_compiled = false;
  double build_seconds = 0, simulate_seconds = 0;
  std::vector<Result> parameters = {}, reports = {};
  std::vector<std::string> files = {};
};

/// They last until the population's spikes are next taken.
struct Spikes {
  std::span<const double> times;
  std::span<const int32_t> neurons;
};

using Function = std::function<void(std::span<const nnm_array> arguments, std::span<double> result)>;

namespace detail {

inline void check(nnm_status status) {
  if (status != NNM_OK) throw Error(*nnm_last_error());
}

inline Summary copy_of(const nnm_summary& plain) {
  return {plain.seed,
          plain.dt,
          plain.time,
          plain.has_time_unit,
          plain.neurons,
          plain.synapses,
          plain.spikes,
          plain.bytes,
          plain.is_compiled,
          plain.build_seconds,
          plain.simulate_seconds,
          std::vector<Result>(plain.parameters, plain.parameters + plain.parameter_count),
          std::vector<Result>(plain.reports, plain.reports + plain.report_count),
          std::vector<std::string>(plain.files, plain.files + plain.file_count)};
}

/// Options as C takes them. They point into the originals, and into this.
class Borrowed {
 public:
  const nnm_setting* settings(const std::vector<Setting>& settings) {
    for (const auto& [name, value, unit] : settings) {
      nnm_setting& setting = settings_.emplace_back(nnm_setting{name.c_str(), nullptr, 0, nullptr, unit.c_str()});
      if (const auto* text = std::get_if<std::string>(&value)) setting.text = text->c_str();
      if (const auto* number = std::get_if<double>(&value)) setting.value = *number;
      if (const auto* array = std::get_if<Array>(&value)) setting.array = &arrays_.emplace_back(array->view());
    }
    return settings_.data();
  }

  nnm_model_options options(const ModelOptions& given) {
    return {settings(given.settings), given.settings.size(), texts(given.exposed),
            given.exposed.size(),     given.only_exposed,    texts(given.functions),
            given.functions.size(),   given.precision,       given.code,
            given.checkpoint.c_str(), given.device};
  }

 private:
  const char* const* texts(const std::vector<std::string>& texts) {
    std::vector<const char*>& list = lists_.emplace_back();
    for (const std::string& text : texts) list.push_back(text.c_str());
    return list.data();
  }

  std::vector<nnm_setting> settings_;
  std::list<nnm_array> arrays_;
  std::list<std::vector<const char*>> lists_;
};

/// A simulation, and what its callbacks need. Variables and procedures share it, so that they cannot dangle.
struct Instance {
  explicit Instance(SimulationOptions options) : options(std::move(options)) {}
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance() { nnm_destroy(handle); }

  template <class Callback>
  bool attempt(Callback callback) noexcept {
    try {
      callback();
    } catch (...) {
      if (!thrown) thrown = std::current_exception();
    }
    return !thrown;
  }
  template <auto callback, class... Arguments>
  static void tell(void* user, const Arguments&... arguments) {
    auto& self = *static_cast<Instance*>(user);
    if (!self.attempt([&] { (self.options.*callback)(arguments...); })) nnm_cancel(self.handle);
  }
  void check(nnm_status status) {
    if (!thrown) return detail::check(status);
    // If the call ended before it saw the callback's cancellation, a run of no steps uses that up.
    if (status == NNM_OK) status = nnm_step(handle, 0);
    std::rethrow_exception(std::exchange(thrown, nullptr));
  }

  nnm_simulation* handle = nullptr;
  SimulationOptions options;
  std::list<std::pair<Instance*, Function>> functions;
  std::exception_ptr thrown;
};

}  // namespace detail

/// Copies share one model, and any thread may use it.
class Model {
 public:
  /// Takes over a model from the C interface.
  explicit Model(nnm_model* model) : model_(model, nnm_destroy_model) {}

  static Model from_file(const std::filesystem::path& path, const ModelOptions& options = {}) {
    return compile(nnm_compile_file, path.c_str(), options);
  }
  static Model from_text(const std::string& text, const ModelOptions& options = {}) {
    return compile(nnm_compile_text, text.c_str(), options);
  }
  /// The model in a library that `nnmc build` made.
  static Model built(const std::vector<Setting>& settings = {}) {
    const auto load = [](const char*, const nnm_model_options* options, nnm_model** model) {
      return nnm_load_built(options, model);
    };
    return compile(load, nullptr, {settings});
  }

  std::span<const nnm_item> items() const {
    size_t count = 0;
    const nnm_item* first = nnm_items(handle(), &count);
    return {first, count};
  }
  const nnm_model* handle() const { return model_.get(); }

 private:
  static Model compile(decltype(nnm_compile_file)* how, const char* source, const ModelOptions& options) {
    detail::Borrowed borrowed;
    const nnm_model_options plain = borrowed.options(options);
    nnm_model* model = nullptr;
    detail::check(how(source, &plain, &model));
    return Model(model);
  }

  std::shared_ptr<nnm_model> model_;
};

class Variable {
 public:
  const nnm_item& item() const { return *nnm_describe(variable_); }

  void read(std::span<double> values) const { owner_->check(nnm_read(variable_, values.data(), values.size())); }
  Array read() const {
    nnm_array array;
    owner_->check(nnm_read_array(variable_, &array));
    return Array(array);
  }
  /// Of a variable with one element.
  double value() const {
    double value = 0;
    read({&value, 1});
    return value;
  }

  void write(std::span<const double> values) const {
    owner_->check(nnm_write(variable_, values.data(), values.size()));
  }
  void write(std::initializer_list<double> values) const { write(std::span(values)); }
  void write(double value) const { write({&value, 1}); }

 private:
  friend class Simulation;
  Variable(std::shared_ptr<detail::Instance> owner, nnm_variable* variable)
      : owner_(std::move(owner)), variable_(variable) {}

  std::shared_ptr<detail::Instance> owner_;
  nnm_variable* variable_;
};

class Simulation {
 public:
  explicit Simulation(const Model& model, SimulationOptions options = {})
      : self_(std::make_shared<Instance>(std::move(options))) {
    const SimulationOptions& given = self_->options;
    detail::Borrowed borrowed;
    nnm_simulation_options plain{};
    plain.settings = borrowed.settings(given.settings);
    plain.setting_count = given.settings.size();
    plain.has_seed = given.seed.has_value();
    plain.seed = given.seed.value_or(0);
    plain.threads = given.threads;
    plain.output_folder = given.output_folder.c_str();
    plain.overwrite = given.overwrite;
    plain.format = given.format;
    plain.user = self_.get();
    if (given.on_print)
      plain.on_print = [](void* user, const char* line) { Instance::tell<&SimulationOptions::on_print>(user, line); };
    if (given.on_report)
      plain.on_report = [](void* user, const nnm_result* report) {
        Instance::tell<&SimulationOptions::on_report>(user, Result(*report));
      };
    if (given.on_progress)
      plain.on_progress = [](void* user, double time, double fraction) {
        Instance::tell<&SimulationOptions::on_progress>(user, time, fraction);
      };
    detail::check(nnm_create(model.handle(), &plain, &self_->handle));
  }
  Simulation(Simulation&&) = default;
  Simulation& operator=(Simulation&&) = default;

  void build() { self_->check(nnm_build(handle())); }
  void execute() { self_->check(nnm_execute(handle())); }
  void step(int64_t steps = 1) { self_->check(nnm_step(handle(), steps)); }
  void run(double seconds) { self_->check(nnm_run(handle(), seconds)); }
  void finish() { self_->check(nnm_finish(handle())); }
  void cancel() const { nnm_cancel(handle()); }
  double time() const { return nnm_time(handle()); }

  void save(const std::filesystem::path& path) { self_->check(nnm_save(handle(), path.c_str())); }
  void restore(const std::filesystem::path& path) { self_->check(nnm_restore(handle(), path.c_str())); }

  /// With no unit given, in the one that the model declares.
  Variable variable(const std::string& path, const char* unit = nullptr) {
    nnm_variable* variable = nullptr;
    self_->check(nnm_find_variable(handle(), path.c_str(), unit, &variable));
    return {self_, variable};
  }

  void inject(const char* population, std::span<const int32_t> neurons) {
    self_->check(nnm_inject(handle(), population, neurons.data(), neurons.size()));
  }
  void inject(const char* population, std::initializer_list<int32_t> neurons) {
    inject(population, std::span(neurons));
  }
  void listen(const char* population) { self_->check(nnm_listen(handle(), population)); }
  Spikes take_spikes(const char* population) {
    nnm_spikes spikes;
    self_->check(nnm_take_spikes(handle(), population, &spikes));
    return {{spikes.times, spikes.count}, {spikes.neurons, spikes.count}};
  }

  Result call(const std::string& name, const std::vector<Array>& arguments = {}) {
    nnm_procedure* procedure = nullptr;
    self_->check(nnm_find_procedure(handle(), name.c_str(), &procedure));
    std::vector<nnm_array> views;
    for (const Array& argument : arguments) views.push_back(argument.view());
    nnm_result result;
    self_->check(nnm_call(procedure, views.data(), views.size(), &result));
    return Result(result);
  }

  /// An exception in the function fails the run, and comes out of the call that began it.
  void define(const std::string& name, Function function) {
    const auto call = [](void* user, const nnm_array* arguments, size_t count, double* result, size_t result_count) {
      auto& entry = *static_cast<std::pair<Instance*, Function>*>(user);
      return entry.first->attempt([&] { entry.second({arguments, count}, {result, result_count}); });
    };
    auto& entry = self_->functions.emplace_back(self_.get(), std::move(function));
    self_->check(nnm_define(handle(), name.c_str(), call, &entry));
  }

  Summary summary() const {
    nnm_summary plain;
    self_->check(nnm_summarise(handle(), &plain));
    return detail::copy_of(plain);
  }
  std::string explain() const {
    const char* text = nullptr;
    self_->check(nnm_explain(handle(), &text));
    return text;
  }
  std::string outline() const {
    const char* text = nullptr;
    self_->check(nnm_outline(handle(), &text));
    return text;
  }

  nnm_simulation* handle() const { return self_->handle; }

 private:
  using Instance = detail::Instance;
  std::shared_ptr<Instance> self_;
};

inline std::string emit(const std::filesystem::path& path, nnm_stage stage, const ModelOptions& options = {}) {
  detail::Borrowed borrowed;
  const nnm_model_options plain = borrowed.options(options);
  const char* text = nullptr;
  detail::check(nnm_emit(path.c_str(), &plain, stage, &text));
  return text;
}

}  // namespace v1
}  // namespace nnm
