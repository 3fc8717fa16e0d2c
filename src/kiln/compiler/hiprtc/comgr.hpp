#pragma once

#include <cstddef>
#include <cstdint>

#include "kiln/core/shared_library.hpp"
#include "kiln/core/target.hpp"

namespace kiln::hiprtc {

struct Metadata {
  std::uint64_t handle;
};

// A test holds each row against amd_comgr.h.
// clang-format off
#define KILN_COMGR_FUNCTIONS(X)                                    \
  X(amd_comgr_get_isa_count,    int(std::size_t*))                 \
  X(amd_comgr_get_isa_name,     int(std::size_t, const char**))    \
  X(amd_comgr_get_isa_metadata, int(const char* isa, Metadata*))   \
  X(amd_comgr_destroy_metadata, int(Metadata))
// clang-format on

/// AMD's code object manager, which holds the compiler that hipRTC calls.
struct Comgr {
  SharedLibrary library;
  KILN_COMGR_FUNCTIONS(KILN_DECLARE_LIBRARY_FUNCTION)

  /// hipRTC crashes or exits on a target that it does not know, so this comes first. Throws an
  /// InputError that lists the known ones.
  void require_known(const Target& target) const;
};

/// The one that belongs to this hipRTC, which then finds it loaded.
Comgr open_comgr(const SharedLibrary& hiprtc);

}  // namespace kiln::hiprtc
