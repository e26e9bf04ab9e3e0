#include "compiler/model/print.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>

namespace nnm::model {
namespace {

/// An operand longer than this gets a name and a line of its own.
constexpr size_t longest_inline_text = 60;

constexpr std::array type_names{"bool", "int", "real"};
constexpr std::array side_names{"pre", "post"};
constexpr std::array role_names{"param", "state", "input", "internal", "local"};
constexpr std::array method_names{"automatic", "exact",          "euler",         "exponential_euler",
                                  "rk4",       "backward_euler", "crank_nicolson"};
constexpr std::array distribution_names{"uniform", "normal",    "lognormal", "exponential",
                                        "gamma",   "bernoulli", "poisson",   "randint"};
constexpr std::array reduction_names{"sum", "mean", "std", "min", "max", "argmin", "argmax", "any", "all"};
constexpr std::array rule_names{"all", "one_to_one", "probability", "indegree", "outdegree", "total", "pairs"};

template <class Names, class Enum>
std::string_view spelling(const Names& names, Enum value) {
  return names.at(static_cast<size_t>(value));
}

std::string_view infix(Op op) {
  switch (op) {
    case Op::Add: return "+";
    case Op::Subtract: return "-";
    case Op::Multiply: return "*";
    case Op::Divide: return "/";
    case Op::Power: return "^";
    case Op::Less: return "<";
    case Op::LessEqual: return "<=";
    case Op::Equal: return "==";
    case Op::And: return "and";
    case Op::Or: return "or";
    default: return {};
  }
}

class Printer {
 public:
  Printer(const Model& model, int indent) : model_(model), indent_(indent) {}
  std::string take() { return std::move(text_); }

  void whole_model() {
    for (const Variable& variable : model_.variables)
      if (!variable.group && variable.role != Variable::Role::Local) declaration(variable);
    section("settings", model_.settings);
    for (const Group& each : model_.groups) group(each);
    section("initialise", model_.initialise);
    for (size_t number = 0; number < model_.procedures.size(); ++number)
      section(fmt::format("procedure {}#{}", model_.procedures[number].name, number), model_.procedures[number].body);
    section("statements", model_.statements);
  }

  void block(const Block& statements) {
    for (const Statement& each : statements) std::visit([&](const auto& node) { statement(node); }, each.node);
  }

 private:
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text_.append(static_cast<size_t>(indent_) * 2, ' ');
    fmt::format_to(std::back_inserter(text_), format, std::forward<Arguments>(arguments)...);
    text_ += '\n';
  }

  void section(std::string_view title, const Block& statements) {
    if (statements.empty()) return;
    line("{} {{", title);
    ++indent_;
    block(statements);
    --indent_;
    line("}}");
  }

  void declaration(const Variable& variable) {
    std::string notes;
    if (variable.rank > 0) notes += fmt::format(", rank {}", variable.rank);
    if (!model_[variable.unit].name.empty()) notes += ", shown in " + model_[variable.unit].name;
    if (variable.varies_by_element) notes += ", by element";
    if (variable.changes_while_running) notes += ", changing";
    if (variable.held_until) notes += ", held until " + model_[*variable.held_until].name;
    line("{} {}: {}{}", spelling(role_names, variable.role), variable.name, spelling(type_names, variable.type), notes);
  }

  void group(const Group& group) {
    line("{} {}{}{} {{", group.population() ? "population" : "connection", group.name,
         group.model_name.empty() ? "" : ": ", group.model_name);
    ++indent_;
    for (const VariableId variable : group.variables) declaration(model_[variable]);
    for (const Equation& equation : group.equations)
      line("{}' = {}", model_[equation.variable].name, text(equation.derivative));
    if (group.method != Method::Automatic) line("method {}", spelling(method_names, group.method));
    section("on step", group.on_step);
    std::visit([&](const auto& kind) { details(kind); }, group.kind);
    --indent_;
    line("}}");
  }

