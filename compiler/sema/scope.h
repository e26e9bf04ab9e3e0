#pragma once
#include <functional>
#include <map>
#include <string>

#include "compiler/sema/value.h"

namespace nnm::sema {

class Context;

/// Unwinds to the enclosing declaration or statement once an error has been reported. It is also thrown, silently,
/// on each use of a name whose declaration failed, so that one mistake gives one message.
struct Reported {
  Reported() = default;
  template <class Diagnostic>
  explicit Reported(const Diagnostic& /*reported*/) {}
};

/// Runs `check`, and gives whether it ended without an error.
bool attempt(const std::function<void()>& check);

/// Where an expression stands, which decides what it may do.
struct Place {
  enum class Kind : uint8_t { Declaration, Equation, Handler, SpikeBlock, Statement };

  Kind kind = Kind::Declaration;
  std::string stream;                     ///< Names the random draws made here.
  std::optional<model::GroupId> element;  ///< Set where code is written for one element of this group.
  model::Block* block = nullptr;          ///< Receives the statements.
  bool in_loop = false;
};

/// A name's meaning, worked out on first use so that declarations may come in any order.
struct Symbol {
  Span span;
  std::function<Value()> resolve;
  std::optional<Value> value;
  /// What its own definition, but no other that this leads to, may read as its value.
  std::optional<Value> provisional;
  bool is_resolving = false;
  bool is_report = false;
  mutable bool is_read_by_member = false;
  /// Set for a value that exists only once the statements have passed this span.
  std::optional<Span> made_by_statement;
};

class Scope {
 public:
  Scope(Context& context, Scope* parent, Place place) : context(context), place(std::move(place)), parent_(parent) {}
  /// A scope inside `parent`, in the same place.
  explicit Scope(Scope* parent) : Scope(parent->context, parent, parent->place) {}
  Scope(Scope* parent, Place place) : Scope(parent->context, parent, std::move(place)) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  /// Reports a name that this scope has already.
  Symbol& declare(const ast::Name& name, std::function<Value()> resolve);
  Symbol& define(const ast::Name& name, Value value);
  /// Makes the names of another file visible here, below this scope's own.
  void import(Scope& file) { imports_.push_back(&file); }

  Symbol* find_here(const std::string& name);
  /// Also in imports and enclosing scopes.
  Symbol* find(const ast::Name& name);
  Symbol* find_outside(const ast::Name& name) { return parent_ != nullptr ? parent_->find(name) : nullptr; }
  Scope* parent() const { return parent_; }
  const Value& value_of(Symbol& symbol, const ast::Name& use);

  /// Whether an unknown name here could be the result of an earlier error.
  bool is_incomplete() const { return may_lack_names || (parent_ != nullptr && parent_->is_incomplete()); }
  std::vector<std::string> names_here() const;
  std::vector<std::string> visible_names() const;

  void add(Span span, decltype(model::Statement::node) node) const;

  Context& context;
  Place place;
  bool may_lack_names = false;  ///< Set if an import failed.

 private:
  Scope* parent_;
  std::vector<Scope*> imports_;
  std::map<std::string, Symbol, std::less<>> symbols_;
};

}  // namespace nnm::sema
