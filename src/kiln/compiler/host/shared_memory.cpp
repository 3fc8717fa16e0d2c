#include "kiln/compiler/host/shared_memory.hpp"

#include <cstring>

#include "kiln/compiler/elf.hpp"

namespace kiln::host {

std::string with_shared_memory_laid_out(const std::string& object) {
  const ElfFile file(object);
  std::string patched = object;
  const auto overwrite = [&](std::size_t offset, const auto& fields) {
    std::memcpy(&patched[offset], &fields, sizeof fields);
  };

  const Elf64_Sym& dynamic = file.symbol("kiln_sim_dynamic_shared");
  for (const ElfFile::Symbol& symbol : file.symbols()) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_TLS || symbol.st_shndx != SHN_UNDEF) continue;
    Elf64_Sym alias = dynamic;
    alias.st_name = symbol.st_name;
    overwrite(symbol.offset, alias);
  }
  // With -fdata-sections, each variable has a section to itself.
  for (const ElfFile::Section& section : file.sections()) {
    if (!section.name.starts_with(".tbss.")) continue;
    Elf64_Shdr padded = section;
    padded.sh_size += shared_red_zone_bytes;
    overwrite(section.offset, padded);
  }
  return patched;
}

}  // namespace kiln::host
