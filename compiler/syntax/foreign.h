#pragma once
#include "compiler/syntax/reporter.h"

namespace nnm::syntax {

/// Reports characters that are no part of NNM: a habit from another language, or typography pasted from a paper.
void report_foreign(Span span, bool starts_line, Reporter& reporter);

}  // namespace nnm::syntax
