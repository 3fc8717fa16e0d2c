#pragma once

#include <elf.h>

#include <string_view>
#include <vector>

namespace kiln {

/// Reads a 64-bit ELF file that a compiler has just made. It refers to the caller's bytes.
class ElfFile {
 public:
  /// A row of a table, with its name and its offset in the file.
  template <class Fields>
  struct Row : Fields {
    std::string_view name;
    std::size_t offset;
  };
  using Section = Row<Elf64_Shdr>;
  using Symbol = Row<Elf64_Sym>;

  explicit ElfFile(std::string_view bytes);

  const std::vector<Section>& sections() const { return sections_; }
  const std::vector<Symbol>& symbols() const { return symbols_; }

  /// The first whose name starts so. They throw if there is none.
  const Section& section(std::string_view prefix) const;
  const Symbol& symbol(std::string_view prefix) const;

  std::string_view contents(const Elf64_Shdr& section) const;

 private:
  std::string_view bytes_;
  std::vector<Section> sections_;
  std::vector<Symbol> symbols_;
};

}  // namespace kiln
