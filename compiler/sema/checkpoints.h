// `save` and `restore`, and the names under which a checkpoint keeps variables.
#pragma once
#include <filesystem>

#include "compiler/sema/quantities.h"

namespace nnm::sema {

/// Gives false for any other item.
bool check_checkpoint(Scope& scope, const ast::Item& item);

/// Comes after the statements are checked, and before anything is concluded from what they assign. How a network is
/// stored and rounded depends on that, so this adds what the statements behind each checkpoint to be restored assigned.
void prepare_for_checkpoints(Context& context, std::span<const std::filesystem::path> of_host);

}  // namespace nnm::sema
