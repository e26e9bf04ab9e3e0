#pragma once
#include <elf.h>

#include <span>
#include <string>
#include <string_view>

namespace nnm::ship {

/// A linked program or library, to which one segment of code can be added. So shipping a model needs no linker.
class ElfFile {
 public:
  /// Throws `std::runtime_error` if the bytes are not such a file.
  explicit ElfFile(std::string bytes);

  /// Where the added segment will lie.
  uint64_t free_address() const;
  uint64_t address_of_section(std::string_view name);
  /// The file with the segment added.
  std::string with_code(std::string_view code) &&;

 private:
  template <class Entry>
  std::span<Entry> table(uint64_t offset, size_t count);
  Elf64_Ehdr& header() { return table<Elf64_Ehdr>(0, 1)[0]; }
  std::span<Elf64_Phdr> segments() { return table<Elf64_Phdr>(header().e_phoff, header().e_phnum); }
  std::span<Elf64_Shdr> sections() { return table<Elf64_Shdr>(header().e_shoff, header().e_shnum); }
  Elf64_Shdr& section(std::string_view name);

  std::string bytes_;
  uint64_t end_address_ = 0;
};

}  // namespace nnm::ship
