// A host's function is a procedure whose body asks the host, so it is called where and as often as any other would be.
#include <algorithm>

#include "compiler/sema/arrays.h"
#include "compiler/sema/calls.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/host_text.h"
#include "compiler/sema/procedures.h"

namespace nnm::sema {
namespace {

/// No model can spell it.
constexpr const char* hidden_name = " host";

struct HostFunction {
  ast::ExprPtr call, result;  ///< The two sides of its signature. The second is optional.
  std::vector<HostType> arguments;
  HostType result_type;
  ast::Procedure procedure;
};

void check_argument(Context& context, const HostFunction& function, size_t position, const Operand& given) {
  const HostType& wanted = function.arguments[position];
  const Span call = procedure_facts(context).open.back()->call;
  const std::string subject = fmt::format("argument {} of `{}`", position + 1, function.procedure.name.text);
  if (const size_t rank = context.model[given.expr].rank; rank != wanted.axes.size())
    throw Reported(context.error(call, "wrong-shape", "the host takes {} axes in {}, but it has {}", wanted.axes.size(),
                                 subject, rank));
  if (!context.dimensions.unify(given.measure.dimension, wanted.measure.dimension))
    throw Reported(context.error(call, "unit-mismatch", "the host takes {} in {}, but it has {}",
                                 describe(context, wanted.measure), subject, describe(context, given.measure)));
}

/// The operands are the arguments, then the extents of the result.
Value ask(const HostFunction& function, Arguments& in) {
  Context& context = in.context;
  std::vector<model::ExprId> operands;
  for (size_t position = 0; position < function.arguments.size(); ++position) {
    check_argument(context, function, position, in[position]);
    operands.push_back(as_real(context, in[position]));
  }
  const auto& [measure, axes] = function.result_type;
  for (const ast::ExprPtr& axis : axes) {
    const Operand length = evaluate_operand(in.scope, *axis);
    require_rank(context, length, 0, "a length");
    operands.push_back(as_real(context, {as_whole(context, length, "a length")}));
  }
  const model::ExprId array =
      ask_host(context, {function.procedure.name.text + "()", procedure_facts(context).open.back()->call},
               std::max<int>(1, static_cast<int>(axes.size())), operands);
  return Quantity{axes.empty() ? pick_along(context, array, 0, 0, in.span) : array, measure};
}

/// `proc name(a, b) { return host(a, b) }`, or with a `let` if there is nothing to return.
void write_procedure(HostFunction& function, const ast::Name& name) {
  const Span span = name.span;
  function.procedure.name = name;
  ast::Call call{make_expression(span, ast::Name{hidden_name, span})};
  for (size_t position = 1; position <= function.arguments.size(); ++position) {
    const ast::Name parameter{fmt::format("argument {}", position), span};
    function.procedure.parameters.push_back({parameter});
    call.arguments.push_back({std::nullopt, make_expression(span, parameter)});
  }
  ast::Item& item = function.procedure.body.emplace_back(span, span);
  ast::ExprPtr value = make_expression(span, std::move(call));
  if (function.result)
    item.node.emplace<ast::Command>(ast::Command::Kind::Return).arguments.push_back(std::move(value));
  else
    item.node = ast::Binding{ast::Binding::Kind::Let, {{"nothing", span}}, nullptr, std::move(value)};
}

std::shared_ptr<HostFunction> read_signature(Scope& file, const std::string& signature) {
  Context& context = file.context;
  const Span whole = add_host_text(context, signature);
  const auto arrow = static_cast<uint32_t>(std::min<size_t>(context.sources.text(whole).find("->"), whole.end));
  auto function = std::make_shared<HostFunction>();
  function->call = parse_host_text(context, {whole.file, 0, arrow});
  const auto* call = function->call->as<ast::Call>();
  if (call == nullptr || call->callee->as<ast::Name>() == nullptr)
    throw Reported(context.error(whole, "bad-signature", "a function needs a name and the units of its arguments")
                       .help("write it as `sense(ms, mV[:]) -> pA`"));
  for (const ast::Argument& argument : call->arguments)
    function->arguments.push_back(read_host_type(file, *argument.value));
  if (arrow < whole.end) {
    function->result = parse_host_text(context, {whole.file, arrow + 2, whole.end});
    function->result_type = read_host_type(file, *function->result);
  }
  for (const ast::ExprPtr& axis : function->result_type.axes)
    if (axis->as<ast::Slice>() != nullptr)
      throw Reported(context.error(axis->span, "bad-signature", "each axis of a result needs a length")
                         .help("write it as `pA[3]` or `pA[size(cells)]`"));
  write_procedure(*function, *call->callee->as<ast::Name>());
  return function;
}

void declare_function(Scope& file, const std::string& signature, Interface& interface) {
  Context& context = file.context;
  const std::shared_ptr<HostFunction> function = read_signature(file, signature);
  const ast::Name& name = function->procedure.name;
  Scope& around = context.keep_scope(&file, file.place);
  // The builtin owns the procedure's tree.
  const Builtin& builtin = context.member_functions.emplace_back(
      Builtin{hidden_name, {"..."}, 0, 0, [function](Arguments& in) { return ask(*function, in); }});
  around.define({hidden_name}, &builtin);
  context.used_declarations.insert(&function->procedure);

  const Procedure procedure{{&function->procedure, &around}};
  Symbol* own = file.find_here(name.text);
  const bool replaces = own != nullptr && own->value && std::holds_alternative<Procedure>(*own->value) &&
                        std::ranges::count(interface.functions, name.text, &Interface::Function::name) == 0;
  if (replaces)
    own->value = procedure;
  else
    file.define(name, procedure);

  Interface::Function& described = interface.functions.emplace_back(name.text, signature);
  for (const HostType& argument : function->arguments) described.arguments.push_back(argument.describe());
  described.result = function->result_type.describe();
  described.has_result = function->result != nullptr;
}

}  // namespace

void declare_host_functions(Scope& file, const Embedding& embedding, Interface& interface) {
  for (const std::string& signature : embedding.functions)
    attempt([&] { declare_function(file, signature, interface); });
}

}  // namespace nnm::sema
