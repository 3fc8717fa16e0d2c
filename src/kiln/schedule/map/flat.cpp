#include "kiln/schedule/map/map.hpp"

namespace kiln::schedule {
namespace {

constexpr int64_t flat_threads = 256;
constexpr int64_t flat_bytes_in_flight = 32;    // for each thread; less leaves the memory idle
constexpr int64_t flat_max_loaded_bytes = 192;  // with broadcasts, for the registers
constexpr int64_t flat_max_elements = 16;       // for each thread; more only lengthens the compile

}  // namespace

FlatParams choose_flat(Layout& layout, std::size_t output, const Machine& machine,
                       const Preference& preference) {
  // One element is spelled like many, so that they share a kernel.
  if (layout.along.count() == 1) std::ranges::fill(layout.along.axes.front().strides, 1);
  choose_chunk_bytes(layout, output, Offsets::for_each_chunk, preference);
  layout.choose_chunks(output, Edges::allowed);
  // Single loads often wait for an index first, so they need more in flight.
  const bool waits_twice = layout.has_single_loads() && layout.width <= 2;
  int64_t unroll = std::clamp<int64_t>(
      flat_bytes_in_flight * (waits_twice ? 3 : 1) / layout.bytes_in_a_chunk(), 1,
      std::min<int64_t>(waits_twice && layout.bytes_in_a_chunk() <= 4 ? 4 : 8,
                        flat_max_elements / layout.width));
  while (unroll > 1 && unroll * layout.register_bytes(layout.along) > flat_max_loaded_bytes)
    unroll /= 2;
  // A small call is over sooner if it is spread over more multiprocessors.
  const int64_t chunks = layout.along.count() / layout.width;
  const bool is_small = chunks < machine.device_threads() / 2;
  // A block that has all of a long row finds what it gathers in the first cache.
  const bool gathers_far = waits_twice && has_gather(layout) && layout.along.rank() > 1 &&
                           layout.along.axes.front().size > flat_threads * unroll * layout.width;
  return {preference.pick("threads",
                          is_small      ? flat_threads / 2
                          : gathers_far ? 2 * flat_threads
                                        : flat_threads,
                          {64, 128, 256, 512}),
          preference.pick("unroll", is_small ? 1 : unroll, {1, 2, 4, 8})};
}

void emit(const FlatParams& params, Scheduled& scheduled) {
  const Layout& layout = scheduled.layout;
  scheduled.name = "flat";
  scheduled.instances = {{"map/flat",
                          {{"threads", params.threads},
                           {"unroll", params.unroll},
                           {"has_edges", layout.has_edges()},
                           {"is_listed", 0}},
                          {"map_flat"}}};
  scheduled.launches = {
      {{.grid = divide_up(layout.along.count(), params.threads * params.unroll * layout.width),
        .block = params.threads}}};
  scheduled.read_ahead.steps = scheduled.launches.front().launch.grid.x;
}

}  // namespace kiln::schedule
