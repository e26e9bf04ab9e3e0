#include "compiler/sema/scope.h"

#include <algorithm>

#include "compiler/sema/context.h"
#include "compiler/sema/survey.h"

namespace nnm::sema {

bool attempt(const std::function<void()>& check) {
  try {
    check();
    return true;
  } catch (const Reported&) {
    return false;
  }
}

Symbol& Scope::declare(const ast::Name& name, std::function<Value()> resolve) {
  const auto [entry, is_new] = symbols_.try_emplace(name.text, Symbol{name.span, std::move(resolve)});
  if (is_new) return entry->second;
  if (entry->second.span == Span{})
    throw Reported(
        context.error(name.span, "duplicate-name", "`{}` is built in here, and cannot be declared", name.text)
            .help("choose another name"));
  throw Reported(context.error(name.span, "duplicate-name", "`{}` is declared twice", name.text)
                     .note(entry->second.span, "it is first declared here"));
}

Symbol& Scope::define(const ast::Name& name, Value value) {
  Symbol& symbol = declare(name, nullptr);
  symbol.value = std::move(value);
  return symbol;
}

Symbol* Scope::find_here(const std::string& name) {
  const auto entry = symbols_.find(name);
  return entry == symbols_.end() ? nullptr : &entry->second;
}

Symbol* Scope::find(const ast::Name& name) {
  if (context.survey != nullptr) context.survey->see_scope(*this, name);
  for (Scope* scope = this; scope != nullptr; scope = scope->parent_) {
    Symbol* found = scope->find_here(name.text);
    if (found != nullptr) return found;
    for (Scope* file : scope->imports_) {
      Symbol* imported = file->find_here(name.text);
      if (imported != nullptr && found != nullptr && imported != found)
        throw Reported(context
                           .error(name.span, "ambiguous-name", "two {} declare `{}`",
                                  scope->place.element ? "rules" : "imported files", name.text)
                           .note(found->span, "one declares it here")
                           .note(imported->span, "and the other here"));
      if (imported != nullptr) found = imported;
    }
    if (found != nullptr) return found;
  }
  return nullptr;
}

const Value& Scope::value_of(Symbol& symbol, const ast::Name& use) {
  if (context.survey != nullptr) context.survey->see_symbol(symbol, use);
  if (symbol.value) return *symbol.value;
  if (symbol.provisional && context.resolving == &symbol) return *symbol.provisional;
  if (symbol.is_resolving)
    throw Reported(context.error(use.span, "circular-definition", "`{}` is defined in terms of itself", use.text)
                       .note(symbol.span, "its definition starts here"));
  if (!symbol.resolve) throw Reported();
  const auto resolve = std::exchange(symbol.resolve, nullptr);
  symbol.is_resolving = true;
  const Symbol* outer = std::exchange(context.resolving, &symbol);
  attempt([&] { symbol.value = resolve(); });
  context.resolving = outer;
  symbol.is_resolving = false;
  if (!symbol.value) throw Reported();
  if (context.survey != nullptr) context.survey->see_symbol(symbol, use);
  return *symbol.value;
}

std::vector<std::string> Scope::names_here() const {
  std::vector<std::string> names;
  for (const auto& [name, symbol] : symbols_) names.push_back(name);
  return names;
}

std::vector<std::string> Scope::visible_names() const {
  std::vector<std::string> names;
  const auto take = [&](const Scope* scope) { std::ranges::move(scope->names_here(), std::back_inserter(names)); };
  for (const Scope* scope = this; scope != nullptr; scope = scope->parent_) {
    take(scope);
    std::ranges::for_each(scope->imports_, take);
  }
  return names;
}

void Scope::add(Span span, decltype(model::Statement::node) node) const {
  place.block->push_back({span, std::move(node)});
}

}  // namespace nnm::sema
