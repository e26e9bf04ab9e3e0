// Loops over synapses: along a row in vector lanes, one row after another.
#include <algorithm>

#include "compiler/lower/device/device.h"
#include "compiler/lower/pass_parts.h"
#include "compiler/lower/row_sums.h"
#include "compiler/model/traverse.h"
#include "compiler/model/usage.h"
#include "compiler/plan/composer.h"
#include "runtime/parts.h"

namespace nnm::lower {

using kernel::Type;
using model::Side;
using plan::Domain;

namespace {

/// A sum along a row is kept as this many partial sums at every vector width, so that its rounding is always the same.
/// A listed row takes a register for each lane's index, so it has fewer.
constexpr int64_t partial_sums_of_matrix = 16, partial_sums_of_list = 8;
/// Rows of a matrix that are summed side by side share the registers.
constexpr int64_t rows_abreast = 4, partial_sums_abreast = 8;

bool takes_long(const model::Expr& expr) {
  return expr.op == model::Op::Power || (expr.op >= model::Op::Exp && expr.op <= model::Op::Erf);
}

Value fraction_of(Value count, Value fraction) { return (count * fraction) >> runtime::part_bits; }

/// A multiple of `group`, which is a power of two, or else all.
Value fraction_in_groups(Value count, Value fraction, int64_t group) {
  return select(equal(fraction, runtime::whole_pass), count, fraction_of(count, fraction) & -group);
}

/// The synapses of one neuron.
struct Row {
  Side side{};
  Value neuron, length;
  /// The synapse at `offset + place`. Only `place` may differ between lanes.
  std::function<Element(Value offset, Value place)> at;

  /// Whether all its synapses add to its own neuron.
  bool gathers(const plan::Scatter& scatter) const { return scatter.side == side && !scatter.segment; }
};

class PassWriter {
 public:
  PassWriter(Evaluator& values, const plan::SynapsePass& pass, std::optional<PassPart> part = std::nullopt)
      : values_(values),
        out_(values.out),
        linker_(out_.linker),
        pass_(pass),
        part_(part),
        connection_(*values.model[pass.group].connection()),
        layout_(linker_.plan.network.layouts.at(pass.group)),
        tables_(linker_.program.connections[linker_.index_of(pass.group)].tables.value()),
        watched_(watched_variables(values.model, pass.body)) {}

  void clear_sums() {
    for (const plan::Scatter& scatter : pass_.scatters)
      if (scatter.replaces && pass_.domain.kind == Domain::Kind::All && scatter.side != layout_.rows) clear(scatter);
  }

  void write() {
    values_.widens = pass_.is_exact;
    for (const model::ExprId root : model::expressions_of(pass_.body)) values_.preload(root);
    // What all rows have in common is worked out before the first.
    for (const auto& [local, value] : pass_.invariants)
      if (!model::depends_on_element(values_.model, value)) values_.scalar(value);
    const Domain& domain = pass_.domain;
    for (const plan::Scatter& scatter : pass_.scatters) values_.preload(scatter.value);
    if (domain.kind == Domain::Kind::Queued) {
      out_.is_for_device ? visit_recent_spikes() : visit_queue();
    } else if (domain.kind == Domain::Kind::OfNeuron) {
      visit_neuron(domain.side, values_.scalar(domain.neuron));
    } else {
      visit_all_rows();
    }
    values_.widens = false;
  }

 private:
  const model::Selection& selection(Side side) const { return plan::end_of(connection_, side); }
  Value neuron_at(const model::Selection& selection, Value position) {
    return values_.scalar(selection.start) +
           (selection.is_contiguous ? position : position * values_.scalar(selection.stride));
  }
  Value index_in(SlotIndex table, Value place) {
    return out_.convert(out_.load(Type::I32, out_.read(table, Type::Pointer), place), Type::I64);
  }
  Value destination(const plan::Scatter& scatter) {
    const Value field = out_.field(linker_.slot_of(scatter.destination));
    if (!values_.current_copy) return field;
    const Value first = values_.place_in_field(scatter.destination, out_.integer(0));
    return out_.apply(kernel::Op::Offset, {field, first * int64_t{kernel::size_in_bytes(type_of(scatter))}});
  }
  Type type_of(const plan::Scatter& scatter) const { return linker_.storage_type(scatter.destination); }

