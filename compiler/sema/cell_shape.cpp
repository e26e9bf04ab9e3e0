// A neuron's `compartment` and `morphology` lines, as a tree of segments with names.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "compiler/model/rewrite.h"
#include "compiler/model/traverse.h"
#include "compiler/sema/calls.h"
#include "compiler/sema/cell.h"
#include "compiler/sema/expressions.h"
#include "compiler/sema/items.h"
#include "compiler/sema/units.h"
#include "compiler/syntax/walk.h"
#include "runtime/error.h"

namespace nnm::sema {

using model::ExprId;
using model::Op;
using morphology::Branch;
using morphology::Point;

namespace {

constexpr std::array region_names{"soma", "axon", "basal", "apical"};

class Shaper {
 public:
  Shaper(CellFacts& cell, std::span<const CellItem> items)
      : cell_(cell), items_(items), context_(items.front().scope->context) {}

  void run(Span neuron) {
    for (const auto& [scope, item] : items_) {
      const auto* compartment = item->as<ast::Compartment>();
      if (const auto* lone = item->as<ast::Evaluate>()) read_morphology(*scope, *lone->value);
      if (compartment == nullptr) continue;
      const ast::Name name = label_name(*scope, compartment->label);
      if (const auto [first, is_new] = by_name_.emplace(name.text, declared_.size()); !is_new)
        throw Reported(context_.error(name.span, "duplicate-name", "`{}` is declared twice", name.text)
                           .note(declared_[first->second].name.span, "it is first declared here"));
      declared_.push_back({name, scope, compartment});
    }
    for (size_t index = 0; index < declared_.size(); ++index) add_with_ancestors(index);
    if (shape_.branches.empty())
      throw Reported(context_.error(neuron, "missing-value", "a neuron with a membrane needs a compartment")
                         .help("add one, as in `compartment soma = sphere(diameter = 20 um)`"));
    if (segments_ > morphology::most_segments)
      throw Reported(
          context_.error(neuron, "too-complex", "a cell can have at most {} segments", morphology::most_segments));
    const std::optional<size_t> soma = branch_of("soma");
    cell_.tree = morphology::cut(shape_, soma ? Point{*soma, 0.5} : Point{0, 0});
    cell_.home = cell_.tree.segment_at({soma.value_or(0), 0.5});
    name_places();
  }

 private:
  struct Declared {
    ast::Name name;
    Scope* scope;
    const ast::Compartment* node;
    std::optional<size_t> branch;
    bool is_waiting = false;
  };

  double length(const Arguments& in, size_t position) {
    const double metres = fixed_value(context_, in[position], {"a length", unit_measure("um")});
    if (metres > 0 && std::isfinite(metres)) return metres;
    throw Reported(context_.error(in[position].span, "bad-shape", "a length or a diameter must be above 0"));
  }

  /// The largest fixed value that the membrane is given anywhere, which makes the segments short enough everywhere.
  double largest_property(std::string_view name, double otherwise) {
    double largest = 0;
    bool covers_cell = false;
    for (const auto& [scope, item] : items_) {
      const auto* membrane = item->as<ast::Membrane>();
      for (const ast::Argument& argument :
           membrane != nullptr ? std::span(membrane->arguments) : std::span<const ast::Argument>()) {
        bool is_usable = argument.name && argument.name->text == name;
        syntax::for_each_expression(*argument.value, [&](const ast::Expr& part) {
          const auto* read = part.as<ast::Name>();
          is_usable &=
              read == nullptr || (read->text != "distance" && read->text != "diameter" && read->text != "area");
        });
        if (!is_usable) continue;
        const auto value = known_value(
            context_, with_fixed_members(context_, evaluate_operand(*scope, *argument.value).expr, std::nullopt));
        largest = std::max(largest, value.value_or(0));
        covers_cell |= value > 0.0 && !membrane->placement;
      }
    }
    return covers_cell ? largest : std::max(largest, otherwise);
  }

  void divide(Branch& branch, std::optional<double> longest) {
    if (!longest && !membrane_)
      membrane_ = {largest_property("c_m", default_capacitance), largest_property("r_axial", default_resistivity)};
    branch.segments = longest ? morphology::segments_by_length(branch, *longest)
                              : morphology::segments_by_lambda(branch, membrane_->first, membrane_->second);
  }

  void read_morphology(Scope& scope, const ast::Expr& expr) {
    if (has_file_) throw Reported(context_.error(expr.span, "given-twice", "a neuron has one `morphology`"));
    has_file_ = true;
    const Arguments in(scope, {"morphology", {"file", "max_segment"}, 1, 2}, std::get<ast::Call>(expr.node).arguments,
                       expr.span);
    const auto& [value, span] = in.at(0);
    if (!std::holds_alternative<String>(value))
      throw Reported(context_.error(span, "wrong-kind", "`morphology` needs the name of an SWC file"));
    try {
      shape_ = morphology::read_swc(in.path(0));
    } catch (const runtime::Error& error) {
      throw Reported(context_.error(span, error.kind, "{}", error.what()).help(error.advice));
    }
    const auto longest = in.has(1) ? std::optional(length(in, 1)) : std::nullopt;
    for (Branch& branch : shape_.branches) {
      if (branch.region != morphology::Region::Soma && !branch.is_sphere()) divide(branch, longest);
      segments_ += branch.segments;
    }
    cell_.samples = shape_.samples;
  }

