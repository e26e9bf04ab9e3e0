#include "compiler/sema/value.h"

#include <array>

namespace nnm::sema {

std::string_view kind_of(const Value& value) {
  if (const auto* bundle = std::get_if<Bundle>(&value)) return bundle->kind;
  constexpr std::array<std::string_view, std::variant_size_v<Value>> kinds{"a number",
                                                                           "text",
                                                                           "a group of neurons",
                                                                           "a train of spikes",
                                                                           "",
                                                                           "a function",
                                                                           "a model",
                                                                           "a procedure",
                                                                           "a function",
                                                                           "a model",
                                                                           "a set of indexed declarations"};
  return kinds[value.index()];
}

}  // namespace nnm::sema
