#include "kiln/core/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <limits>
#include <span>

#include "kiln/core/digest.hpp"
#include "kiln/core/fail.hpp"
#include "kiln/core/files.hpp"

namespace kiln {
namespace {

const link_map& link_map_of(void* handle) {
  const link_map* map = nullptr;
  ::dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return *map;
}

std::string_view build_id_in(std::string_view notes, std::size_t alignment) {
  const auto aligned = [&](std::size_t n) { return (n + alignment - 1) / alignment * alignment; };
  ElfW(Nhdr) note;
  while (notes.size() >= sizeof note) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t start = aligned(sizeof note + note.n_namesz);
    if (start + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID) return notes.substr(start, note.n_descsz);
    notes.remove_prefix(std::min(notes.size(), aligned(start + note.n_descsz)));
  }
  return {};
}

struct BuildIdQuery {
  ElfW(Addr) base;
  std::string_view id{};
};

int find_build_id(dl_phdr_info* object, std::size_t /*size*/, void* context) {
  auto& query = *static_cast<BuildIdQuery*>(context);
  if (object->dlpi_addr != query.base) return 0;
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_NOTE || !query.id.empty()) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
    const auto* notes = reinterpret_cast<const char*>(query.base + segment.p_vaddr);
    query.id = build_id_in({notes, segment.p_memsz}, segment.p_align == 8 ? 8 : 4);
  }
  return 1;
}

}  // namespace

SharedLibrary SharedLibrary::open(const std::filesystem::path& file) {
  void* handle = ::dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) throw UnavailableError(::dlerror());
  return SharedLibrary(handle);
}

std::optional<SharedLibrary> SharedLibrary::if_loaded(const std::string& name) {
  void* handle = ::dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD);
  if (handle == nullptr) return std::nullopt;
  return SharedLibrary(handle);
}

void* SharedLibrary::symbol_or_null(const char* name) const { return ::dlsym(handle_, name); }

void* SharedLibrary::symbol(const char* name) const {
  if (void* address = symbol_or_null(name)) return address;
  fail<UnavailableError>("{} has no function {}: it is too old, or the wrong library",
                         path().string(), name);
}

std::filesystem::path SharedLibrary::path() const { return link_map_of(handle_).l_name; }

std::string SharedLibrary::build_id() const {
  // From memory, since the file may have been upgraded after it was loaded.
  BuildIdQuery query{.base = link_map_of(handle_).l_addr};
  ::dl_iterate_phdr(find_build_id, &query);
  if (!query.id.empty()) return Digest::of(query.id).hex();
  return Digest::of(read_file(path(), std::numeric_limits<std::size_t>::max())).hex();
}

SharedLibrary LibrarySearch::open() const {
  std::string refusals;
  for (const std::filesystem::path& candidate : candidates) {
    try {
      return SharedLibrary::open(candidate);
    } catch (const UnavailableError& error) {
      std::error_code ignored;
      if (exists(candidate, ignored)) refusals += fmt::format("Did not load: {}\n", error.what());
    }
  }
  fail<UnavailableError>("{} was not found. Looked in:\n  {}\n{}{}", what,
                         fmt::join(places, "\n  "), refusals, advice);
}

}  // namespace kiln