  Element synapse(Value index, Side side, Value neuron, Value other) {
    const Value pre = side == Side::Pre ? neuron : other;
    const Value post = side == Side::Pre ? other : neuron;
    Element element{index, (pre << 32) | post, pre, post};
    if (layout_.key) element.key = values_.scalar(*layout_.key, {element});
    return element;
  }

  /// Where a piece of each row begins or ends, among the neurons at its other end. No two pieces share a cache line.
  Value border(const model::Selection& others, Value fraction) {
    constexpr int64_t neurons_in_line = 16;
    return fraction_in_groups(values_.scalar(others.count), fraction, neurons_in_line);
  }

  /// The first entry of a row that is not before a border. It is seldom far from where an even spread would put it.
  Value entry_at_border(const model::Selection& others, Value neurons, Value begin, Value end, Value fraction) {
    const Value limit = neuron_at(others, border(others, fraction));
    const Value entry = out_.local(begin + fraction_of(end - begin, fraction));
    const auto is_before = [&](Value at) { return out_.convert(out_.load(Type::I32, neurons, at), Type::I64) < limit; };
    values_.when((fraction > 0) & (fraction < runtime::whole_pass), [&] {
      values_.loop([&] {
        out_.leave_if(out_.get(entry) <= begin);
        out_.leave_if(is_before(out_.get(entry) - 1));
        out_.set(entry, out_.get(entry) - 1);
      });
      values_.loop([&] {
        out_.leave_if(out_.get(entry) >= end);
        out_.leave_if(!is_before(out_.get(entry)));
        out_.set(entry, out_.get(entry) + 1);
      });
    });
    return out_.get(entry);
  }

  Row row_of(Side side, Value neuron, Value position) {
    const bool is_stored_together = side == layout_.rows, is_piece = part_ && !part_->is_of_rows;
    const model::Selection& others = selection(side == Side::Pre ? Side::Post : Side::Pre);
    if (connection_.is_matrix) {
      const Value first = is_piece ? border(others, part_->begin) : out_.integer(0);
      const Value length = is_piece ? border(others, part_->end) - first : values_.scalar(others.count);
      const Value width = values_.scalar(is_stored_together ? others.count : selection(side).count);
      const Value start = values_.scalar(others.start);
      const Value stride = values_.scalar(others.stride);
      return {side, neuron, length, [=, this, &others](Value offset_in_piece, Value place) {
                const Value offset = first + offset_in_piece;
                const Value index =
                    is_stored_together ? (position * width + offset) + place : (offset + place) * width + position;
                return synapse(index, side, neuron,
                               others.is_contiguous ? (start + offset) + place : start + (offset + place) * stride);
              }};
    }
    const runtime::SynapseTables::Index& index = is_stored_together ? tables_.rows.value() : tables_.columns.value();
    const Value starts = out_.read(index.starts, Type::Pointer);
    const Value neurons = out_.read(index.others, Type::Pointer);
    const Value whole_begin = out_.load(Type::I64, starts, neuron),
                whole_end = out_.load(Type::I64, starts, neuron + 1);
    const Value begin = is_piece ? entry_at_border(others, neurons, whole_begin, whole_end, part_->begin) : whole_begin;
    const Value end = is_piece ? entry_at_border(others, neurons, whole_begin, whole_end, part_->end) : whole_end;
    return {side, neuron, end - begin, [=, this](Value offset, Value place) {
              const Value entry = (begin + offset) + place;
              const Value other = out_.convert(out_.load_stable(Type::I32, neurons, entry), Type::I64);
              return synapse(is_stored_together ? entry : index_in(tables_.column_synapses, entry), side, neuron,
                             other);
            }};
  }

  Row stored_row(Value position) {
    return row_of(layout_.rows, neuron_at(selection(layout_.rows), position), position);
  }

