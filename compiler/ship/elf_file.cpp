#include "compiler/ship/elf_file.h"

#include <algorithm>
#include <stdexcept>

namespace nnm::ship {
namespace {

/// The largest page that Linux uses on any processor of ours.
constexpr uint64_t page_bytes = 65536;

uint64_t page_after(uint64_t place) { return (place + page_bytes - 1) / page_bytes * page_bytes; }

void require(bool condition) {
  if (!condition) throw std::runtime_error("it is damaged, or is not from this build of NNM");
}

}  // namespace

ElfFile::ElfFile(std::string bytes) : bytes_(std::move(bytes)) {
  require(bytes_.starts_with(ELFMAG) && header().e_ident[EI_CLASS] == ELFCLASS64);
  for (const Elf64_Phdr& segment : segments())
    if (segment.p_type == PT_LOAD) end_address_ = std::max(end_address_, segment.p_vaddr + segment.p_memsz);
}

template <class Entry>
std::span<Entry> ElfFile::table(uint64_t offset, size_t count) {
  require(offset % alignof(Entry) == 0 && offset <= bytes_.size() && count <= (bytes_.size() - offset) / sizeof(Entry));
  return {reinterpret_cast<Entry*>(bytes_.data() + offset), count};
}

uint64_t ElfFile::free_address() const { return page_after(end_address_); }

Elf64_Shdr& ElfFile::section(std::string_view name) {
  require(header().e_shstrndx < sections().size());
  const Elf64_Shdr& names = sections()[header().e_shstrndx];
  const auto found = std::ranges::find_if(sections(), [&](const Elf64_Shdr& each) {
    return table<char>(names.sh_offset + each.sh_name, 1).data() == name;
  });
  require(found != sections().end());
  return *found;
}

uint64_t ElfFile::address_of_section(std::string_view name) { return section(name).sh_addr; }

std::string ElfFile::with_code(std::string_view code) && {
  const uint64_t offset = page_after(bytes_.size()), address = free_address();
  // The table of segments cannot grow, so a note that no loader needs makes way. Loaded ones must stay in order.
  const std::span<Elf64_Phdr> all = segments();
  const auto note =
      std::find_if(all.rbegin(), all.rend(), [](const Elf64_Phdr& each) { return each.p_type == PT_NOTE; });
  require(note != all.rend());
  *note = {PT_LOAD, PF_R | PF_X, offset, address, address, code.size(), code.size(), page_bytes};
  const auto last_load =
      std::find_if(all.rbegin(), all.rend(), [](const Elf64_Phdr& each) { return each.p_type == PT_LOAD; });
  std::rotate(last_load, note, note + 1);
  // `strip` keeps only what a section covers.
  Elf64_Shdr& cover = section(".nnm.model");
  cover = {cover.sh_name, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, address, offset, code.size(), 0, 0, page_bytes, 0};
  bytes_.resize(offset);
  return std::move(bytes_.append(code));
}

}  // namespace nnm::ship
