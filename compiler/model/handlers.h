#pragma once
#include "compiler/model/model.h"

namespace nnm::model {

/// Joins those that run at the same event, since all of them take one spike before any takes the next.
std::vector<Handler> join_handlers(std::span<const Handler> handlers);

}  // namespace nnm::model
