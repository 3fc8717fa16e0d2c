#include "kiln/c/boundary.hpp"

using kiln::Stream;
using kiln::c::guarded;
using kiln::c::required;

kiln_status kiln_jit_create(const char* target, kiln_jit** jit) {
  return guarded([&] {
    *required(jit, "jit") = nullptr;
    *jit = new kiln_jit{kiln::Jit({.target = target != nullptr ? target : "native"})};
  });
}

void kiln_jit_destroy(kiln_jit* jit) { delete jit; }

kiln_status kiln_jit_compiles(const kiln_jit* jit, int64_t* count) {
  return guarded(
      [&] { *required(count, "count") = required(jit, "jit")->jit.counters().compiles; });
}

kiln_status kiln_allocate(const kiln_jit* jit, size_t bytes, void** memory) {
  return guarded([&] {
    *required(memory, "memory") = nullptr;
    *memory = required(jit, "jit")->jit.device().allocate(bytes);
  });
}

kiln_status kiln_free(const kiln_jit* jit, void* memory) {
  return guarded([&] { required(jit, "jit")->jit.device().release(memory); });
}

kiln_status kiln_copy(const kiln_jit* jit, void* to, const void* from, size_t bytes, void* stream) {
  return guarded([&] {
    if (bytes == 0) return;
    const kiln::Device device = required(jit, "jit")->jit.device(Stream(stream));
    device.copy(required(to, "to"), required(from, "from"), bytes, Stream(stream));
  });
}

kiln_status kiln_synchronize(const kiln_jit* jit, void* stream) {
  return guarded(
      [&] { required(jit, "jit")->jit.device(Stream(stream)).synchronize(Stream(stream)); });
}
