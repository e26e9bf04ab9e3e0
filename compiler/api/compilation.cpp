#include "compiler/api/compilation.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <future>

#include "compiler/api/deep_stack.h"
#include "compiler/api/memory_watch.h"
#include "compiler/codegen/ptx.h"
#include "compiler/kernel/optimise.h"
#include "compiler/lower/device/device.h"
#include "compiler/model/print.h"
#include "compiler/syntax/nmodl/translate.h"
#include "compiler/syntax/parse.h"
#include "compiler/syntax/read_file.h"
#include "runtime/device/abi.h"

namespace nnm {
namespace {

constexpr const char* setting_source = "--set";

std::vector<uint32_t> entries_of(const sema::Interface& interface) {
  std::vector<uint32_t> entries;
  for (const auto& variable : interface.variables) {
    entries.push_back(variable.read);
    if (variable.write) entries.push_back(*variable.write);
  }
  for (const auto& procedure : interface.procedures) entries.push_back(procedure.number);
  return entries;
}

bool is_same(const kernel::Kernel& a, const kernel::Kernel& b) {
  return a.body == b.body && a.instructions == b.instructions;
}

void run_stage(Diagnostics& diagnostics, const std::function<void()>& stage) try {
  on_deep_stack([&] {
    const MemoryWatch watch;
    stage();
  });
} catch (const std::bad_alloc&) {
  diagnostics.error(std::nullopt, "out-of-memory", "compiling this model needs more memory than is available")
      .help("use fewer populations, connections and statements: one array or loop can stand for many");
}

/// Says what to do with a file that a model would use.
void refuse_other_formats(const std::string& name, Diagnostics& diagnostics) {
  const auto refuse = [&](std::string_view what, std::string advice) {
    diagnostics.error(std::nullopt, "not-a-model", fmt::format("`{}` is {}, not a model", name, what))
        .help(std::move(advice));
  };
  if (nmodl::is_mechanism_file(name))
    refuse("an NMODL mechanism", "check it with `nnmc import FILE`, or use it in a model with `import \"FILE\"`");
  if (name.ends_with(".swc")) refuse("the shape of a cell", "use it in a neuron with `morphology(\"FILE\")`");
}

}  // namespace

Compilation::Compilation(const std::filesystem::path& file, CompileOptions options) : options_(std::move(options)) {
  syntax::read_file(sources_, file, std::nullopt, diagnostics_);
}

Compilation::Compilation(std::string name, std::string text, CompileOptions options) : options_(std::move(options)) {
  sources_.add(std::move(name), std::move(text));
}

bool Compilation::parse() {
  if (tree_ || !diagnostics_.empty()) return diagnostics_.empty();
  refuse_other_formats(sources_.name(FileId{0}), diagnostics_);
  if (diagnostics_.empty())
    run_stage(diagnostics_, [&] { tree_ = syntax::parse_file(sources_, FileId{0}, diagnostics_); });
  return diagnostics_.empty();
}

bool Compilation::elaborate() {
  if (!parse() || model_) return diagnostics_.empty();
  std::vector<sema::Override> overrides;
  for (size_t place = 0; place < options_.settings.size(); ++place) {
    const FileId file = sources_.add(setting_source, options_.settings[place]);
    const std::string_view text = sources_.text(file);
    const auto end = static_cast<uint32_t>(text.size());
    const auto sign = static_cast<uint32_t>(std::min(text.find('='), text.size()));
    if (sign == end)
      diagnostics_.error(Span{file, 0, end}, "bad-setting", "a setting needs a name and a value")
          .help("write `name=value`");
    else
      overrides.push_back(
          {boost::trim_copy(std::string(text.substr(0, sign))), {file, 0, sign}, {file, sign + 1, end}});
    if (options_.numbers.contains(place)) overrides.back().numbers = options_.numbers.at(place);
  }
  run_stage(diagnostics_, [&] {
    model_ =
        sema::elaborate(sources_, FileId{0}, tree_.value(), overrides, options_.embedding, interface_, diagnostics_);
  });
  return diagnostics_.empty();
}

bool Compilation::lower() {
  if (!elaborate() || lowered_) return diagnostics_.empty();
  run_stage(diagnostics_, [&] {
    try {
      if (options_.plan.is_for_device) lower::check_for_device(model_.value());
      plan_ = plan::make_plan(model_.value(), options_.plan, diagnostics_);
      if (plan_) lowered_ = lower::lower(model_.value(), *plan_, entries_of(interface_), options_.geometry);
    } catch (const lower::NotForDevice& refusal) {
      diagnostics_.error(refusal.span, "not-on-gpu", "a GPU cannot run " + refusal.what)
          .help("run this model on the CPU");
    }
  });
  return diagnostics_.empty();
}

std::string Compilation::print(Stage stage) {
  if (stage == Stage::Ast) return syntax::print(tree_.value());
  if (stage == Stage::Model) return model::print(model());
  if (stage == Stage::Ptx) return ptx();
  std::vector<kernel::Kernel> kernels;
  for (const auto& routine : lowered_.value().routines) kernel::optimise(kernels.emplace_back(routine.kernel));
  if (stage != Stage::Kernel)
    return codegen::listing(kernels, stage == Stage::Llvm ? codegen::Listing::Llvm : codegen::Listing::Assembly,
                            options_.target);
  std::string text;
  for (const kernel::Kernel& each : kernels) text += kernel::print(each);
  if (lowered().steps_on_device) text += kernel::print(*lowered().steps_on_device);
  return text;
}

std::string Compilation::ptx() const {
  return codegen::write_ptx(lowered().steps_on_device.value(), options_.geometry.block_threads);
}

/// The code is written when the first simulation needs it, or taken from the base.
void Compilation::start_device_code() {
  const kernel::Kernel& kernel = lowered().steps_on_device.value();
  const auto device = std::make_shared<runtime::DeviceProgram>(*program().device);
  lowered_.value().program.device = device;
  if (base_ != nullptr && is_same(base_->lowered().steps_on_device.value(), kernel)) {
    device->open = base_->program().device->open;
  } else if (options_.emulate_device) {
    device->open = [this, &kernel] { return options_.emulate_device(kernel); };
  } else {
    const auto write = [kernel, threads = options_.geometry.block_threads] {
      std::string text;
      on_deep_stack([&] { text = codegen::write_ptx(kernel, threads); });
      return text;
    };
    device->open = [text = std::async(std::launch::deferred, write).share(),
                    threads = options_.geometry.block_threads] { return runtime::open_cuda(text.get(), threads); };
  }
}

void Compilation::start_code(const Compilation* base) {
  const MemoryWatch watch;
  const auto& own = lowered().routines;
  base_ = base;
  if (program().device) start_device_code();
  callables_.resize(own.size());
  std::vector<codegen::Routine> routines;
  for (size_t index = 0; index < own.size(); ++index) {
    const kernel::Kernel& kernel = own[index].kernel;
    const bool has_peer = base != nullptr && index < base->callables_.size();
    if (has_peer && is_same(base->lowered().routines[index].kernel, kernel))
      callables_[index] = base->callables_[index];
    else
      routines.push_back({kernel, own[index].repeats});
  }
  for (size_t index = 0; index < routines.size(); ++index)
    if (routines[index].is_hot) hot_routines_.push_back(index);
  // Starting LLVM for the values of parameters would take longer than all the rest.
  const bool is_shared = base != nullptr && routines.size() == 1 && options_.execution == codegen::Execution::Compile;
  engine_ = std::make_unique<codegen::Engine>(routines, is_shared ? codegen::Execution::Adaptive : options_.execution,
                                              options_.target);
  auto next = engine_->callables().begin();
  for (runtime::Callable& callable : callables_)
    if (callable.entry == nullptr) callable = *next++;
}

std::unique_ptr<runtime::Simulation> Compilation::instantiate(runtime::Options options) {
  if (!engine_) start_code();
  return std::make_unique<runtime::Simulation>(program(), callables_, std::move(options));
}

void Compilation::wait_for_code() const {
  if (base_ != nullptr) base_->wait_for_code();
  engine_->wait();
}

bool Compilation::is_compiled() const {
  return (base_ == nullptr || base_->is_compiled()) &&
         std::ranges::all_of(hot_routines_, [&](size_t routine) { return engine_->is_compiled(routine); });
}

bool Compilation::is_from_options(FileId file) const {
  return file != 0 && (sources_.name(file) == setting_source || sources_.name(file) == sema::host_source);
}

std::vector<FileId> Compilation::other_files() const {
  std::vector<FileId> files;
  for (FileId file = 1; file < sources_.size(); ++file)
    if (!is_from_options(file)) files.push_back(file);
  return files;
}

bool Compilation::is_about_settings(const Diagnostic& error) const {
  return error.span && is_from_options(error.span->file);
}

Diagnostic Compilation::locate(const runtime::Error& error) const {
  Diagnostic diagnostic{.kind = error.kind, .message = error.what(), .advice = error.advice};
  if (error.site && lowered_.value().sites.at(*error.site) != Span{}) diagnostic.span = lowered_->sites[*error.site];
  return diagnostic;
}

}  // namespace nnm
