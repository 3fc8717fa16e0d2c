#include "kiln/compiler/hiprtc/output.hpp"

#include <nlohmann/json.hpp>

#include "kiln/compiler/elf.hpp"
#include "kiln/core/text.hpp"

namespace kiln::hiprtc {
namespace {

/// A code object has one note, which is MessagePack after a header and the name "AMDGPU".
nlohmann::json metadata_of(std::string_view image) {
  const ElfFile file(image);
  const std::string_view note = file.contents(file.section(".note"));
  return nlohmann::json::from_msgpack(note.substr(sizeof(Elf64_Nhdr) + 8), /*strict=*/false);
}

}  // namespace

void add_resources_to(Binary& binary) {
  const nlohmann::json metadata = metadata_of(binary.image);
  for (const auto& entry : metadata.at("amdhsa.kernels")) {
    for (KernelSymbol& kernel : binary.kernels) {
      if (entry.value(".name", "") != kernel.lowered) continue;
      kernel.resources = {.registers = entry.value(".vgpr_count", 0),
                          .spill_bytes = 4 * entry.value(".vgpr_spill_count", 0),
                          .local_bytes = entry.value(".private_segment_fixed_size", 0),
                          .shared_bytes = entry.value(".group_segment_fixed_size", 0)};
    }
  }
}

std::string without_temporary_folders(std::string_view log) {
  // They look like /tmp/comgr-1a2b3c/include/, and start a line or follow "from ".
  std::string kept;
  for (const std::string_view line : split(log, '\n')) {
    const std::size_t folder = line.find("/comgr-");
    const std::size_t part = line.find('/', folder + 1);
    if (folder == std::string_view::npos || part == std::string_view::npos) {
      kept += line;
    } else {
      kept.append(line.substr(0, line.find('/'))).append(line.substr(line.find('/', part + 1) + 1));
    }
    kept += '\n';
  }
  return std::string(trim(kept));
}

}  // namespace kiln::hiprtc
