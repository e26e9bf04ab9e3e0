#include "compiler/syntax/nmodl/translate.h"

#include <boost/algorithm/string/predicate.hpp>

#include "compiler/syntax/nmodl/channel.h"

namespace nnm::nmodl {

bool is_mechanism_file(const std::filesystem::path& path) { return boost::iequals(path.extension().string(), ".mod"); }

std::optional<std::string> translate(const Sources& sources, FileId file, const OpenFile& open,
                                     Diagnostics& diagnostics) {
  try {
    const std::optional<Mechanism> mechanism = read_mechanism(sources, file, open, diagnostics);
    if (!mechanism) return std::nullopt;
    Formulas formulas;
    return print(make_channel(*mechanism, formulas));
  } catch (const Refusal& refusal) {
    diagnostics.error(refusal.span, refusal.kind, refusal.message).help(refusal.advice);
    return std::nullopt;
  }
}

}  // namespace nnm::nmodl
