// Mixing a definition's members into a group: a neuron into a population, a synapse into a connection, or a plasticity
// rule into either.
#pragma once
#include <memory>

#include "compiler/sema/quantities.h"

namespace nnm::sema {

/// A population or a connection while it is being made.
class Host : public std::enable_shared_from_this<Host> {
 public:
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  model::GroupId group() const { return group_; }

 protected:
  /// A value for a member, as an argument or as a line of the host's block.
  struct Given {
    Span name;
    const ast::Expr* value = nullptr;
    bool is_argument = false;
  };
  /// One definition, with the names that its code sees.
  struct Part {
    const ast::Definition* definition = nullptr;
    Scope* members = nullptr;
    Span use;
    std::optional<model::ExprId> is_enabled;  ///< Set for a rule.
    std::map<std::string, Given> arguments;
  };
  /// `Name` or `Name(arguments)`.
  struct Use {
    Definition definition;
    Span span;
    std::span<const ast::Argument> arguments;
  };

  Host(Context& context, ast::Name name) : context_(context), name_(std::move(name)) {}

  /// Checks `value`, and makes it the first value of the variable `own`.
  virtual void initialise(const Quantity& own, Span name, Operand value);
  /// The current element's part of an array that has one for each, for code that runs with the network. Synapses have
  /// no such part then, since they are stored in another order; so by default it is an error.
  virtual model::ExprId own_element(const Operand& array);

  GroupFacts& facts() { return context_.groups[group_]; }
  Use find_use(Scope& scope, const ast::Expr& use, ast::Definition::Kind kind);
  /// Takes a `let` or `member = value` of the host's block, and gives false for any other item.
  bool take_line(const ast::Item& item);
  /// Declares the members of the host's own model in `members_`.
  void add_model(const Use& use);
  void add_rule(const Use& use);
  /// Gives a variable the value that the block has for it, if any.
  bool apply_line(const std::string& member, Quantity& own);
  /// Resolves every variable, or with `lets` every member, and reports what was given for none.
  void resolve_members(bool lets);
  /// Runs `check`, and says with each error that it finds in the part's definition where that is used.
  void in_use(const Part& part, const std::function<void()>& check);

  Context& context_;
  ast::Name name_;
  model::GroupId group_{};
  Scope* members_ = nullptr;
  Scope* block_ = nullptr;  ///< What the lines of the host's block see.
  std::string prefix_;      ///< For the names of its variables, where a group has several hosts.
  bool is_real_ = true;     ///< False if it is made only to check its model.
  std::deque<Part> parts_;
  std::map<std::string, Given> lines_;
  std::vector<model::VariableId> bound_;  ///< Its entries in the context's `bound_parameters`.

 private:
  void declare_members(Part& part, const Use& use);
  Value resolve_member(const Part& part, const ast::Binding& binding);
  const Given* given_for(const Part& part, const std::string& member);
  std::optional<Value> text_parameter(Scope& scope, const Part& part, const ast::Binding& binding);
  void give(const Given& given, const std::string& member, Quantity& own);

  std::set<const Given*> used_;
  std::vector<std::pair<const Part*, const ast::Binding*>> declared_;
};

struct Mixing {
  std::optional<model::ExprId> is_enabled;  ///< Guards a rule's changes to its host.
  bool is_way_back = false;                 ///< That of `<->`, which adds only what depends on the direction.
};
/// Checks the equations and handlers of a definition, and adds them to the group of `members`.
void check_behaviour(Scope& members, const ast::Definition& definition, const Mixing& mixing = {});

/// Several equations for one variable add.
void add_equation(model::Model& model, model::Group& group, const model::Equation& equation);

/// Replaces the switches of rules that are never disabled, and the parameters that are bound to arguments.
void resolve_rule_settings(Context& context);

}  // namespace nnm::sema
