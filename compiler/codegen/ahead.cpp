#include "compiler/codegen/ahead.h"

#include <llvm/ExecutionEngine/JITLink/aarch64.h>
#include <llvm/ExecutionEngine/JITLink/x86_64.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Target/TargetMachine.h>

#include "compiler/codegen/backend.h"
#include "compiler/kernel/optimise.h"

namespace nnm::codegen {
namespace {

namespace jitlink = llvm::jitlink;
using llvm::orc::ExecutorAddr;

void throw_if(llvm::Error error) {
  if (error) throw std::runtime_error("could not link machine code: " + llvm::toString(std::move(error)));
}

/// Appends an object's code and constants, and gives the address of its entry.
uint64_t append(std::string& bytes, const std::string& object, const Placement& placement) {
  auto parsed = jitlink::createLinkGraphFromObject({object, entry_symbol});
  throw_if(parsed.takeError());
  jitlink::LinkGraph& graph = **parsed;
  for (jitlink::Symbol* symbol : graph.external_symbols())
    symbol->getAddressable().setAddress(ExecutorAddr(placement.find_function(symbol->getName())));

  // The graph's own order follows the addresses of its memory, and a build must give the same file each time.
  std::vector<jitlink::Block*> blocks;
  for (jitlink::Block* block : graph.blocks())
    if (block->getSection().getMemLifetime() != llvm::orc::MemLifetime::NoAlloc) blocks.push_back(block);
  std::ranges::sort(blocks, {}, [](const jitlink::Block* block) { return block->getSection().getOrdinal(); });
  uint64_t end = placement.address + bytes.size();
  for (jitlink::Block* block : blocks) {
    block->setAddress(ExecutorAddr(llvm::alignTo(end, block->getAlignment())));
    end = block->getAddress().getValue() + block->getSize();
  }
  for (jitlink::Block* block : blocks) {
    const llvm::MutableArrayRef<char> content = block->getMutableContent(graph);
    for (const jitlink::Edge& edge : block->edges())
      throw_if(graph.getTargetTriple().isX86() ? jitlink::x86_64::applyFixup(graph, *block, edge, nullptr)
                                               : jitlink::aarch64::applyFixup(graph, *block, edge));
    bytes.resize(block->getAddress().getValue() - placement.address);
    bytes.append(content.data(), content.size());
  }
  for (const jitlink::Symbol* symbol : graph.defined_symbols())
    if (symbol->hasName() && symbol->getName() == entry_symbol) return symbol->getAddress().getValue();
  throw std::logic_error("a kernel has no entry");
}

}  // namespace

AheadCode compile_ahead(std::vector<kernel::Kernel> kernels, const Target& target, const Placement& placement,
                        const std::vector<std::string>& candidate_features) {
  Backend backend(target);
  AheadCode code{.processor = backend.machine().getTargetCPU().str(), .vector_bits = backend.vector_bits()};
  for (const std::string& feature : candidate_features)
    if (backend.machine().getMCSubtargetInfo()->checkFeatures("+" + feature)) code.features.push_back(feature);
  for (kernel::Kernel& kernel : kernels) {
    kernel::optimise(kernel);
    code.entries.push_back(append(code.bytes, backend.object(kernel), placement));
  }
  return code;
}

}  // namespace nnm::codegen
