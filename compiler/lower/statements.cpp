#include "compiler/lower/statements.h"

#include <algorithm>

#include "compiler/lower/copies.h"
#include "compiler/lower/device/device.h"
#include "compiler/lower/pass_parts.h"
#include "compiler/model/traverse.h"
#include "compiler/plan/queries.h"

namespace nnm::lower {

using kernel::Type;
using model::ExprId;
using runtime::Service;

namespace {

template <class Entry>
int64_t add_entry(std::vector<Entry>& table, Entry entry) {
  table.push_back(std::move(entry));
  return static_cast<int64_t>(table.size()) - 1;
}

/// Whether these are values of a 32-bit variable, with no arithmetic done on them.
bool is_stored_as_single(const Linker& linker, ExprId value) {
  const model::Expr& expr = linker.model[value];
  if (expr.op == model::Op::Subscript || expr.op == model::Op::Over)
    return is_stored_as_single(linker, expr.operands[0]);
  return expr.op == model::Op::Own && linker.storage_type(expr.variable()) == Type::F32;
}

/// A kernel that the runtime calls between two steps.
runtime::KernelIndex lower_sample(Linker& linker, const std::string& name, Span span,
                                  const std::function<void(Evaluator&)>& body) {
  const runtime::KernelIndex index = linker.add({}, false);
  const auto write = [&](Evaluator& values) {
    values.blame = span;
    body(values);
  };
  linker.define(index, write_for_both(linker, index, name, Phase::Sample, write), false);
  return index;
}

runtime::Operand operand_for(Linker& linker, ExprId value, model::UnitId unit) {
  runtime::Operand operand = linker.new_operand(linker.model[value].type, linker.model[value].rank, unit);
  operand.is_single = is_stored_as_single(linker, value);
  return operand;
}

void store(Evaluator& values, ExprId value, const runtime::Operand& operand) {
  if (operand.rank == 0)
    values.out.write(operand.slot, values.scalar(value));
  else
    values.store_array(value, {}, values.shape(value), operand);
}

}  // namespace

runtime::Operand publish(Evaluator& values, ExprId value, model::UnitId unit) {
  runtime::Operand operand = operand_for(values.out.linker, value, unit);
  store(values, value, operand);
  return operand;
}

Value StatementCode::test(ExprId condition) {
  values.forget_all();
  values.renew_draws({&condition, 1});
  return values.scalar(condition);
}

void StatementCode::before_control(const model::Statement& statement) {
  constexpr int64_t work_with_arrays = 32;
  if (!std::holds_alternative<model::Loop>(statement.node)) return;
  work_of_pass_ = 1;
  model::for_each_statement(statement, [&](const model::Statement& inner) {
    const auto* assign = std::get_if<model::Assign>(&inner.node);
    if (assign != nullptr && model[assign->target].rank > 0) work_of_pass_ = work_with_arrays;
  });
}

void StatementCode::begin_pass(Value passes, Span loop) {
  // Nothing can interrupt a step on a GPU.
  constexpr int64_t most_passes_on_device = 1'000'000;
  if (!out.is_for_device) return out.poll_after(work_of_pass_);
  out.require(passes <= most_passes_on_device, loop, "endless-loop",
              "this has repeated " + std::to_string(most_passes_on_device) + " times in one step on a GPU");
}

void StatementCode::perform(const model::Statement& statement) {
  values.forget_all();
  if (write_for_each_copy(values, statement, [&] { perform(statement); })) return;
  values.renew_draws(model::expressions_of(statement));
  const Span span = statement.span;
  const auto& node = statement.node;
  runtime::Program& program = out.linker.program;
  if (const auto* assign = std::get_if<model::Assign>(&node)) {
    write_assignment(values, *assign);
  } else if (const auto* run = std::get_if<model::Run>(&node)) {
    write(*run, span);
  } else if (const auto* each = std::get_if<model::Each>(&node)) {
    write(*each);
  } else if (const auto* call = std::get_if<model::Call>(&node)) {
    write(*call);
  } else if (const auto* array = std::get_if<model::Write>(&node)) {
    runtime::WriteInfo info{text_of(array->name), publish(values, array->value, array->unit), out.linker.site(span)};
    out.service(Service::Write, {out.integer(add_entry(program.writes, std::move(info)))});
  } else if (const auto* checkpoint = std::get_if<model::Checkpoint>(&node)) {
    out.service(checkpoint->restores ? Service::Restore : Service::Save,
                {add_text({{checkpoint->folder}}), add_text(checkpoint->name), out.site(span)});
  } else if (const auto* connect = std::get_if<model::Connect>(&node)) {
    out.service(Service::Connect, {out.integer(out.linker.index_of(connect->group))});
    allocate_states_of_synapses(values, connect->group);
  } else if (const plan::Operation* operation = out.linker.plan.network.operation_of(statement)) {
    if (!write_spikes_in_parts(*this, values, statement)) write_operation(*this, values, *operation);
  } else if (const auto* invoke = std::get_if<model::Invoke>(&node)) {
    out.call_kernel(invoke->routine);
  } else if (const auto* spikes = std::get_if<model::RecordSpikes>(&node)) {
    write(*spikes, span);
  } else if (const auto* record = std::get_if<model::RecordValues>(&node)) {
    write(*record, span);
  } else if (const auto* print = std::get_if<model::Print>(&node)) {
    out.service(Service::Print, {add_text(print->text)});
  } else if (const auto* fail = std::get_if<model::Fail>(&node)) {
    out.service(Service::Fail, {add_text(fail->text), out.site(span)});
  } else if (const auto* report = std::get_if<model::Report>(&node)) {
    runtime::ReportInfo info{text_of(report->name), publish(values, report->value, report->unit)};
    out.service(Service::Report, {out.integer(add_entry(program.reports, std::move(info)))});
  } else {
    const auto& clock = std::get<model::SetClock>(node);
    out.service(Service::SetClock, {values.scalar(clock.dt), values.scalar(clock.seed), out.site(span)});
  }
}

runtime::Text StatementCode::text_of(const model::Text& text) {
  runtime::Text result;
  for (const model::TextPiece& piece : text)
    result.push_back({piece.text, piece.value ? std::optional(publish(values, *piece.value, piece.unit)) : std::nullopt,
                      piece.format});
  return result;
}

Value StatementCode::add_text(const model::Text& text) {
  return out.integer(add_entry(out.linker.program.texts, text_of(text)));
}

void StatementCode::write(const model::Run& run, Span span) {
  int64_t until = -1;
  if (const auto condition = run.until)
    until = out.linker.untils.emplace_back(lower_sample(out.linker, "until", span, [&](Evaluator& sample) {
      sample.out.store(sample.out.arguments(), sample.out.integer(0),
                       sample.out.convert(sample.scalar(*condition), Type::I64));
    }));
  out.service(Service::Run, {values.scalar(run.steps), out.integer(until), out.site(span)});
}

void StatementCode::write(const model::Each& each) {
  // Its draws count its executions, which a checkpoint keeps. The passes of the loops around it are not kept.
  const auto passes_around = std::exchange(values.loop_passes, {});
  for (const ExprId root : model::expressions_of(each.body)) values.preload(root);
  const auto visit = [&](const Element& element) {
    ElementCode code(values, element);
    code.run(each.body);
    code.store();
  };
  if (const auto chosen = each.indices) {
    values.preload(*chosen);
    values.for_each(values.shape(*chosen), {}, [&](const Values& at, const Frame& frame) {
      const Value index = values.element(*chosen, frame, at);
      visit({index, index});
    });
  } else {
    values.for_each_element(each.group, visit);
  }
  values.loop_passes = passes_around;
  for (const model::VariableId variable : model::assigned_variables(model, each.body)) note_assignment(out, variable);
}

void StatementCode::start_recording(runtime::RecordingInfo recording, std::optional<ExprId> indices) {
  if (indices) recording.indices = publish(values, *indices);
  out.service(Service::Record, {out.integer(add_entry(out.linker.program.recordings, std::move(recording)))});
}

void StatementCode::write(const model::RecordSpikes& record, Span span) {
  start_recording({.name = record.name, .site = out.linker.site(span), .spikes_of = out.linker.index_of(record.group)},
                  record.indices);
}

void StatementCode::write(const model::RecordValues& record, Span span) {
  runtime::RecordingInfo info{.name = record.name, .site = out.linker.site(span), .column = record.column};
  info.values = operand_for(out.linker, record.value, record.unit);
  info.sample = lower_sample(out.linker, "sample " + record.name, span,
                             [&](Evaluator& sample) { store(sample, record.value, info.values); });
  info.interval = publish(values, record.interval).slot;
  start_recording(std::move(info), record.indices);
}

bool has_loop(std::span<const model::Statement> statements) {
  return std::ranges::any_of(statements, [](const auto& each) { return plan::has_statement<model::Loop>(each); });
}

runtime::KernelIndex lower_statements(Linker& linker, std::string name, Phase phase,
                                      std::span<const model::Statement> statements) {
  Writer out(linker, std::move(name), phase);
  Evaluator values(out);
  StatementCode code(values);
  if (has_loop(statements)) keep_variables_at_hand(values, {statements.begin(), statements.end()}, {});
  if (phase == Phase::Setup)
    for (const runtime::PopulationInfo& population : linker.program.populations)
      out.write(population.stale, out.integer(1));
  for (const model::Statement& statement : statements) {
    code.run(statement);
    for (const runtime::Operand& array : std::exchange(values.temporaries, {})) out.release(array);
  }
  return linker.add(out.finish(), has_loop(statements));
}

}  // namespace nnm::lower
