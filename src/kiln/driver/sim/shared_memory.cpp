#include "kiln/driver/sim/shared_memory.hpp"

#include <kiln/device/arch/sim/abi.h>

#include <algorithm>
#include <cstring>

#include "kiln/compiler/host/shared_memory.hpp"

namespace kiln::sim {

SharedLayout::SharedLayout(const ElfFile& library) {
  const auto offset_of = [origin = library.symbol("threadIdx").st_value](const Elf64_Sym& symbol) {
    return static_cast<std::ptrdiff_t>(symbol.st_value - origin);
  };
  dynamic_offset = offset_of(library.symbol("kiln_sim_dynamic_shared"));
  for (const ElfFile::Symbol& symbol : library.symbols()) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_TLS && offset_of(symbol) != dynamic_offset) {
      fixed.push_back({offset_of(symbol), symbol.st_size});
    }
  }
}

void SharedMemory::scramble() const {
  for (const auto& [offset, bytes] : layout_->fixed) std::memset(origin_ + offset, 0xff, bytes);
  std::memset(origin_ + layout_->dynamic_offset, 0xff, dynamic_bytes_);
}

bool SharedMemory::holds(const Range& access) const {
  return dynamic().holds(access) || std::ranges::any_of(layout_->fixed, [&](const auto& variable) {
           return Range(origin_ + variable.offset, variable.bytes).holds(access);
         });
}

std::optional<std::string> SharedMemory::near_miss(const Range& access) const {
  constexpr std::size_t margin = host::shared_red_zone_bytes / 2;
  const auto is_near = [&](const Range& variable, std::size_t bytes) {
    return access.begin - variable.begin + margin < bytes + 2 * margin;
  };
  if (is_near(dynamic(), max_dynamic_shared_bytes)) {
    return describe_place(access, "dynamic shared memory", dynamic());
  }
  for (const auto& [offset, bytes] : layout_->fixed) {
    const Range variable(origin_ + offset, bytes);
    if (is_near(variable, bytes)) return describe_place(access, "a shared variable", variable);
  }
  return std::nullopt;
}

}  // namespace kiln::sim
