#pragma once
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/codegen/engine.h"
#include "compiler/diagnostics/diagnostics.h"
#include "compiler/lower/lower.h"
#include "compiler/sema/elaborate.h"
#include "compiler/syntax/ast.h"
#include "runtime/device/device.h"
#include "runtime/simulation.h"

namespace nnm {

struct CompileOptions {
  std::vector<std::string> settings;                  ///< Each is `name=value`, for a parameter of the file.
  std::map<size_t, sema::Override::Numbers> numbers;  ///< For the settings, by place, whose text only describes them.
  sema::Embedding embedding;
  plan::Options plan;
  codegen::Execution execution = codegen::Execution::Adaptive;
  codegen::Target target;
  runtime::Geometry geometry;
  /// Tests put this in place of a GPU.
  std::function<std::unique_ptr<runtime::Device>(const kernel::Kernel&)> emulate_device;
};

enum class Stage : uint8_t { Ast, Model, Kernel, Llvm, Assembly, Ptx };

/// One model on its way from text to machine code.
class Compilation {
 public:
  Compilation(const std::filesystem::path& file, CompileOptions options);
  Compilation(std::string name, std::string text, CompileOptions options);
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;

  /// Each does the stages before it too, and gives whether there are still no errors.
  bool parse();
  bool elaborate();
  bool lower();

  /// Only once the stage has been reached.
  std::string print(Stage stage);
  const model::Model& model() const { return model_.value(); }
  const plan::Plan& plan() const { return plan_.value(); }
  const runtime::Program& program() const { return lowered_.value().program; }
  const lower::Lowered& lowered() const { return lowered_.value(); }
  const sema::Interface& interface() const { return interface_; }
  const CompileOptions& options() const { return options_; }

  /// After `lower`: starts generating code, which goes on while a simulation builds its network. Kernels that `base`
  /// has too use its code, so it must outlive this. From then on, any thread may instantiate.
  void start_code(const Compilation* base = nullptr);
  /// Starts the code if need be. The compilation must outlive the simulation.
  std::unique_ptr<runtime::Simulation> instantiate(runtime::Options options);
  void wait_for_code() const;
  /// Whether each kernel that is sure to repeat has its machine code by now.
  bool is_compiled() const;

  const Sources& sources() const { return sources_; }
  std::string_view text() const { return sources_.text(FileId{0}); }
  /// The imported files and those of the library that the model uses.
  std::vector<FileId> other_files() const;
  std::vector<Diagnostic> errors() const { return diagnostics_.sorted(); }
  /// Whether the fault is in the options rather than in the model.
  bool is_about_settings(const Diagnostic& error) const;
  /// A simulation's error, with its place in the source.
  Diagnostic locate(const runtime::Error& error) const;

 private:
  bool is_from_options(FileId file) const;
  std::string ptx() const;
  void start_device_code();

  CompileOptions options_;
  Sources sources_;
  Diagnostics diagnostics_;
  std::optional<ast::Block> tree_;
  std::optional<model::Model> model_;
  sema::Interface interface_;
  std::optional<plan::Plan> plan_;
  std::optional<lower::Lowered> lowered_;
  std::unique_ptr<codegen::Engine> engine_;
  const Compilation* base_ = nullptr;
  std::vector<runtime::Callable> callables_;
  std::vector<size_t> hot_routines_;  ///< Among the engine's.
};

}  // namespace nnm
