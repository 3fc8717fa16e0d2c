#pragma once

#include "kiln/schedule/schedule.hpp"

// Kernels in which each element is worked out by itself.

namespace kiln::schedule {

std::optional<Scheduled> schedule_map(const Region& region, const Machine& machine,
                                      const Preference& preference);

/// Gives all indices of the axes to one thread, which makes a map of a reduction over them too.
std::optional<Scheduled> schedule_unrolled(const Region& region, const std::vector<int>& axes,
                                           bool is_best, const Machine& machine,
                                           const Preference& preference);

/// "flat", in a kernel that takes the tensors of several calls. Declines unless they are each one
/// run.
std::optional<Scheduled> schedule_listed(const Region& region, const Machine& machine);

// Each `choose` finishes a layout whose axes are all in `along`, in the order of the output.

enum class Offsets { for_each_chunk, shared_by_rows };

/// Sets the layout's `chunk_bytes`, for chunks that run through its inner axes.
void choose_chunk_bytes(Layout& layout, std::size_t output, Offsets offsets,
                        const Preference& preference);

/// Whether a large input is loaded an element at a time, or several weights are, as when their
/// channels are no whole chunks.
bool has_costly_loads(const Layout& layout);

bool has_gather(const Layout& layout);

struct FlatParams {
  int64_t threads;
  int64_t unroll;  ///< chunks for each thread
};

FlatParams choose_flat(Layout& layout, std::size_t output, const Machine& machine,
                       const Preference& preference);
void emit(const FlatParams& params, Scheduled& scheduled);

struct PeriodicParams {
  int64_t threads;
  int64_t unroll;  ///< rows for each thread
};

/// Declines, and leaves the layout as it was, unless outer axes give it enough rows.
std::optional<PeriodicParams> choose_periodic(Layout& layout, std::size_t output,
                                              const Preference& preference);
void emit(const PeriodicParams& params, Scheduled& scheduled);

struct TiledParams {
  int64_t threads;
  int64_t tile_along;
  int64_t tile_across;
  int64_t band = 1;  ///< see the template, for this and the next
  bool wraps = false;
};

/// Declines, and leaves the layout as it was, unless a large input is transposed.
std::optional<TiledParams> choose_tiled(Layout& layout, std::size_t output,
                                        const Preference& preference);
void emit(const TiledParams& params, Scheduled& scheduled);

}  // namespace kiln::schedule
