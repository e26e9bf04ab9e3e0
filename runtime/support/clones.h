#pragma once

/// Also compiles a function for the newer instructions of x86-64; the loader picks the version that the processor can
/// run. Such functions only work element by element and never fuse operations, so every version gives the same bits.
/// Clang, which builds the fuzzers, leaves out inline functions that only such versions call, and the link fails.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define NNM_CLONED __attribute__((target_clones("arch=x86-64-v3", "default")))
/// For a function whose versions are written out, because their vectors differ.
#define NNM_WIDEST_VERSION __attribute__((target("arch=x86-64-v4")))
#define NNM_WIDE_VERSION __attribute__((target("arch=x86-64-v3")))
#define NNM_BASE_VERSION __attribute__((target("default")))
#else
#define NNM_CLONED
#define NNM_BASE_VERSION
#endif
