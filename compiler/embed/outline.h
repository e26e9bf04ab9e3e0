#pragma once
#include <boost/json/object.hpp>

#include "nnm/nnm.h"

namespace nnm::embed {

/// The keys `time_unit`, `network` and `outputs` of `run.json`.
boost::json::object outline(const nnm_simulation& simulation);

}  // namespace nnm::embed
