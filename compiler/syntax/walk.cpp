#include "compiler/syntax/walk.h"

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

void for_each_expression(const ast::Block& statements, const VisitExpression& visit) { Walker{visit}(statements); }

}  // namespace nnm::syntax
