// What `nnmc build` adds to a program or a library. The model travels as text and is checked again when it is loaded,
// which takes milliseconds and needs no LLVM. So settings and error messages work as they do anywhere else.
#pragma once
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "compiler/kernel/kernel.h"
#include "compiler/sema/embedding.h"

namespace nnm::embed {

struct Bundle {
  std::string name, text;
  std::vector<std::string> settings;
  sema::Embedding embedding;  ///< The paths of its imports are relative to the model's folder.
  bool is_single = false;

  std::string processor;
  std::vector<std::string> features;  ///< What the code needs of the processor.
  int vector_bits = 0;
  std::map<uint64_t, uint64_t> kernels;  ///< By fingerprint, where each starts in the segment.
  std::map<uint64_t, std::string> ptx;   ///< Likewise, the code for a GPU. Empty if it was built for the CPU.
};

/// The start of the last segment of a built file. The machine code follows, and then the bundle.
struct SegmentHeader {
  static constexpr uint64_t expected_mark = 0x0131'6c64'6d6d'6e6e;
  uint64_t mark = expected_mark;
  uint64_t bundle_begin = 0, bundle_end = 0;
};

/// Of a kernel that has not been optimised. Its name does not count.
uint64_t fingerprint(const kernel::Kernel& kernel);
std::string serialise(Bundle bundle);

/// The instruction sets that generated code might use, and whether this processor has each.
std::map<std::string, bool> processor_features();

/// The bundle in the file that this code was loaded from.
struct Built {
  Bundle bundle;
  const char* segment = nullptr;
  std::filesystem::path folder;
};
/// Null unless `nnmc build` made that file.
const Built* built_model();

}  // namespace nnm::embed
