#include "compiler/codegen/backend.h"

#include <fmt/core.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include <mutex>
#include <stdexcept>

#include "compiler/codegen/vector_emitter.h"

namespace nnm::codegen {
namespace {

[[noreturn]] void throw_failure(const std::string& reason) {
  throw std::runtime_error("could not generate machine code: " + reason);
}

void initialise_llvm() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::install_fatal_error_handler([](void*, const char* reason, bool) { throw_failure(reason); });
  // LLVM's scheduler would undo `interleave`, and takes up to a fifth of the time to compile. Merging the tails of
  // blocks compares every failed check with every other, and only makes them smaller.
  const auto& options = llvm::cl::getRegisteredOptions();
  for (const char* name : {"enable-misched", "enable-tail-merge"})
    if (llvm::cl::Option* option = options.lookup(name)) option->addOccurrence(0, "", "false");
}

std::string host_features() {
  llvm::SubtargetFeatures features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) features.AddFeature(feature.first(), feature.second);
  return features.getString();
}

std::unique_ptr<llvm::TargetMachine> make_machine(const Target& target) {
  static std::once_flag initialised;
  std::call_once(initialised, initialise_llvm);
  const llvm::Triple host(llvm::sys::getProcessTriple());
  const llvm::Triple triple = target.triple.empty() ? host : llvm::Triple(llvm::Triple::normalize(target.triple));
  std::string ignored;
  const llvm::Target* family = llvm::TargetRegistry::lookupTarget(triple.str(), ignored);
  if (family == nullptr || (triple.getArch() != llvm::Triple::x86_64 && triple.getArch() != llvm::Triple::aarch64)) {
    throw std::invalid_argument(fmt::format("cannot generate code for the target `{}`", triple.str()));
  }
  // LLVM would print a warning and carry on.
  const std::unique_ptr<llvm::MCSubtargetInfo> generic(family->createMCSubtargetInfo(triple.str(), "", ""));
  if (!target.cpu.empty() && !generic->isCPUStringValid(target.cpu)) {
    throw std::invalid_argument(fmt::format("unknown processor `{}` for {}", target.cpu, triple.getArchName().str()));
  }
  const bool is_host = target.cpu.empty() && triple.getArch() == host.getArch();
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  // Higher levels give no faster code, and `None` gives code about half as fast.
  return std::unique_ptr<llvm::TargetMachine>(family->createTargetMachine(
      triple.str(), is_host ? llvm::sys::getHostCPUName() : llvm::StringRef(target.cpu), is_host ? host_features() : "",
      options, llvm::Reloc::PIC_, llvm::CodeModel::Small, llvm::CodeGenOptLevel::Less));
}

VectorUnit find_vector_unit(const llvm::TargetMachine& machine, int bits) {
  if (bits != 0 && bits != 128 && bits != 256 && bits != 512) {
    throw std::invalid_argument(fmt::format("vectors have 128, 256 or 512 bits, not {}", bits));
  }
  const bool is_x86 = machine.getTargetTriple().isX86();
  const auto has = [&](const char* feature) { return is_x86 && machine.getMCSubtargetInfo()->checkFeatures(feature); };
  if (is_x86 && !has("+64bit")) {
    throw std::invalid_argument(fmt::format("`{}` is not a 64-bit processor", machine.getTargetCPU().str()));
  }
  const int widest = has("+avx512f") ? 512 : has("+avx") ? 256 : 128;
  return {.bits = bits != 0 ? bits : widest, .has_mask_registers = has("+avx512f")};
}

/// A module that keeps LLVM's errors, which would otherwise be printed and end the process.
class Compilation {
 public:
  explicit Compilation(llvm::TargetMachine& machine) : machine_(machine), module_("nnm", context_) {
    module_.setTargetTriple(machine.getTargetTriple().str());
    module_.setDataLayout(machine.createDataLayout());
    context_.setDiagnosticHandlerCallBack(note_diagnostic, &errors_);
  }

  llvm::Module& module() { return module_; }

  std::string generate(llvm::CodeGenFileType type) {
    llvm::SmallString<0> bytes;
    llvm::raw_svector_ostream stream(bytes);
    llvm::legacy::PassManager passes;
    if (machine_.addPassesToEmitFile(passes, stream, nullptr, type)) throw_failure("the target cannot write this form");
    passes.run(module_);
    if (!errors_.empty()) throw_failure(errors_);
    return std::string(bytes);
  }

 private:
  static void note_diagnostic(const llvm::DiagnosticInfo* diagnostic, void* errors) {
    if (diagnostic->getSeverity() != llvm::DS_Error) return;
    llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
    llvm::DiagnosticPrinterRawOStream printer(stream);
    diagnostic->print(printer);
  }

  llvm::TargetMachine& machine_;
  std::string errors_;
  llvm::LLVMContext context_;
  llvm::Module module_;
};

}  // namespace

Backend::Backend(const Target& target)
    : machine_(make_machine(target)), unit_(find_vector_unit(*machine_, target.vector_bits)) {}

Backend::~Backend() = default;

void Backend::add_function(llvm::Module& module, const kernel::Kernel& kernel, const std::string& name) const {
  llvm::Function& function = VectorEmitter(kernel, module, name, unit_).emit_function();
  // Without these, most AVX-512 processors are given only half their width.
  function.addFnAttr("prefer-vector-width", std::to_string(unit_.bits));
  function.addFnAttr("min-legal-vector-width", std::to_string(unit_.bits));
  // Without a frame pointer LLVM cannot align the stack, and spilled vectors straddle cache lines.
  function.addFnAttr("frame-pointer", "all");
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyFunction(function, &stream)) throw_failure(faults);
}

std::string Backend::object(const kernel::Kernel& kernel) {
  Compilation compilation(*machine_);
  add_function(compilation.module(), kernel, entry_symbol);
  return compilation.generate(llvm::CodeGenFileType::ObjectFile);
}

std::string Backend::listing(std::span<const kernel::Kernel> kernels, Listing kind) {
  Compilation compilation(*machine_);
  for (const kernel::Kernel& kernel : kernels) add_function(compilation.module(), kernel, kernel.name);
  if (kind == Listing::Assembly) return compilation.generate(llvm::CodeGenFileType::AssemblyFile);
  std::string text;
  llvm::raw_string_ostream(text) << compilation.module();
  return text;
}

std::string listing(std::span<const kernel::Kernel> kernels, Listing kind, const Target& target) {
  return Backend(target).listing(kernels, kind);
}

int host_vector_bits() { return Backend(Target{}).vector_bits(); }

}  // namespace nnm::codegen
