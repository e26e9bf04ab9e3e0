// Arrays from files.
#include "compiler/sema/arrays.h"
#include "compiler/sema/builtins.h"
#include "compiler/sema/builtins_sonata.h"
#include "runtime/error.h"
#include "runtime/formats/read_array.h"

namespace nnm::sema {
namespace {

/// The file is read as the model runs, but the number of its axes is part of the model's structure.
Quantity load(Arguments& in) {
  Context& context = in.context;
  const auto& [value, span] = in.at(0);
  if (!std::holds_alternative<String>(value))
    throw Reported(context.error(span, "wrong-kind", "`load` needs the name of a file, but {} is {}",
                                 context.quote(span), kind_of(value)));
  const std::filesystem::path path = in.path(0);
  int rank = 0;
  try {
    rank = runtime::read_rank(path);
  } catch (const runtime::Error& error) {
    throw Reported(context.error(span, error.kind, "{}", error.what()).help(error.advice));
  }
  check_axes(context, rank, span);
  const model::ExprId array = compute(context, model::ArrayFunction::Load, model::Type::Real, std::max(rank, 1), {},
                                      context.site(span, path.string()));
  return {rank > 0 ? array : pick_along(context, array, 0, 0, span)};
}

}  // namespace

std::vector<Builtin> data_builtins() {
  std::vector<Builtin> all = sonata_builtins();
  all.push_back({"load", {"file"}, 1, 1, load});
  return all;
}

}  // namespace nnm::sema
