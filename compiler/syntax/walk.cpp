#include "compiler/syntax/walk.h"

#include <algorithm>

namespace nnm::syntax {
namespace {

struct Walker {
  const VisitExpression& visit;

  template <class... Parts>
  void all(const Parts&... parts) const {
    ((*this)(parts), ...);
  }
  void operator()(const ast::ExprPtr& expr) const {
    if (expr) for_each_expression(*expr, visit);
  }
  template <class Part>
  void operator()(const std::vector<Part>& parts) const {
    for (const Part& part : parts) all(part);
  }
  void operator()(const ast::Item& item) const { std::visit(*this, item.node); }

  void operator()(const ast::Text& node) const { all(node.pieces); }
  void operator()(const ast::Unary& node) const { all(node.operand); }
  void operator()(const ast::Binary& node) const { all(node.left, node.right); }
  void operator()(const ast::Conditional& node) const { all(node.condition, node.if_true, node.if_false); }
  void operator()(const ast::Call& node) const { all(node.callee, node.arguments); }
  void operator()(const ast::Member& node) const { all(node.object); }
  void operator()(const ast::Slice& node) const { all(node.start, node.stop, node.step); }
  void operator()(const ast::Index& node) const { all(node.object, node.subscripts); }
  void operator()(const ast::Array& node) const { all(node.elements); }

  void operator()(const ast::Command& node) const { all(node.arguments); }
  void operator()(const ast::Assignment& node) const { all(node.target, node.value); }
  void operator()(const ast::If& node) const { all(node.condition, node.if_true, node.if_false); }
  void operator()(const ast::For& node) const { all(node.values, node.body); }
  void operator()(const ast::While& node) const { all(node.condition, node.body); }
  void operator()(const ast::Run& node) const { all(node.amount, node.until); }
  void operator()(const ast::Learn& node) const { all(node.variables, node.optimiser, node.body); }

  void operator()(const ast::Equation& node) const { all(node.variable, node.derivative); }
  void operator()(const ast::Function& node) const { all(node.body); }
  void operator()(const ast::Procedure& node) const { all(node.body); }
  void operator()(const ast::Handler& node) const { all(node.time, node.body); }
  void operator()(const ast::Gate& node) const { all(node.body); }
  void operator()(const ast::Scheme& node) const { all(node.transitions); }
  void operator()(const ast::Transition& node) const { all(node.rates); }
  template <class Node>
  void operator()(const Node& node) const {
    if constexpr (requires { node.value; }) all(node.value);
  }
};

}  // namespace

void for_each_expression(const ast::Expr& expr, const VisitExpression& visit) {
  visit(expr);
  std::visit(Walker{visit}, expr.node);
}

void for_each_expression(const ast::Block& items, const VisitExpression& visit) { Walker{visit}(items); }

bool any_item(const ast::Block& items, const std::function<bool(const ast::Item&)>& test) {
  const auto holds_one = [&]<class Node>(const Node& node) {
    if constexpr (std::is_same_v<Node, ast::If>) return any_item(node.if_true, test) || any_item(node.if_false, test);
    if constexpr (requires { any_item(node.body, test); }) return any_item(node.body, test);
    return false;
  };
  return std::ranges::any_of(items,
                             [&](const ast::Item& item) { return test(item) || std::visit(holds_one, item.node); });
}

}  // namespace nnm::syntax
