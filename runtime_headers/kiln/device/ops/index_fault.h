// How a kernel tells the host about an index out of range, with no synchronisation.
#pragma once

#include <kiln/device/vec.h>

namespace kiln::ops {

/// Lives in host memory. It is written with one store, so racing threads cannot mix two reports.
struct alignas(16) IndexFault {
  i64 index;
  u64 size : 42;
  u64 tensor : 10;  ///< its slot
  u64 ticket : 12;  ///< tells the present owner of this record from earlier ones; 0 if no fault
};

/// Whether `0 <= index < size`. If not, it leaves a report.
template <class Arguments>
KILN_DEVICE bool check_index(const Arguments& arguments, int tensor, i64 index, i64 size) {
  if (u64(index) < u64(size)) return true;
  const IndexFault fault{index, u64(size), u64(tensor), arguments.values[0]};
  store(static_cast<u64*>(arguments.fault), bit_cast<vec<u64, 2>>(fault));
  return false;
}

}  // namespace kiln::ops