  Branch make_branch(const Declared& declared) {
    static const std::array<Builtin, 3> shapes{
        {{"sphere", {"diameter"}, 1, 1},
         {"cylinder", {"length", "diameter", "segments", "max_segment"}, 2, 3},
         {"cone", {"length", "diameter", "end_diameter", "segments", "max_segment"}, 3, 4}}};
    const ast::Expr& written = *declared.node->shape;
    const auto* call = written.as<ast::Call>();
    const auto* kind =
        std::ranges::find(shapes, call != nullptr ? context_.sources.text(call->callee->span) : "", &Builtin::name);
    if (call == nullptr || kind == shapes.end())
      throw Reported(
          context_.error(written.span, "unknown-name", "a compartment is a `cylinder`, a `cone` or a `sphere`")
              .help("for an SWC file, write `morphology(\"cell.swc\")` on a line of its own"));
    const Arguments in(*declared.scope, *kind, call->arguments, written.span);
    if (kind->required == 1) return {.rings = {{0, length(in, 0) / 2}}};
    Branch branch{.rings = {{0, length(in, 1) / 2}, {length(in, 0), length(in, kind->required - 1) / 2}}};
    const size_t count = kind->required, longest = count + 1;
    if (in.has(count) && in.has(longest))
      throw Reported(context_.error(in[longest].span, "given-twice", "give `segments` or `max_segment`, not both"));
    if (!in.has(count)) {
      divide(branch, in.has(longest) ? std::optional(length(in, longest)) : std::nullopt);
      return branch;
    }
    const double segments = fixed_value(context_, in[count], {"`segments`"});
    if (!(segments > 0.5 && segments <= morphology::most_segments) || std::abs(segments - std::round(segments)) > 1e-9)
      throw Reported(context_.error(in[count].span, "bad-shape", "`segments` must be a whole number from 1 to {}",
                                    morphology::most_segments));
    branch.segments = std::llround(segments);
    return branch;
  }

  /// The compartment that `from` names, with its indices but without any point.
  ast::Name parent_name(const Declared& declared) {
    const ast::Expr* place = &callee_of(*declared.node->parent);
    const auto* index = place->as<ast::Index>();
    const auto* name = (index != nullptr ? index->object.get() : place)->as<ast::Name>();
    if (name == nullptr)
      throw Reported(context_.error(place->span, "wrong-kind", "`from` needs a compartment, or a point on one"));
    return index != nullptr ? with_indices(*declared.scope, *name, index->subscripts) : *name;
  }

  std::optional<size_t> branch_of(const std::string& name) {
    if (const auto found = by_name_.find(name); found != by_name_.end()) return declared_[found->second].branch;
    const bool is_soma = name == "soma" && has_file_ && shape_.branches.front().region == morphology::Region::Soma;
    return is_soma ? std::optional<size_t>(0) : std::nullopt;
  }

  Point origin_of(const Declared& declared) {
    const ast::Name parent = parent_name(declared);
    const std::optional<size_t> branch = branch_of(parent.text);
    const ast::Expr& written = *declared.node->parent;
    const auto* call = written.as<ast::Call>();
    if (call != nullptr && (branch || (has_file_ && parent.text == "sample")))
      return read_point(*declared.scope, cell_, branch, *call, written.span);
    if (branch) return {*branch, 1};
    std::vector<std::string> names;
    for (const auto& [name, index] : by_name_) names.push_back(name);
    throw Reported(context_.error(parent.span, "unknown-name", "unknown compartment `{}`", parent.text)
                       .help(did_you_mean(parent.text, names)));
  }

  void add_with_ancestors(size_t last) {
    for (std::vector pending{last}; !pending.empty();) {
      Declared& declared = declared_[pending.back()];
      const auto parent =
          declared.node->parent && !declared.branch ? by_name_.find(parent_name(declared).text) : by_name_.end();
      if (parent != by_name_.end() && !declared_[parent->second].branch) {
        if (std::exchange(declared.is_waiting, true))
          throw Reported(context_.error(declared.node->parent->span, "circular-definition",
                                        "`{}` grows from itself, but a cell is a tree", declared.name.text));
        pending.push_back(parent->second);
        continue;
      }
      pending.pop_back();
      if (declared.branch) continue;
      Branch branch = make_branch(declared);
      if (declared.node->parent) branch.origin = origin_of(declared);
      if (!branch.origin && !shape_.branches.empty())
        throw Reported(context_
                           .error(declared.name.span, "bad-shape", "`{}` is not joined to the rest of the cell",
                                  declared.name.text)
                           .help("say where it starts, as in `from soma`"));
      declared.branch = shape_.branches.size();
      segments_ += branch.segments;
      shape_.branches.push_back(std::move(branch));
    }
  }

