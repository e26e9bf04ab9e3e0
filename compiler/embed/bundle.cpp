#include "compiler/embed/bundle.h"

#include <dlfcn.h>
#include <link.h>

#include <boost/container_hash/hash.hpp>

#include "compiler/embed/parcel.h"

/// The linker puts this at the start of the file.
extern "C" [[gnu::visibility("hidden")]] const Elf64_Ehdr __ehdr_start;

namespace nnm::embed {
namespace {

void carry_bundle(Parcel& parcel, Bundle& bundle) {
  auto& [name, text, settings, embedding, is_single, processor, features, vector_bits, kernels, ptx] = bundle;
  auto& [exposes_defaults, exposed, functions, imports, checkpoints_of_host, step_divisor, survey] = embedding;
  parcel(name, text, settings, exposes_defaults, exposed, functions, imports, is_single, processor, features,
         vector_bits, kernels, ptx);
}

const char* find_segment() {
  const char* start = reinterpret_cast<const char*>(&__ehdr_start);
  // Without this, the compiler takes the headers that follow to lie outside an object.
  asm("" : "+r"(start));
  const Elf64_Phdr *first = nullptr, *last = nullptr;
  for (const Elf64_Phdr& header :
       std::span(reinterpret_cast<const Elf64_Phdr*>(start + __ehdr_start.e_phoff), __ehdr_start.e_phnum)) {
    if (header.p_type != PT_LOAD) continue;
    if (first == nullptr) first = &header;
    last = &header;
  }
  if (last == nullptr || (last->p_flags & PF_X) == 0) return nullptr;
  const char* segment = start + (last->p_vaddr - first->p_vaddr);
  return reinterpret_cast<const SegmentHeader*>(segment)->mark == SegmentHeader::expected_mark ? segment : nullptr;
}

std::filesystem::path own_file() {
  Dl_info ignored;
  link_map* loaded = nullptr;
  dladdr1(&__ehdr_start, &ignored, reinterpret_cast<void**>(&loaded), RTLD_DL_LINKMAP);
  return std::filesystem::weakly_canonical(loaded != nullptr && *loaded->l_name != 0 ? loaded->l_name
                                                                                     : "/proc/self/exe");
}

std::optional<Built> load() {
  const char* segment = find_segment();
  if (segment == nullptr) return std::nullopt;
  const auto& header = *reinterpret_cast<const SegmentHeader*>(segment);
  Built built{.segment = segment, .folder = own_file().parent_path()};
  Parcel parcel(std::as_bytes(std::span(segment + header.bundle_begin, segment + header.bundle_end)));
  carry_bundle(parcel, built.bundle);
  return built;
}

}  // namespace

uint64_t fingerprint(const kernel::Kernel& kernel) {
  size_t seed = boost::hash_value(kernel.body);
  for (const kernel::Instruction& instruction : kernel.instructions)
    boost::hash_combine(seed, std::tie(instruction, instruction.varying, instruction.body));
  return seed;
}

std::string serialise(Bundle bundle) {
  Parcel parcel;
  carry_bundle(parcel, bundle);
  return {reinterpret_cast<const char*>(parcel.bytes().data()), parcel.bytes().size()};
}

std::map<std::string, bool> processor_features() {
#if defined(__x86_64__)
#define NNM_HAS(name) {name, __builtin_cpu_supports(name) != 0}
  return {NNM_HAS("sse3"),     NNM_HAS("ssse3"),      NNM_HAS("sse4.1"),      NNM_HAS("sse4.2"),    NNM_HAS("popcnt"),
          NNM_HAS("avx"),      NNM_HAS("avx2"),       NNM_HAS("fma"),         NNM_HAS("fma4"),      NNM_HAS("xop"),
          NNM_HAS("bmi"),      NNM_HAS("bmi2"),       NNM_HAS("lzcnt"),       NNM_HAS("movbe"),     NNM_HAS("sse4a"),
          NNM_HAS("gfni"),     NNM_HAS("avx512f"),    NNM_HAS("avx512vl"),    NNM_HAS("avx512bw"),  NNM_HAS("avx512dq"),
          NNM_HAS("avx512cd"), NNM_HAS("avx512vbmi"), NNM_HAS("avx512vbmi2"), NNM_HAS("avx512ifma")};
#undef NNM_HAS
#else
  return {};
#endif
}

const Built* built_model() {
  static const std::optional<Built> built = load();
  return built ? &*built : nullptr;
}

}  // namespace nnm::embed