  void visit_all_rows() {
    const bool is_abreast = sums_rows_abreast();
    Value first = out_.integer(0), count = values_.scalar(selection(layout_.rows).count);
    if (part_ && part_->is_of_rows) {
      const int64_t group = is_abreast ? rows_abreast : 1;
      first = fraction_in_groups(count, part_->begin, group);
      count = fraction_in_groups(count, part_->end, group) - first;
    }
    if (is_abreast) return sum_rows_abreast(first, count);
    spread(values_, count, kernel::Team::Warp, [&](Value turn) {
      const Value position = first + turn;
      if (part_ && !part_->is_of_rows) out_.store(out_.arguments(), out_.integer(runtime::part_progress), position);
      visit(stored_row(position));
    });
  }

  void visit_neuron(Side side, Value neuron, std::optional<Value> lag = {}) {
    const model::Selection& own = selection(side);
    const Value offset = neuron - values_.scalar(own.start);
    const Value position = own.is_contiguous ? offset : offset / values_.scalar(own.stride);
    const Value is_selected =
        (offset >= 0) & (position < values_.scalar(own.count)) & equal(neuron_at(own, position), neuron);
    values_.when(is_selected, [&] { visit(row_of(side, neuron, position), lag); });
  }

  void visit_queue() {
    const runtime::SynapseQueue& queue = linker_.program.queues[pass_.domain.queue];
    const BoundInvariants invariants(values_, {}, {});
    values_.count(values_.scalar(pass_.domain.neuron), [&](Value event) {
      const Element element = synapse(index_in(queue.synapses, event), Side::Pre, index_in(queue.sources, event),
                                      index_in(queue.targets, event));
      // A synapse may have several events in one step, and each makes draws of its own.
      values_.loop_passes.push_back(out_.local(queue.repeats ? index_in(*queue.repeats, event) : out_.integer(0)));
      run(element, invariants,
          [&](const plan::Scatter& scatter, Value amount, Value place) { add(scatter, place, amount); });
      values_.loop_passes.pop_back();
    });
  }

  /// A GPU keeps no queue. It goes over the rows of the spikes that may be due, for the synapses that are.
  void visit_recent_spikes() {
    constexpr int64_t warps_for_each_lag = 32;
    const runtime::DeviceProgram& device = *linker_.program.device;
    const runtime::DeviceProgram::Log& log = device.logs[device.source_logs[linker_.index_of(pass_.group)]];
    spread(values_, values_.scalar(pass_.domain.neuron) * warps_for_each_lag, kernel::Team::Warp, [&](Value share) {
      const Value lag = out_.read(device.queues[pass_.domain.queue].first_lag, Type::I64) + share / warps_for_each_lag;
      const Fired fired = fired_at(out_, log, out_.step() - lag);
      const Value first = share & (warps_for_each_lag - 1);
      values_.count((fired.count - first + (warps_for_each_lag - 1)) / warps_for_each_lag, [&](Value turn) {
        visit_spikes_of_neuron(values_, fired, first + turn * warps_for_each_lag,
                               [&](Value neuron) { visit_neuron(Side::Pre, neuron, lag); });
      });
    });
  }

  void clear(const plan::Scatter& scatter) {
    const Value size = values_.scalar(values_.model[selection(scatter.side).population].population()->size);
    values_.lanes(
        out_.integer(0), size,
        [&](Value index) { out_.store(destination(scatter), index, out_.constant(type_of(scatter), 0)); },
        values_.current_copy ? 0 : kernel::padded);
  }

  void add(const plan::Scatter& scatter, Value place, Value amount) {
    out_.store(destination(scatter), place, out_.load(type_of(scatter), destination(scatter), place) + amount);
  }

  Value place_in_destination(const plan::Scatter& scatter, const Element& element, ElementCode& code) {
    const Value neuron = (scatter.side == Side::Pre ? element.pre : element.post).value();
    if (!scatter.segment) return neuron;
    return values_
        .patch_element(values_.model[scatter.destination].group.value(), {neuron}, code.evaluate(*scatter.segment))
        .index;
  }

