#include "kiln/compiler/host/shared_memory.hpp"

#include <cstring>

#include "kiln/compiler/elf.hpp"

namespace kiln::host {

std::string with_shared_memory_laid_out(const std::string& object) {
  const ElfFile file(object);
  std::string patched = object;
  const Elf64_Sym& dynamic = file.symbol("kiln_sim_dynamic_shared");
  for (const ElfFile::Symbol& symbol : file.symbols()) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_TLS || symbol.st_shndx != SHN_UNDEF) continue;
    Elf64_Sym alias = dynamic;
    alias.st_name = symbol.st_name;
    std::memcpy(&patched[symbol.offset], &alias, sizeof alias);
  }
  return patched;
}

}  // namespace kiln::host
