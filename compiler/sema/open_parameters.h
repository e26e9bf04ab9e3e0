// An open parameter is a number that each simulation gives for itself, so that one compilation serves every value. Its
// setting is a literal, which says only what unit the numbers have. Asking what it is while compiling is an error: a
// model that compiles with it open is therefore the same model as with any value written in.
#pragma once
#include <optional>
#include <string>

#include "compiler/model/model.h"
#include "compiler/sema/measure.h"

namespace nnm::sema {

class Context;
struct Override;

struct Literal {
  double value = 0;  ///< In SI units.
  std::string form;  ///< Literals of one form differ only in their values.
};

/// Parsing takes longer than a small simulation does, so it remembers what followed the digits of earlier literals.
class LiteralReader {
 public:
  /// Gives nothing unless the text is one real number, with or without a unit.
  std::optional<Literal> read(std::string_view text);

 private:
  struct Ending {
    Spelling unit;
    std::string form;
  };
  std::map<std::string, Ending, std::less<>> endings_;
};

/// The subject of the computation by which a simulation is asked for a parameter.
std::string open_subject(std::string_view parameter);
/// Stands in for the value of `literal`.
model::ExprId open_value(Context& context, const Override& setting, model::ExprId literal);
/// An open parameter's computation, if the expression depends on one.
std::optional<model::ExprId> find_open_source(const Context& context, model::ExprId expr);
/// Reports an error if it does.
bool refuse_open(Context& context, model::ExprId expr);

}  // namespace nnm::sema