  /// Runs the pass for one synapse, and hands over what it gives to each sum, and where.
  void run(const Element& element, const BoundInvariants& invariants,
           const std::function<void(const plan::Scatter&, Value, Value)>& give) {
    ElementCode code(values_, element);
    invariants.bind(code);
    code.run(pass_.body);
    for (const plan::Scatter& scatter : pass_.scatters)
      give(scatter, out_.as(code.evaluate(scatter.value), type_of(scatter)),
           place_in_destination(scatter, element, code));
    if (const auto& exported = pass_.exported) {
      const Value value = out_.as(code.evaluate(exported->value), cell_type(values_.model[exported->value].type));
      out_.store(out_.read(linker_.slot_of(exported->array), Type::Pointer), code.evaluate(exported->place), value);
    }
    code.check_finite(watched_);
    code.store();
  }

  /// Other teams may be adding to the same neurons. With a lag, only the synapses that have that delay are visited.
  void visit_in_team(const Row& row, const BoundInvariants& invariants, std::optional<Value> lag) {
    std::map<const plan::Scatter*, kernel::Total> totals;
    std::map<const plan::Scatter*, Value> shared;
    for (const plan::Scatter& scatter : pass_.scatters) {
      shared[&scatter] = kernel::atomically(destination(scatter));
      if (row.gathers(scatter)) totals.try_emplace(&scatter, kernel::Fold::Sum, out_.constant(Type::F64, 0));
    }
    const auto give = [&](const plan::Scatter& scatter, Value amount, Value receiver) {
      row.gathers(scatter) ? totals.at(&scatter).add(amount) : out_.store(shared[&scatter], receiver, amount);
    };
    values_.lanes(out_.integer(0), row.length, [&](Value place) {
      const Element element = row.at(out_.integer(0), place);
      if (!lag) return run(element, invariants, give);
      const runtime::SynapseQueue& queue = linker_.program.queues[pass_.domain.queue];
      const Value delay =
          out_.load(Type::I64, out_.field(queue.delays), element.index) + out_.read(queue.wait, Type::I64);
      values_.when(equal(delay, *lag), [&] { run(element, invariants, give); });
    });
    for (const plan::Scatter& scatter : pass_.scatters)
      if (row.gathers(scatter))
        out_.store(scatter.replaces ? destination(scatter) : shared[&scatter], row.neuron,
                   out_.as(totals.at(&scatter).take(), type_of(scatter)));
  }

  void visit(const Row& row, std::optional<Value> lag = {}) {
    if (!out_.is_for_device && only_sums_by(row.side)) return sum_along(row, pass_.scatters[0], terms_of(row));
    const BoundInvariants invariants = invariants_of(row);
    if (out_.is_for_device) return visit_in_team(row, invariants, lag);
    const auto may_collide = [&](const plan::Scatter& scatter) {
      return !row.gathers(scatter) && (layout_.key || scatter.side == row.side);
    };
    std::map<const plan::Scatter*, Value> buffers;
    for (const plan::Scatter& scatter : pass_.scatters)
      if (row.gathers(scatter))
        buffers.emplace(&scatter, out_.resize(values_.temporary(model::Type::Real, 1), {row.length}, values_.blame));
    const auto body = [&](Value place) {
      run(row.at(out_.integer(0), place), invariants, [&](const plan::Scatter& scatter, Value amount, Value receiver) {
        row.gathers(scatter) ? out_.store(buffers[&scatter], place, amount) : add(scatter, receiver, amount);
      });
    };
    // Two lanes must not add to one neuron.
    if (std::ranges::any_of(pass_.scatters, may_collide))
      values_.count(row.length, body);
    else
      values_.lanes(out_.integer(0), row.length, body, part_ && !connection_.is_matrix ? kernel::worth_tuning : 0);
    for (const plan::Scatter& scatter : pass_.scatters)
      if (row.gathers(scatter))
        sum_along(row, scatter, [&](Value offset, Value place) {
          return out_.load(type_of(scatter), buffers[&scatter], offset + place);
        });
  }

