#pragma once
#include <boost/json/object.hpp>
#include <functional>

#include "nnm/nnm.h"

namespace nnm::embed {

/// The keys `time_unit`, `network` and `outputs` of `run.json`.
boost::json::object outline(const nnm_simulation& simulation);

/// Has a built simulation call `inspect` about once a second, when its files hold all that its outline counts. Unlike
/// a host's callback, it may ask for a summary.
void inspect_at_flushes(nnm_simulation& simulation, std::function<void()> inspect);

}  // namespace nnm::embed