  Location& place(const std::string& name) {
    return cell_.places.try_emplace(name, Location{.name = name, .segments = Segments{}}).first->second;
  }

  void add_branch(Location& location, size_t branch) {
    for (int64_t segment = cell_.tree.firsts[branch]; segment < cell_.tree.firsts[branch + 1]; ++segment)
      location.segments.value().push_back(segment);
  }

  void name_places() {
    if (has_file_) {
      for (const char* name : region_names) place(name);
      place("sample").is_sampler = true;
    }
    for (size_t branch = 0; branch < shape_.branches.size(); ++branch) {
      add_branch(place("all"), branch);
      if (const auto region = static_cast<size_t>(shape_.branches[branch].region); region < region_names.size())
        add_branch(place(region_names.at(region)), branch);
    }
    if (has_file_ && branch_of("soma") == 0U) {
      place("soma").branch = 0;
      place("soma").point = cell_.home;
    }
    std::ranges::sort(declared_, {}, &Declared::branch);
    for (const Declared& declared : declared_) {
      const size_t branch = declared.branch.value();
      const std::string& stem = declared.node->label.name.text;
      const bool is_indexed = stem != declared.name.text;
      if (cell_.places.contains(stem) && !(is_indexed && place(stem).is_family))
        throw Reported(
            context_.error(declared.name.span, "duplicate-name", "this cell has a region `{}` already", stem));
      Location& own = place(declared.name.text);
      add_branch(own, branch);
      own.branch = branch;
      own.point = cell_.tree.segment_at({branch, 0.5});
      if (!is_indexed) continue;
      place(stem).is_family = true;
      add_branch(place(stem), branch);
    }
  }

  CellFacts& cell_;
  std::span<const CellItem> items_;
  Context& context_;
  morphology::Shape shape_;
  std::vector<Declared> declared_;
  std::map<std::string, size_t> by_name_;
  std::optional<std::pair<double, double>> membrane_;  ///< Capacitance and resistivity, for the d-lambda rule.
  int64_t segments_ = 0;
  bool has_file_ = false;
};

}  // namespace

ExprId with_fixed_members(Context& context, ExprId expr, std::optional<Span> reliant) {
  model::Model& model = context.model;
  model::Rewriter fix(model, [&](ExprId id) -> std::optional<ExprId> {
    if (model[id].op != Op::Own || model[model[id].variable()].role != model::Variable::Role::Param)
      return std::nullopt;
    std::optional<ExprId> first;
    int count = 0;
    for (const model::Statement& statement : model.initialise)
      if (const auto* assign = std::get_if<model::Assign>(&statement.node);
          assign != nullptr && model[assign->target].op == Op::Over && model[assign->target].operands[0] == id) {
        // A population's block may build on the default.
        const ExprId value = model[assign->value].operands[0];
        first = count++ == 0
                    ? value
                    : model.expressions.rewrite(value, [&](ExprId part) { return part == id ? *first : part; });
      }
    if (!first) return std::nullopt;
    if (reliant) context.fixed_members.emplace(model[id].variable(), *reliant);
    return fix(*first);
  });
  return fix(expr);
}

double fixed_value(Context& context, const Operand& value, const Need& need) {
  require_measure(context, value, need);
  if (const auto known = known_value(context, with_fixed_members(context, value.expr, value.span))) return *known;
  throw Reported(context
                     .error(value.span, "not-constant",
                            "{} must be known before the run, and be the same for all the cells of a population",
                            need.subject)
                     .help("use numbers and parameters; for cells of several shapes, declare a population for each"));
}

Point read_point(Scope& scope, const CellFacts& cell, std::optional<size_t> branch, const ast::Call& call, Span span) {
  Context& context = scope.context;
  const Arguments in(scope, {context.sources.text(call.callee->span), {branch ? "fraction" : "id"}, 1, 1},
                     call.arguments, span);
  const double value = fixed_value(context, in[0], {branch ? "a point on a compartment" : "the id of a sample"});
  if (branch && value >= 0 && value <= 1) return {*branch, value};
  if (branch)
    throw Reported(
        context.error(in[0].span, "out-of-bounds", "a point on a compartment lies from 0 to 1, and this is {}", value));
  const auto sample = std::abs(value) < 0x1p62 && value == std::round(value) ? cell.samples.find(std::llround(value))
                                                                             : cell.samples.end();
  if (sample == cell.samples.end())
    throw Reported(context.error(in[0].span, "out-of-bounds", "the morphology has no sample {}", value));
  return sample->second;
}

void shape_cell(CellFacts& cell, std::span<const CellItem> items, Span neuron) { Shaper(cell, items).run(neuron); }

}  // namespace nnm::sema
