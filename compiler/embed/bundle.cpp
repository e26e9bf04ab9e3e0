#include "compiler/embed/bundle.h"

#include <dlfcn.h>
#include <link.h>

#include <boost/container_hash/hash.hpp>
#include <iomanip>
#include <sstream>

/// The linker puts this at the start of the file.
extern "C" [[gnu::visibility("hidden")]] const Elf64_Ehdr __ehdr_start;

namespace nnm::embed {
namespace {

/// Writes to an output stream, or reads from an input stream.
template <class Stream>
struct Transfer {
  static constexpr bool reads = std::is_base_of_v<std::istream, Stream>;

  template <class... Values>
  void of(Values&... values) {
    ((*this)(values), ...);
  }

  void operator()(std::string& text) { pass(std::quoted(text)); }
  void operator()(std::integral auto& number) { pass(number); }
  void operator()(std::vector<std::string>& list) { each(list); }
  template <class Key, class Value>
  void operator()(std::pair<Key, Value>& entry) {
    of(entry.first, entry.second);
  }
  template <class Key, class Value>
  void operator()(std::map<Key, Value>& map) {
    std::vector<std::pair<Key, Value>> entries(map.begin(), map.end());
    each(entries);
    map = {entries.begin(), entries.end()};
  }
  void operator()(Bundle& bundle) {
    stream.imbue(std::locale::classic());
    auto& [name, text, settings, embedding, is_single, processor, features, vector_bits, kernels, ptx] = bundle;
    auto& [exposes_defaults, exposed, functions, imports, checkpoints_of_host, step_divisor, survey] = embedding;
    of(name, text, settings, exposes_defaults, exposed, functions, imports, is_single, processor, features, vector_bits,
       kernels, ptx);
  }

  void each(auto& list) {
    size_t size = list.size();
    pass(size);
    list.resize(size);
    for (auto& element : list) of(element);
  }
  void pass(auto&& value) {
    if constexpr (reads)
      stream >> value;
    else
      stream << value << '\n';
  }

  Stream& stream;
};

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
  std::istringstream stream(std::string(segment + header.bundle_begin, segment + header.bundle_end));
  Transfer<std::istringstream>{stream}(built.bundle);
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
  std::ostringstream stream;
  Transfer<std::ostringstream>{stream}(bundle);
  return stream.str();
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
