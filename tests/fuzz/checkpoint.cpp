// A checkpoint is refused, or its network runs on. The kernels are interpreted, so the sanitizers see their accesses.
#include <zlib.h>

#include <array>
#include <cstring>
#include <random>

#include "compiler/api/compilation.h"
#include "runtime/checkpoint/contents.h"
#include "runtime/support/host.h"
#include "tests/fuzz/target.h"

using namespace nnm;
using namespace nnm::fuzzing;

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace {

/// A record as docs/checkpoints.md lays it out, but for its checks. Its parts need not agree.
struct RawRecord {
  struct Head {
    uint32_t name_bytes;
    uint8_t type, spread;
    uint16_t rank;
    uint64_t count;
  } head{};
  std::string name, shape, values;

  size_t value_bytes() const { return head.type == 3 ? 1 : head.type == 2 ? 4 : 8; }
};
constexpr size_t start_bytes = 12, check_bytes = 4;

std::vector<RawRecord> split(std::string_view file) {
  const auto take = [&](size_t bytes) {
    const std::string part(file.substr(0, bytes));
    file.remove_prefix(part.size());
    return part;
  };
  take(start_bytes + check_bytes);
  std::vector<RawRecord> records;
  while (file.size() >= sizeof(RawRecord::Head)) {
    RawRecord& record = records.emplace_back();
    std::memcpy(&record.head, take(sizeof record.head + check_bytes).data(), sizeof record.head);
    record.name = take(record.head.name_bytes);
    record.shape = take(record.head.rank * sizeof(int64_t));
    record.values = take(record.head.count * record.value_bytes());
    take(check_bytes);
  }
  return records;
}

std::string join_with_checks(std::string_view start, const std::vector<RawRecord>& records) {
  std::string file;
  uint32_t check = 0;
  const auto add = [&](std::string_view part) {
    check = crc32_z(check, reinterpret_cast<const Bytef*>(part.data()), part.size());
    file.append(part).append(reinterpret_cast<const char*>(&check), check_bytes);
  };
  add(start);
  for (const RawRecord& record : records) {
    add({reinterpret_cast<const char*>(&record.head), sizeof record.head});
    add(record.name + record.shape + record.values);
  }
  return file;
}

void mutate_bytes(void* data, size_t bytes) {
  if (bytes > 0) LLVMFuzzerMutate(static_cast<uint8_t*>(data), bytes, bytes);
}

void mutate(RawRecord& record, const RawRecord& other, std::minstd_rand& random) {
  const auto set_any = [&](std::string& words, auto value) {
    if (words.size() >= sizeof value)
      std::memcpy(&words[random() % (words.size() / sizeof value) * sizeof value], &value, sizeof value);
  };
  const auto any_of = [&](auto... values) { return std::array{values...}[random() % sizeof...(values)]; };
  switch (random() % 12) {
    case 0: return mutate_bytes(&record.head, sizeof record.head);
    case 1: return mutate_bytes(record.name.data(), record.name.size());
    case 2: record.head.spread = random() % 7; return;
    case 3:
      record = {other.head, record.name, other.shape, other.values};
      record.head.name_bytes = record.name.size();
      return;
    case 4: {
      std::vector<int64_t> shape(record.shape.size() / sizeof(int64_t));
      std::copy_n(record.shape.data(), shape.size() * sizeof(int64_t), reinterpret_cast<char*>(shape.data()));
      if (random() % 4 == 0) shape.resize(random() % 3, 1);
      if (!shape.empty()) shape[random() % shape.size()] = any_of(0L, 1L, 2L, 3L, 4L, 9L, 20L, 1L << 40, INT64_MAX);
      record.head.rank = shape.size();
      record.head.count = 1;
      for (const int64_t extent : shape) record.head.count *= extent;
      record.shape.assign(reinterpret_cast<const char*>(shape.data()), shape.size() * sizeof(int64_t));
      if (record.head.count < 1000) record.values.resize(record.head.count * record.value_bytes());
      return;
    }
    case 5: return set_any(record.values, any_of(-1L, 1L << 31, 1L << 40, 1L << 52, INT64_MAX, INT64_MIN));
    case 6: return set_any(record.values, any_of(-1.0, 1e-310, 1e9, 1e300, HUGE_VAL, -HUGE_VAL, std::nan("")));
    case 7: return set_any(record.values, static_cast<int64_t>(random() % 24));
    default: return mutate_bytes(record.values.data(), record.values.size());
  }
}

/// Each of the networks has its number for a seed.
Compilation& network_for(const std::string& checkpoint) {
  static std::array<std::optional<Compilation>, 3> networks;
  const auto seed =
      static_cast<uint64_t>(runtime::checkpoint::Contents(checkpoint, {}).take_integer("seed").value_or(0));
  const size_t number = seed % networks.size();
  if (!networks[number]) {
    networks[number].emplace(std::to_string(number) + ".nnm",
                             CompileOptions{.execution = codegen::Execution::Interpret});
    require(networks[number]->lower(), "the working folder has the networks");
  }
  return *networks[number];
}

}  // namespace

/// Changes one record and mends the checks, without which no change would reach the contents.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<RawRecord> records = split(as_text(data, size));
  if (records.empty() || random() % 32 == 0) return LLVMFuzzerMutate(data, size, most);
  const auto chosen = records.begin() + static_cast<ptrdiff_t>(random() % records.size());
  if (random() % 16 == 0)
    records.erase(chosen);
  else
    mutate(*chosen, records[random() % records.size()], random);
  return join_with_checks(as_text(data, start_bytes), records).copy(reinterpret_cast<char*>(data), most);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  const runtime::MemoryCap cap(free_bytes);
  const std::string path = as_file(as_text(data, size));
  runtime::checkpoint::read_usage(path);
  const auto simulation = network_for(path).instantiate({.threads = 1});
  simulation->configure();
  simulation->build();
  simulation->restore(path);
  simulation->execute();
  return tried;
} catch (const runtime::Error&) {
  return tried;
}
