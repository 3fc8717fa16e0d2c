#include "kiln/compiler/elf.hpp"

#include "kiln/core/fail.hpp"

namespace kiln {
namespace {

std::string_view slice(std::string_view bytes, std::size_t offset, std::size_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    fail<Error>("the compiler's output is not a whole ELF file");
  }
  return bytes.substr(offset, size);
}

template <class Fields>
ElfFile::Row<Fields> read_row(std::string_view bytes, std::size_t offset) {
  Fields fields;
  slice(bytes, offset, sizeof fields).copy(reinterpret_cast<char*>(&fields), sizeof fields);
  return {fields, {}, offset};
}

std::string_view string_at(std::string_view table, std::size_t offset) {
  return slice(table, offset, table.find('\0', offset) - offset);
}

const auto& first_named(const auto& rows, std::string_view prefix) {
  for (const auto& row : rows) {
    if (row.name.starts_with(prefix)) return row;
  }
  fail<Error>("the compiler's output has no {}", prefix);
}

}  // namespace

ElfFile::ElfFile(std::string_view bytes) : bytes_(bytes) {
  const auto header = read_row<Elf64_Ehdr>(bytes, 0);
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    sections_.push_back(read_row<Elf64_Shdr>(bytes, header.e_shoff + i * sizeof(Elf64_Shdr)));
  }
  for (Section& section : sections_) {
    section.name = string_at(contents(sections_.at(header.e_shstrndx)), section.sh_name);
  }

  const Section& table = section(".symtab");
  for (std::size_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
    Symbol& symbol = symbols_.emplace_back(read_row<Elf64_Sym>(bytes, table.sh_offset + at));
    symbol.name = string_at(contents(sections_.at(table.sh_link)), symbol.st_name);
  }
}

const ElfFile::Section& ElfFile::section(std::string_view prefix) const {
  return first_named(sections_, prefix);
}

const ElfFile::Symbol& ElfFile::symbol(std::string_view prefix) const {
  return first_named(symbols_, prefix);
}

std::string_view ElfFile::contents(const Elf64_Shdr& section) const {
  return slice(bytes_, section.sh_offset, section.sh_size);
}

}  // namespace kiln
