#include <algorithm>

#include "compiler/lower/statements.h"
#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"

namespace nnm::lower {

using kernel::Type;
using model::ExprId;
using model::Op;
using runtime::Operand;

namespace {

class Assignment {
 public:
  Assignment(Evaluator& values, const model::Assign& assign)
      : values_(values),
        out_(values.out),
        model_(values.model),
        target_(assign.target),
        value_(assign.value),
        variable_(model::assigned_variable(model_, target_)),
        slot_(out_.linker.slot_of(variable_)) {}

  void write() {
    const model::Expr& target = model_[target_];
    if (target.op == Op::Read && target.rank == 0)
      values_.assign(variable_, values_.scalar(value_));
    else if (target.op == Op::Read && target.rank == model_[value_].rank)
      replace_array();
    else if (model_[variable_].group && !model_[variable_].varies_by_element)
      out_.write(slot_, values_.scalar(model::shared_value(model_, value_).value_or(value_)));
    else
      assign_elements();
    note_assignment(out_, variable_);
  }

 private:
  bool reads_target(ExprId expr) const {
    return std::ranges::binary_search(model::mentioned_variables(model_, expr), variable_);
  }

  /// Whether the value reads the target only at the element being assigned, as in `x += y`.
  bool reads_only_same_element(ExprId expr, int depth = 0) const {
    constexpr int deepest = 4;
    if (expr == target_) return !has_listed_indices();
    const model::Expr& node = model_[expr];
    if (!reads_target(expr)) return true;
    return depth < deepest && model::is_elementwise(node.op) &&
           std::ranges::all_of(
               node.operands, [&](ExprId operand) { return reads_only_same_element(operand, depth + 1); });
  }

  /// Listed indices may name one element twice.
  bool has_listed_indices() const {
    for (ExprId part = target_; model_[part].op == Op::Subscript; part = model_[part].operands[0])
      if (std::any_of(model_[part].operands.begin() + 1, model_[part].operands.end(),
                      [&](ExprId index) { return model_[index].rank > 0; }))
        return true;
    return false;
  }

  /// A variable takes the shape of an array that is assigned to the whole of it.
  void replace_array() {
    const Operand array = out_.linker.operand_of(target_);
    if (model_[value_].op == Op::Concatenate && model_[value_].operands[0] == target_) return values_.append(value_);
    const Shape shape = values_.shape(value_);
    if (!reads_target(value_)) {
      values_.store_array(value_, {}, shape, array);
      return;
    }
    const Operand other = values_.temporary(model_[value_].type, array.rank);
    values_.store_array(value_, {}, shape, other);
    out_.exchange(array, other);
  }

  Value index_in_field(const model::Expr& over, const Values& place) {
    const model::Expr& member = model_[over.operands[0]];
    if (member.op == Op::At)
      return values_.patch_element(member.group(), {place[0]}, values_.scalar(member.operands[1])).index;
    return place.size() == 1 ? place[0] : values_.patch_element(over.group(), {place[0]}, place[1]).index;
  }

  void assign_elements() {
    ExprId whole = target_;
    while (model_[whole].op == Op::Subscript) whole = model_[whole].operands[0];
    const Shape storage = values_.shape(whole);
    for (ExprId part = target_; part != whole; part = model_[part].operands[0])
      for (const ExprId index : std::span(model_[part].operands.data(), model_[part].operands.size()).subspan(1))
        if (model_[index].rank > 0 && reads_target(index)) values_.copy(index);
    Shape shape = values_.shape(target_);
    // Evaluating the value may put a copy in place of any of these.
    std::map<ExprId, Shape> parts;
    for (ExprId part = target_; part != whole; part = model_[part].operands[0])
      parts.emplace(part, values_.shape(part));
    values_.fit(values_.shape(value_), shape, values_.blame,
                "there are {0} values along an axis here, for {1} elements");
    std::optional<Value> copy;
    if (!shape.extents.empty()) {
      values_.preload(target_);
      values_.preload(value_);
      if (!reads_only_same_element(value_))
        copy =
            values_.store_array(value_, {}, shape, values_.temporary(model_[value_].type, model_[target_].rank)).data;
    }
    values_.for_each(shape, {}, [&](const Values& indices, const Frame& frame) {
      const Value value =
          copy ? out_.load(cell_type(model_[value_].type), *copy, values_.flat_index(shape.extents, indices))
               : values_.broadcast_element(value_, frame, shape, indices);
      Values place = indices;
      for (ExprId part = target_; part != whole; part = model_[part].operands[0])
        place = values_.source_indices(model_[part], frame, parts.at(part), place);
      if (storage.data)
        out_.store(*storage.data, values_.flat_index(storage.extents, place),
                   out_.as(value, cell_type(model_[whole].type)));
      else
        out_.store(out_.field(slot_), index_in_field(model_[whole], place),
                   out_.as(value, out_.linker.storage_type(variable_)));
    });
    if (!is_fetched(model_, model_[whole])) return;
    const Value connection = out_.integer(out_.linker.index_of(model_[whole].group()));
    const runtime::SynapseField field = synapse_field(model_, model_[whole]);
    if (field == runtime::SynapseField::Weight)
      out_.service(runtime::Service::ChangeWeights, {connection, out_.site(values_.blame)});
    else
      out_.service(runtime::Service::WriteSynapses, {connection, out_.integer(static_cast<int64_t>(field)),
                                                     storage.data.value_or(Value{}), out_.site(values_.blame)});
  }

  Evaluator& values_;
  Writer& out_;
  const model::Model& model_;
  ExprId target_, value_;
  model::VariableId variable_;
  SlotIndex slot_;
};

}  // namespace

void write_assignment(Evaluator& values, const model::Assign& assign) { Assignment(values, assign).write(); }

void note_assignment(Writer& out, model::VariableId variable) {
  const auto dependents = out.linker.dependents.find(variable);
  if (dependents == out.linker.dependents.end()) return;
  for (const SlotIndex slot : dependents->second) out.write(slot, out.integer(1));
}

}  // namespace nnm::lower
