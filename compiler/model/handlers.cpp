#include "compiler/model/handlers.h"

#include <algorithm>

namespace nnm::model {

std::vector<Handler> join_handlers(std::span<const Handler> handlers) {
  std::vector<Handler> joined;
  for (const Handler& handler : handlers) {
    const auto same = std::ranges::find_if(joined, [&](const Handler& other) {
      return other.event == handler.event && other.is_arrival == handler.is_arrival && other.wait == handler.wait;
    });
    if (same == joined.end())
      joined.push_back(handler);
    else
      same->body.insert(same->body.end(), handler.body.begin(), handler.body.end());
  }
  return joined;
}

}  // namespace nnm::model
