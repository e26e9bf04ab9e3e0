// Work that is taken out of a handler is done whether or not any element comes to need it. So it is first tested, and
// what would fail is left undone, to fail where it is used.
#pragma once
#include "compiler/model/model.h"

namespace nnm::plan {

struct Definedness {
  model::ExprId holds{};  ///< A bool that cannot fail itself.
  model::Site blame;      ///< Its subject says what is wrong otherwise.
};

/// Whether it has a function of arrays, other than a reduction, that could fail.
bool has_doubtful_function(const model::Model& model, model::ExprId value);

/// Gives nothing for a value that cannot fail, or that cannot be worked out twice.
std::optional<Definedness> definedness(model::Model& model, model::ExprId value);

/// `value` where the bool `holds`, and elsewhere a failure whose message is the site's subject.
model::ExprId or_failure(model::Model& model, model::ExprId value, model::ExprId holds, model::SiteId blame);

}  // namespace nnm::plan