  bool only_sums_by(Side side) const {
    return pass_.body.empty() && pass_.scatters.size() == 1 && pass_.scatters[0].side == side &&
           !pass_.scatters[0].segment;
  }
  bool is_costly(const plan::Scatter& scatter) const {
    return pass_.body.empty() && values_.model.expressions.contains(scatter.value, takes_long);
  }
  BoundInvariants invariants_of(const Row& row) {
    return {values_, pass_.invariants, {row.neuron, row.neuron, row.neuron, row.neuron}};
  }

  /// Of a pass that only sums.
  RowSums::Term terms_of(const Row& row) {
    return [this, row, invariants = invariants_of(row)](Value offset, Value place) {
      Value term;
      run(row.at(offset, place), invariants, [&](const plan::Scatter&, Value amount, Value) { term = amount; });
      return term;
    };
  }

  void finish_sum(RowSums& sums, Value number, const Row& row, const plan::Scatter& scatter,
                  const RowSums::Term& term) {
    const Type type = type_of(scatter);
    const Value start = scatter.replaces ? out_.constant(type, 0) : out_.load(type, destination(scatter), row.neuron);
    out_.store(destination(scatter), row.neuron, sums.finish(number, row.length, term, start, is_costly(scatter)));
  }

  void sum_along(const Row& row, const plan::Scatter& scatter, const RowSums::Term& term) {
    RowSums sums(values_, type_of(scatter), connection_.is_matrix ? partial_sums_of_matrix : partial_sums_of_list);
    sums.begin(out_.integer(0), row.length, {term});
    finish_sum(sums, out_.integer(0), row, scatter, term);
  }

  bool sums_rows_abreast() const {
    constexpr size_t longest_term = 24;
    return connection_.is_matrix && !out_.is_for_device && only_sums_by(layout_.rows) &&
           !is_costly(pass_.scatters[0]) &&
           values_.model.expressions.reachable({&pass_.scatters[0].value, 1}).size() <= longest_term;
  }

  /// A core reads memory faster in several streams than in one, and the rows share what they read of their sources.
  void sum_rows_abreast(Value first, Value count) {
    const plan::Scatter& scatter = pass_.scatters[0];
    RowSums sums(values_, type_of(scatter), partial_sums_abreast, rows_abreast);
    const Value in_groups = count & -rows_abreast;
    values_.count(count, [&](Value turn) {
      const Value number = turn & (rows_abreast - 1);
      const Row row = stored_row(first + turn);
      const RowSums::Term own = terms_of(row);
      values_.when(equal(number, 0) & (turn < in_groups), [&] {
        std::vector<RowSums::Term> group{own};
        for (int64_t next = 1; next < rows_abreast; ++next) group.push_back(terms_of(stored_row(first + turn + next)));
        sums.begin(out_.integer(0), row.length, group);
      });
      values_.when(turn >= in_groups, [&] { sums.begin(number, row.length, {own}); });
      finish_sum(sums, number, row, scatter, own);
    });
  }

  Evaluator& values_;
  Writer& out_;
  Linker& linker_;
  const plan::SynapsePass& pass_;
  std::optional<PassPart> part_;
  const model::Connection& connection_;
  const plan::SynapseLayout& layout_;
  const runtime::SynapseTables& tables_;
  std::vector<model::VariableId> watched_;
};

}  // namespace

void write_synapse_pass(Evaluator& values, const plan::SynapsePass& pass) {
  PassWriter(values, pass).clear_sums();
  if (!visit_in_parts(values, pass)) visit_synapses(values, pass);
  note_changes(values.out, pass);
}

void visit_synapses(Evaluator& values, const plan::SynapsePass& pass, std::optional<PassPart> part) {
  PassWriter(values, pass, part).write();
}

void note_changes(Writer& out, const plan::SynapsePass& pass) {
  for (const model::VariableId variable : model::assigned_variables(out.linker.model, pass.body))
    note_assignment(out, variable);
  for (const plan::Scatter& scatter : pass.scatters) note_assignment(out, scatter.destination);
}

}  // namespace nnm::lower
