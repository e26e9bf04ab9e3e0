#include "compiler/codegen/backend.h"

#include <fmt/core.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include <stdexcept>

#include "compiler/codegen/passes.h"
#include "compiler/codegen/translation.h"
#include "compiler/codegen/vector_emitter.h"

namespace nnm::codegen {
namespace {

std::string host_features() {
  llvm::SubtargetFeatures features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) features.AddFeature(feature.first(), feature.second);
  return features.getString();
}

std::unique_ptr<llvm::TargetMachine> make_machine(const Target& target) {
  initialise_llvm();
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
  return {.bits = bits != 0 ? bits : widest,
          .has_mask_registers = has("+avx512f"),
          .has_fast_gathers = has("+avx512f") && has("+fast-gather")};
}

void finish(llvm::Module& module) {
  promote_variables(module);
  for (const llvm::Function& function : module) verify(function);
}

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
  cut_if_long(function);
}

std::string Backend::object(const kernel::Kernel& kernel) {
  Translation translation(*machine_);
  add_function(translation.module(), kernel, entry_symbol);
  finish(translation.module());
  return translation.generate(llvm::CodeGenFileType::ObjectFile);
}

std::string Backend::listing(std::span<const kernel::Kernel> kernels, Listing kind) {
  Translation translation(*machine_);
  for (const kernel::Kernel& kernel : kernels) add_function(translation.module(), kernel, kernel.name);
  finish(translation.module());
  if (kind == Listing::Assembly) return translation.generate(llvm::CodeGenFileType::AssemblyFile);
  std::string text;
  llvm::raw_string_ostream(text) << translation.module();
  return text;
}

std::string listing(std::span<const kernel::Kernel> kernels, Listing kind, const Target& target) {
  return Backend(target).listing(kernels, kind);
}

int host_vector_bits() { return Backend(Target{}).vector_bits(); }

}  // namespace nnm::codegen
