#include "compiler/codegen/linker.h"

#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>

#include <cmath>
#include <stdexcept>

#include "compiler/codegen/backend.h"

namespace nnm::codegen {
namespace {

namespace orc = llvm::orc;

void throw_if(llvm::Error error) {
  if (error) throw std::runtime_error("could not load machine code: " + llvm::toString(std::move(error)));
}

template <class T>
T value_of(llvm::Expected<T> expected) {
  throw_if(expected.takeError());
  return std::move(*expected);
}

/// What LLVM calls on processors that have no instruction for it.
orc::SymbolMap maths_symbols(orc::ExecutionSession& execution) {
  orc::SymbolMap symbols;
  const auto add = [&]<class Function>(const char* name, Function* function) {
    symbols[execution.intern(name)] = {orc::ExecutorAddr::fromPtr(function), llvm::JITSymbolFlags::Exported};
  };
  add("fma", static_cast<double (*)(double, double, double)>(std::fma));
  add("floor", static_cast<double (*)(double)>(std::floor));
  add("ceil", static_cast<double (*)(double)>(std::ceil));
  add("nearbyint", static_cast<double (*)(double)>(std::nearbyint));
  add("fmaf", fmaf);
  add("floorf", floorf);
  add("ceilf", ceilf);
  add("nearbyintf", nearbyintf);
  return symbols;
}

}  // namespace

struct Linker::Session {
  orc::ExecutionSession execution{
      value_of(orc::SelfExecutorProcessControl::Create(nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))};
  orc::ObjectLinkingLayer layer{execution};
  orc::JITDylib& maths = execution.createBareJITDylib("maths");
  std::string errors;
  int object_count = 0;
};

Linker::Linker() : session_(std::make_unique<Session>()) {
  session_->execution.setErrorReporter(
      [this](llvm::Error error) { session_->errors += llvm::toString(std::move(error)); });
  throw_if(session_->maths.define(orc::absoluteSymbols(maths_symbols(session_->execution))));
}

Linker::~Linker() { llvm::consumeError(session_->execution.endSession()); }

runtime::Entry Linker::load(const std::string& object) {
  orc::JITDylib& library = session_->execution.createBareJITDylib(std::to_string(session_->object_count++));
  library.addToLinkOrder(session_->maths);
  throw_if(session_->layer.add(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
  auto symbol = session_->execution.lookup({&library}, entry_symbol);
  // The lookup says only that linking failed; the cause went to the reporter.
  if (!symbol) {
    throw_if(llvm::joinErrors(symbol.takeError(), llvm::createStringError(std::exchange(session_->errors, {}))));
  }
  return symbol->getAddress().toPtr<runtime::Entry>();
}

}  // namespace nnm::codegen
