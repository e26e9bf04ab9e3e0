#include <algorithm>
#include <array>

#include "compiler/sema/arrays.h"
#include "compiler/sema/builtins.h"
#include "compiler/sema/connections.h"
#include "compiler/sema/items.h"
#include "compiler/sema/variables.h"

namespace nnm::sema {

using model::ExprId;
using model::Rule;

namespace {

/// In the order of `Rule`.
const std::array<Builtin, 7>& signatures() {
  static const std::array<Builtin, 7> rules{{{"all"},
                                             {"one_to_one"},
                                             {"probability", {"p"}, 1, 1},
                                             {"indegree", {"k", "repeats"}, 1, 1},
                                             {"outdegree", {"k", "repeats"}, 1, 1},
                                             {"total", {"n", "repeats"}, 1, 1},
                                             {"pairs", {"pre_indices", "post_indices"}, 2, 2}}};
  return rules;
}

void add_argument(Context& context, const Operand& argument, ExprId value, model::Connection& connection) {
  require_setting(context, argument, "the argument of a rule");
  connection.rule_arguments.push_back(add_setting(context, {"rule argument", argument.span}, {value}));
}

void check_probability(Arguments& in, model::Connection& connection) {
  Context& context = in.context;
  const ExprId probability = in.plain(0);
  require_rank(context, in[0], 0, "a probability");
  const auto is_draw = [](const model::Expr& part) { return part.op == model::Op::Draw; };
  if (is_setting(context, probability) && !context.model.expressions.contains(probability, is_draw))
    return add_argument(context, in[0], probability, connection);
  connection.rule = Rule::All;
  connection.where = draw(context, context.random_site(in[0].span, in.scope.place.stream),
                          model::Distribution::Bernoulli, model::Site::Renewal::Never, {&probability, 1});
}

void check_count(Arguments& in, model::Connection& connection) {
  Context& context = in.context;
  require_rank(context, in[0], 0, "a number of synapses");
  add_argument(context, in[0], as_whole(context, in[0], "a number of synapses"), connection);
  if (!in.has(1)) return;
  const auto repeats = known_value(context, as_condition(context, in[1]));
  if (!repeats) throw Reported(context.error(in[1].span, "not-constant", "`repeats` must be `true` or `false`"));
  connection.repeats = *repeats != 0;
}

void check_pairs(Arguments& in, model::Connection& connection) {
  Context& context = in.context;
  for (const Operand& indices : {in[0], in[1]}) {
    require_rank(context, indices, 1, "a list of indices");
    ExprId list = as_whole(context, indices, "an index");
    const ExprId other = in[indices.span == in[0].span ? 1 : 0].expr;
    const ExprId count = context.model[other].rank == 1 ? extent(context, other, 0) : context.integer(1);
    if (context.model[list].rank == 0) list = fill(context, list, {&count, 1}, connection.rule_site);
    add_argument(context, indices, list, connection);
  }
}

}  // namespace

void check_rule(Scope& pair, const ast::Expr& rule, model::Connection& connection) {
  Context& context = pair.context;
  const Span name = callee_of(rule).span;
  const std::string_view text = context.sources.text(name);
  const auto* signature = std::ranges::find(signatures(), text, &Builtin::name);
  if (signature == signatures().end()) {
    std::vector<std::string> names{"reverse"};
    for (const Builtin& known : signatures()) names.emplace_back(known.name);
    throw Reported(context.error(name, "unknown-name", "unknown connection rule {}", context.quote(name))
                       .help(fmt::format("the rules are `{}`", fmt::join(names, "`, `")))
                       .help(did_you_mean(text, names)));
  }
  connection.rule = static_cast<Rule>(signature - signatures().begin());
  context.model[connection.rule_site].span = rule.span;
  Arguments in(pair, *signature, arguments_of(rule), rule.span);
  if (connection.rule == Rule::Probability)
    check_probability(in, connection);
  else if (connection.rule == Rule::Pairs)
    check_pairs(in, connection);
  else if (in.size() > 0)
    check_count(in, connection);
}

}  // namespace nnm::sema
