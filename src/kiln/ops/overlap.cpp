#include "kiln/ops/overlap.hpp"

#include <cstdlib>

#include "kiln/core/fail.hpp"

namespace kiln::ops {
namespace {

using std::int64_t;

int64_t address_of(const TensorView& tensor) { return reinterpret_cast<int64_t>(tensor.data); }
int64_t element_bytes(const TensorView& tensor) {
  return static_cast<int64_t>(size_of(tensor.dtype));
}

struct ByteAxis {
  int64_t stride;
  int64_t size;
  friend auto operator<=>(const ByteAxis&, const ByteAxis&) = default;
};

/// The axes that have more than one element.
std::vector<ByteAxis> byte_axes(const TensorView& tensor) {
  std::vector<ByteAxis> axes;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.shape[axis] < 2) continue;
    axes.push_back({tensor.strides[axis] * element_bytes(tensor), tensor.shape[axis]});
  }
  return axes;
}

/// False if each axis steps over all that the finer ones cover, as in any slice or permutation.
bool may_overlap_itself(const TensorView& tensor) {
  std::vector<ByteAxis> axes = byte_axes(tensor);
  for (ByteAxis& axis : axes) axis.stride = std::abs(axis.stride);
  std::ranges::sort(axes);
  int64_t covered = element_bytes(tensor);
  for (const auto [stride, size] : axes) {
    if (stride < covered) return true;
    covered += stride * (size - 1);
  }
  return false;
}

struct Arc {
  int64_t start;
  int64_t length;
};

/// The tensor's addresses modulo `pitch` lie within this.
Arc arc_of(const TensorView& tensor, int64_t pitch) {
  Arc arc{address_of(tensor), element_bytes(tensor)};
  for (const auto [stride, size] : byte_axes(tensor)) {
    if (stride % pitch == 0) continue;
    arc.start += std::min<int64_t>(stride, 0) * (size - 1);
    arc.length += std::abs(stride) * (size - 1);
  }
  return arc;
}

/// Such as two ranges of a matrix's columns, or the even and the odd elements of a vector.
bool interleave(const TensorView& a, const TensorView& b) {
  return std::ranges::any_of(byte_axes(a), [&](const ByteAxis& axis) {
    const int64_t pitch = std::abs(axis.stride);
    const Arc first = arc_of(a, pitch);
    const Arc second = arc_of(b, pitch);
    const int64_t gap = ((second.start - first.start) % pitch + pitch) % pitch;
    return first.length <= gap && gap + second.length <= pitch;
  });
}

bool same_view(const TensorView& a, const TensorView& b) {
  if (a.data != b.data || size_of(a.dtype) != size_of(b.dtype)) return false;
  return (a.shape == b.shape && a.strides == b.strides) || byte_axes(a) == byte_axes(b);
}

}  // namespace

Extent::Extent(const TensorView& tensor) {
  if (element_count(tensor.shape) == 0) return;
  constexpr int64_t limit = int64_t{1} << 58;
  end = element_bytes(tensor);
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(tensor.strides[axis], tensor.shape[axis] - 1, &reach) ||
        reach > limit / 16 || reach < -limit / 16) {
      fail("{} with the strides {} spans more memory than there can be", to_string(tensor),
           to_string(tensor.strides));
    }
    (reach < 0 ? begin : end) += reach * element_bytes(tensor);
  }
}

OverlapCheck::OverlapCheck(const Planner& planner, const Call& call) {
  for (std::size_t slot = 0; slot < call.tensor_count(); ++slot) {
    const TensorView& tensor = call.tensor(slot);
    const bool is_input = slot < call.inputs.size();
    extents_.emplace_back(tensor);
    may_overwrite_.push_back(is_input && planner.may_overwrite(call, slot));
    if (!is_input && extents_.back().end > 0 && may_overlap_itself(tensor)) {
      fail("the output '{}' overlaps itself: it is {} with the strides {}",
           planner.formula().tensor_name(slot), to_string(tensor), to_string(tensor.strides));
    }
  }
}

void OverlapCheck::check(const Formula& formula, const Call& call) const {
  for (std::size_t slot = 0; slot < extents_.size(); ++slot) {
    if (extents_[slot].end == 0) continue;
    const int64_t address = address_of(call.tensor(slot));
    if (address == 0) fail("'{}' has a null address", formula.tensor_name(slot));
    if (slot < call.inputs.size()) continue;
    for (std::size_t other = 0; other < slot; ++other) {
      const int64_t gap = address_of(call.tensor(other)) - address;
      if (extents_[other].end > 0 && gap + extents_[other].begin < extents_[slot].end &&
          gap + extents_[other].end > extents_[slot].begin) {
        check_pair(formula, call, slot, other);
      }
    }
  }
}

void OverlapCheck::check_pair(const Formula& formula, const Call& call, std::size_t output,
                              std::size_t other) const {
  const TensorView& written = call.tensor(output);
  const TensorView& touched = call.tensor(other);
  if ((may_overwrite_[other] && same_view(written, touched)) || interleave(written, touched)) {
    return;
  }
  fail("the output '{}' ({}) overlaps '{}' ({}){}", formula.tensor_name(output), to_string(written),
       formula.tensor_name(other), to_string(touched),
       may_overwrite_[other] ? "; to work in place, both must be the same view" : "");
}

}  // namespace kiln::ops
