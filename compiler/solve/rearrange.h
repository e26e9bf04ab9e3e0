// Passes that make `advance` cheaper. Each rewrites all its expressions together, so that they share their work.
#pragma once
#include "compiler/solve/step_builder.h"

namespace nnm::solve {

/// Runs the passes below in order; only `hoist_constants` if the options forbid changes of rounding.
void rearrange(StepBuilder& builder, const Options& options);

/// The operands whose rounding may change. A last bit could move a jump, or take the argument of a root or a logarithm
/// below zero, so the passes stop at those.
Operands smooth_operands(Term term);

/// Computes exponentials whose arguments are in small whole ratios, give or take a number, as powers of one.
void share_exponentials(StepBuilder& builder, std::span<Term> roots);

/// Gathers the constants that scale each changing value into one coefficient. Products of sums are never expanded.
void collect_terms(StepBuilder& builder, std::span<Term> roots);

/// Moves what does not change while running to the prepare blocks.
void hoist_constants(StepBuilder& builder, std::span<Term> roots);

/// Divides once by each divisor, and fuses products into the sums that use them.
void fuse_arithmetic(std::span<Term> roots);

}  // namespace nnm::solve