  void details(const Population& population) {
    line("size {}", text(population.size));
    if (const auto& patch = population.patch)
      line("{} nodes of each of {}", patch->segments, model_[patch->cells].name);
    section("derive", population.derive);
    for (const Current& current : population.currents) {
      const std::array texts{text(current.value), clause("at", current.node)};
      line("{} {}{}", current.is_density ? "current density" : "current", texts[0], texts[1]);
    }
    if (const auto& replay = population.replay)
      line("replay {}, {}", model_[replay->times].name, model_[replay->indices].name);
    for (const Background& background : population.backgrounds) {
      selection(fmt::format("background({}) to", text(background.rate)), background.target);
      line("adds {} to {}", model_[background.weight].name, model_[background.target_variable].name);
    }
    if (const auto& firing = population.firing) {
      section("before test", firing->before_test);
      line("spike when {}", text(firing->condition));
      section("after test", firing->after_test);
      section("on spike", firing->on_spike);
    }
  }

  void details(const Connection& connection) {
    selection("from", connection.source);
    selection("to", connection.target);
    if (connection.target_variable) line("adds to {}", model_[*connection.target_variable].name);
    std::vector<std::string> arguments;
    for (const ExprId argument : connection.rule_arguments) arguments.push_back(text(argument));
    if (connection.repeats) arguments.emplace_back("repeats");
    line("by {}({})", spelling(rule_names, connection.rule), fmt::join(arguments, ", "));
    if (connection.where) line("where {}", text(*connection.where));
    for (const auto& [variable, value] : connection.first_values) line("{} = {}", model_[variable].name, text(value));
    for (const Handler& handler : connection.handlers)
      section(fmt::format("on {}{}", spelling(side_names, handler.event), clause("after", handler.wait)), handler.body);
    for (const Flow& flow : connection.flows) statement(Send{flow.input, flow.side, flow.value});
  }

  void selection(std::string_view title, const Selection& part) {
    const std::array texts{text(part.start), text(part.count), text(part.stride)};
    line("{} {}: start {}, count {}, stride {}", title, model_[part.population].name, texts[0], texts[1], texts[2]);
  }

  void statement(const Assign& node) {
    const std::string value = text(node.value);
    line("{} = {}", text(node.target), value);
  }
  void statement(const If& node) {
    const std::string title = "if " + text(node.condition);
    if (node.if_true.empty()) line("{} {{}}", title);
    section(title, node.if_true);
    section("else", node.if_false);
  }
  void statement(const Loop& node) {
    const std::string title = "while " + text(node.condition);
    if (node.body.empty()) line("{} {{}}", title);
    section(title, node.body);
    section("next", node.next);
  }
  void statement(const Break& /*node*/) { line("break"); }
  void statement(const Continue& /*node*/) { line("continue"); }
  void statement(const Run& node) {
    const std::string until = clause("until", node.until);
    line("step {}{}", text(node.steps), until);
  }
  void statement(const Print& node) { line("print \"{}\"", text(node.text)); }
  void statement(const Fail& node) { line("fail \"{}\"", text(node.text)); }
  void statement(const Refuse& node) { line("refuse \"{}\"", node.message); }
  void statement(const Report& node) {
    const std::string title = text(node.name);
    line("report {} = {}", title, text(node.value));
  }
  void statement(const Checkpoint& node) { line("{} \"{}\"", node.restores ? "restore" : "save", text(node.name)); }
  void statement(const Write& node) {
    const std::string title = text(node.name);
    line("write \"{}\", {}", title, text(node.value));
  }
  void statement(const Call& node) {
    std::vector<std::string> arguments;
    for (const ExprId argument : node.arguments) arguments.push_back(text(argument));
    line("{}call {}#{}({})", node.result ? model_[*node.result].name + " = " : "",
         model_.procedures[node.procedure].name, node.procedure, fmt::join(arguments, ", "));
  }
  void statement(const RecordSpikes& node) {
    line("record {} = spikes of {}{}", node.name, model_[node.group].name, clause("at", node.indices));
  }
  void statement(const RecordValues& node) {
    const std::array texts{text(node.value), text(node.interval), clause("at", node.indices)};
    line("record {} = {} every {}{}", node.name, texts[0], texts[1], texts[2]);
  }
  void statement(const Each& node) {
    section("each of " + model_[node.group].name + clause("at", node.indices), node.body);
  }
  void statement(const SetClock& node) {
    line("dt {}", text(node.dt));
    line("seed {}", text(node.seed));
  }
  void statement(const Send& node) {
    const std::array texts{text(node.value), clause("at", node.segment)};
    line("send {} to {}.{}{}", texts[0], spelling(side_names, node.side), model_[node.variable].name, texts[1]);
  }
  void statement(const ClearSpikes& node) { line("clear the spikes of {}", model_[node.group].name); }
  void statement(const Invoke& node) { line("invoke routine {}", node.routine); }
  void statement(const Learn& node) { line("learn {}", model_[node.loss].name); }
  void statement(const Connect& node) { line("connect {}", model_[node.group].name); }

