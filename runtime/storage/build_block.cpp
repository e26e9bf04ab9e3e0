#include "runtime/storage/build_block.h"

#include <numeric>

#include "runtime/output/text.h"
#include "runtime/support/grouped.h"
#include "runtime/wiring/columns.h"

namespace nnm::runtime {
namespace {

void check_numbering(const ConnectionShape& shape, const Block& block) {
  if (block.size <= UINT32_MAX) return;
  throw model_error(shape.info->site, "too-many-synapses", "`{}` has {} synapses onto {} neurons, over the limit of {}",
                    shape.info->name, show_count(block.size), show_count(block.span.size()), show_count(UINT32_MAX));
}

void fill_dense(const ConnectionShape& shape, Range targets, Block& block) {
  block.columns = {.start = shape.target.start + targets.begin * shape.target.stride - block.span.begin,
                   .count = targets.size(),
                   .stride = shape.target.stride};
  block.size = block.sources.count * targets.size();
  if (shape.info->weight.kernel || shape.info->delay.kernel) check_numbering(shape, block);
}

void fill_bits_from_rows(const ConnectionShape& shape, const SourceRows& rows, Range targets, Block& block) {
  for (int64_t source = 0; source < block.sources.count; ++source) {
    const Range row = rows.find(source, targets);
    uint8_t* const bytes = &block.bits[source * block.row_bytes];
    for (int64_t synapse = row.begin; synapse < row.end; ++synapse) {
      const int64_t target = shape.target.neuron(rows.targets[synapse]) - block.span.begin;
      bytes[BitPlace::byte_of(target)] |= static_cast<uint8_t>(1 << BitPlace::bit_of(target));
    }
    block.size += row.size();
  }
}

void fill_bits(const ConnectionShape& shape, const Wiring& wiring, Range targets, Block& block) {
  block.row_bytes = round_up(block.span.size(), bit_group) / 8;
  block.bits = Buffer<uint8_t>(block.sources.count * block.row_bytes);
  if (const SourceRows* rows = wiring.rows()) return fill_bits_from_rows(shape, *rows, targets, block);
  wiring.for_each_column(targets, [&](const Column& column) {
    const int64_t target = shape.target.neuron(column.target) - block.span.begin, row_bytes = block.row_bytes;
    uint8_t* const bytes = &block.bits[BitPlace::byte_of(target)];
    const auto bit = static_cast<uint8_t>(1 << BitPlace::bit_of(target));
    for (const int64_t source : column.sources) bytes[source * row_bytes] |= bit;
    block.size += std::ssize(column.sources);
  });
}

template <class Target>
void fill_lists_from_rows(const Machine& machine, const ConnectionShape& shape, const SourceRows& rows, Range targets,
                          Block& block) {
  List<Range> parts;
  int64_t first = 0;
  for (int64_t source = 0; source < shape.source.count; ++source) {
    const Range part = rows.find(source, targets);
    if (part.size() == 0) continue;
    if (parts.empty()) first = source;
    parts.resize(source - first);
    parts.push_back(part);
    block.size += part.size();
  }
  check_numbering(shape, block);
  block.sources.start = shape.source.neuron(first);
  block.sources.count = std::ssize(parts);
  block.row_starts = Buffer<uint32_t>(parts.size() + 1);
  Target* const stored = block.targets.emplace<Buffer<Target>>(block.size).data();
  if (rows.places && block.size > 0) block.places = Buffer<int64_t>(block.size);
  const auto in_span = [&, ends = shape.target](int32_t target) { return ends.neuron(target) - block.span.begin; };
  for (size_t row = 0; row < parts.size(); ++row) {
    machine.poll();
    const auto [begin, end] = parts[row];
    const uint32_t start = block.row_starts[row];
    std::transform(&rows.targets[begin], &rows.targets[end], stored + start, in_span);
    if (block.places) std::copy(&rows.places[begin], &rows.places[end], &block.places[start]);
    block.row_starts[row + 1] = static_cast<uint32_t>(start + end - begin);
  }
}

/// Turns columns into rows with a counting sort.
template <class Target>
void fill_lists(const Machine& machine, const ConnectionShape& shape, const Wiring& wiring, Range targets,
                Block& block) {
  if (const SourceRows* rows = wiring.rows())
    return fill_lists_from_rows<Target>(machine, shape, *rows, targets, block);
  const Columns columns = gather_columns(shape, wiring, targets);
  block.size = std::ssize(columns.sources);
  check_numbering(shape, block);
  // The library's `minmax` branches on the order of each two, which is at random here.
  int32_t first = block.size == 0 ? 0 : INT32_MAX, last = -1;
  for (const int32_t source : columns.sources) {
    first = std::min(first, source);
    last = std::max(last, source);
  }
  block.sources.start = shape.source.neuron(first);
  block.sources.count = last - first + 1;

  // Counts sit two places along, so that filling moves each start into its own place.
  block.row_starts = Buffer<uint32_t>(block.sources.count + 2);
  uint32_t* const starts = block.row_starts.data();
  const auto row_of = [sources = columns.sources.data(), first](int64_t index) { return sources[index] - first; };
  count_keys(block.size, starts + 2, row_of);
  std::partial_sum(starts, starts + block.sources.count + 2, starts);

  Target* const stored = block.targets.emplace<Buffer<Target>>(block.size).data();
  for (int64_t column = 0; column < targets.size(); ++column) {
    machine.poll();
    const auto target = static_cast<Target>(shape.target.neuron(targets.begin + column) - block.span.begin);
    deal(column == 0 ? 0 : columns.ends[column - 1], columns.ends[column], starts + 1, row_of,
         [&](int64_t index, uint32_t place) {
           __builtin_prefetch(stored + starts[columns.source_after(index) - first + 1], 1);
           stored[place] = target;
         });
  }
}

}  // namespace

Block build_block(const Machine& machine, const ConnectionShape& shape, const Wiring& wiring, Form form, Range tile) {
  Block block{.form = form, .span = shape.target.span_in(tile), .sources = shape.source};
  const Range targets = shape.target.positions_in(tile);
  if (block.span.size() == 0) return block;
  if (form == Form::Dense) {
    fill_dense(shape, targets, block);
  } else if (form == Form::Bits) {
    fill_bits(shape, wiring, targets, block);
  } else if (block.span.size() <= narrow_span) {
    fill_lists<uint16_t>(machine, shape, wiring, targets, block);
  } else {
    fill_lists<uint32_t>(machine, shape, wiring, targets, block);
  }
  return block;
}

}  // namespace nnm::runtime
