#include "compiler/sema/builtins_sonata.h"

#include "compiler/sema/arrays.h"
#include "compiler/sema/units.h"
#include "compiler/sema/variables.h"
#include "runtime/error.h"
#include "runtime/sonata/sonata.h"

namespace nnm::sema {
namespace {

namespace sonata = runtime::sonata;
using Kind = sonata::Column::Kind;
using model::Type;

constexpr std::string_view text_column = "a column of text";
/// The member of such a column that holds its request. No model can spell it.
constexpr const char* request_mark = " request";

/// It is read once, before the network is built, and only if the model uses it.
Quantity load_column(Context& context, const std::string& request, Type type, int rank, Span span) {
  // The argument tells this from the `load` of a whole file.
  const model::ExprId values =
      compute(context, model::ArrayFunction::Load, type, rank, {context.real(0)}, context.site(span, request));
  return {add_setting(context, {"column", span}, {values})};
}

Value resolve_column(Context& context, const sonata::Source& source, const sonata::Column& column, Span span) {
  const std::string request = request_column(source, column.name);
  if (column.kind == Kind::Text) {
    Scope& members = context.keep_scope(nullptr, {});
    members.define({request_mark}, String{request});
    return Bundle{.kind = text_column, .members = &members};
  }
  Quantity values =
      load_column(context, request, column.kind == Kind::Whole ? Type::Int : Type::Real, column.rank, span);
  if (column.kind == Kind::Seconds) values.measure = unit_measure("ms");
  return values;
}

std::string as_member_name(std::string name) {
  std::ranges::replace_if(name, [](unsigned char letter) { return letter < 0x80 && std::isalnum(letter) == 0; }, '_');
  return name;
}

Bundle load_table(Arguments& in, sonata::Subject subject, std::string_view kind) {
  Context& context = in.context;
  const auto text = [&](size_t position) {
    if (!in.has(position)) return std::string();
    const auto& [value, span] = in.at(position);
    if (const auto* string = std::get_if<String>(&value)) return string->text;
    throw Reported(context.error(span, "wrong-kind", "`{}` needs text here, but {} is {}", in.callee,
                                 context.quote(span), kind_of(value)));
  };
  const auto path = [&](size_t position) {
    return text(position).empty() && position > 0 ? std::filesystem::path() : in.path(position);
  };
  sonata::Contents contents;
  try {
    contents = sonata::survey({subject, path(0), text(1), path(2), path(3)});
  } catch (const runtime::Error& error) {
    throw Reported(context.error(in.span, error.kind, "{}", error.what()).help(error.advice));
  }
  Scope& members = context.keep_scope(nullptr, {});
  for (const sonata::Column& column : contents.columns) {
    const std::string name = as_member_name(column.name);
    const bool is_taken = name != column.name && std::ranges::count(contents.columns, name, &sonata::Column::name) > 0;
    if (is_taken || members.find_here(name) != nullptr) continue;
    members.declare({name, in.span}, [&context, source = contents.source, column, span = in.span] {
      return resolve_column(context, source, column, span);
    });
  }
  return {.kind = kind, .members = &members, .size = context.integer(contents.size)};
}

}  // namespace

std::vector<Builtin> sonata_builtins() {
  using sonata::Subject;
  const std::vector<std::string> of_network{"file", "population", "types", "parameters"};
  return {
      {"load_nodes", of_network, 1, 2,
       [](Arguments& in) { return load_table(in, Subject::Nodes, "a table of nodes"); }},
      {"load_edges", of_network, 1, 2,
       [](Arguments& in) { return load_table(in, Subject::Edges, "a table of edges"); }},
      {"load_spikes",
       {"file", "population"},
       1,
       2,
       [](Arguments& in) { return load_table(in, Subject::Spikes, "a table of spikes"); }},
  };
}

std::optional<Quantity> compare_column(Context& context, const Value& left, const Value& right, Span span) {
  const bool is_text_first = std::holds_alternative<String>(left);
  const auto* column = std::get_if<Bundle>(is_text_first ? &right : &left);
  const auto* text = std::get_if<String>(is_text_first ? &left : &right);
  if (column == nullptr || column->kind != text_column || text == nullptr) return std::nullopt;
  const std::string& request = std::get<String>(column->members->find_here(request_mark)->value.value()).text;
  const Quantity matches = load_column(context, sonata::with_comparison(request, text->text), Type::Real, 1, span);
  return Quantity{context.apply(model::Op::Equal, {matches.expr, context.real(1)})};
}

}  // namespace nnm::sema