  std::string clause(std::string_view word, std::optional<ExprId> value) {
    return value ? fmt::format(" {} {}", word, text(*value)) : "";
  }

  std::string text(const Text& pieces) {
    std::string result;
    for (const TextPiece& piece : pieces) result += piece.text + (piece.value ? "{" + text(*piece.value) + "}" : "");
    return result;
  }

  /// Writes a line for each part that needs a name, so it must be called before the line that it is for begins.
  std::string text(ExprId root) {
    std::vector<ExprId> pending{root};
    while (!pending.empty()) {
      const ExprId id = pending.back();
      const size_t waiting = pending.size();
      for (const ExprId operand : model_[id].operands)
        if (!texts_.contains(operand)) pending.push_back(operand);
      if (pending.size() > waiting) continue;
      pending.pop_back();
      if (!texts_.contains(id)) texts_.emplace(id, compose(model_[id]));
    }
    return texts_.at(root);
  }

  std::string operand_text(ExprId id, bool beside_operator) {
    std::string& known = texts_.at(id);
    if (known.size() > longest_inline_text) {
      line("%{} means {}", ++name_count_, known);
      known = fmt::format("%{}", name_count_);
    }
    const bool enclose = beside_operator && !infix(model_[id].op).empty() && known.find(' ') != std::string::npos;
    return enclose ? "(" + known + ")" : known;
  }

  std::string compose(const Expr& expr) {
    const std::string_view symbol = infix(expr.op);
    std::vector<std::string> parts;
    for (const ExprId operand : expr.operands) parts.push_back(operand_text(operand, !symbol.empty()));
    if (!symbol.empty()) return fmt::format("{} {} {}", parts[0], symbol, parts[1]);
    std::string_view function = name(expr.op);
    switch (expr.op) {
      case Op::Constant:
        if (expr.type == Type::Bool) return expr.id != 0 ? "true" : "false";
        if (expr.type == Type::Real) return fmt::to_string(expr.number);
        return expr.id == open_end ? "open" : fmt::to_string(expr.id);
      case Op::Read:
      case Op::Own: return model_[expr.variable()].name;
      case Op::Time: return expr.number == 0 ? "t" : fmt::format("t[{:+}]", expr.number);
      case Op::Convert: function = spelling(type_names, expr.type); break;
      case Op::Draw: function = spelling(distribution_names, model_[expr.site()].distribution); break;
      case Op::Compute: function = model_[expr.site()].subject; break;
      case Op::Bernoulli: function = "bernoulli_function"; break;
      case Op::Reduce: function = spelling(reduction_names, model_[expr.site()].reduction); [[fallthrough]];
      case Op::Extent:
        if (expr.number >= 0) parts.push_back(fmt::format("axis {}", expr.number));
        break;
      case Op::Size:
      case Op::Over:
      case Op::At:
      case Op::SpikeTimes:
      case Op::SpikeIndices: parts.insert(parts.begin(), model_[expr.group()].name); break;
      default: break;
    }
    return parts.empty() ? std::string(function) : fmt::format("{}({})", function, fmt::join(parts, ", "));
  }

  const Model& model_;
  int indent_;
  std::string text_;
  std::unordered_map<ExprId, std::string> texts_;
  size_t name_count_ = 0;
};

}  // namespace

std::string print(const Model& model) {
  Printer printer(model, 0);
  printer.whole_model();
  return printer.take();
}

std::string print(const Model& model, const Block& block, int indent) {
  Printer printer(model, indent);
  printer.block(block);
  return printer.take();
}

}  // namespace nnm::model
