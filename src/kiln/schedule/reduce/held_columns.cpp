#include "kiln/schedule/reduce/reduce.hpp"

namespace kiln::schedule {
namespace {

constexpr int64_t held_column_bytes = 256;    // for each thread
constexpr int64_t max_held_kept_bytes = 160;  // of its columns' states and values, beside those

/// In bytes. Threads that hold many narrow chunks have few states to exchange and learn from.
constexpr int64_t held_column_chunk = 8;
constexpr int64_t max_paired_column = 128;

bool splits_sectors(const Layout& layout, std::size_t input) {
  return layout.pitch_of(input, layout.across) % 32 != 0;
}

}  // namespace

void choose_held_column_chunks(Layout& layout, std::size_t main, std::size_t input,
                               const Passes& passes) {
  // With pairs, a thread that keeps much for each column has room for twice as much of it.
  const bool takes_pairs =
      passes.kept_bytes > held_column_chunk &&
      (layout.across.count() <= max_paired_column || splits_sectors(layout, input));
  layout.choose_chunks(
      main, Edges::none,
      std::clamp<int64_t>(held_column_chunk / layout.operand(input).element_bytes(), 1,
                          takes_pairs ? 2 : held_column_chunk));
}

std::optional<HeldColumnParams> choose_held_columns(const ReductionWork& work,
                                                    const Preference& preference) {
  const Layout& layout = work.layout;
  const int64_t length = layout.across.count();
  const bool has_room = layout.width * work.passes.kept_bytes <= max_held_kept_bytes;
  if (length == 0 || !preference.wants("held columns", work.passes.reads() > 1 && has_room))
    return std::nullopt;

  const int64_t chunk_bytes =
      layout.width * layout.operand(layout.largest(Role::input)).element_bytes();
  const int64_t chunks = power_of_two_from(layout.along.count() / layout.width);
  const int64_t max_down =
      max_column_threads / std::min(std::max<int64_t>(min_column_run / chunk_bytes, 1), chunks);
  const bool has_small_states = work.passes.state_bytes <= 8;
  const int64_t deepest = has_small_states || layout.width <= 2 ? 32 : 16;  // for the registers
  const int64_t most = preference.pick(
      "chunks", std::clamp<int64_t>(held_column_bytes / layout.bytes_in_a_chunk(), 2, deepest),
      {2, 4, 8, 16, 32});
  const int64_t down = power_of_two_from(divide_up(length, most));
  // A larger block runs alone, and leaves memory idle while it exchanges states.
  const bool is_light = down <= (layout.width <= 2 ? 32 : has_small_states ? 16 : 8);
  // Still, that costs less than to read twice where neighbouring blocks share each sector.
  if (down > max_down ||
      !(is_light || splits_sectors(layout, layout.largest(Role::input)) || preference.is_forced()))
    return std::nullopt;

  // A cache line across, if the block has room for that.
  const int64_t planned =
      std::clamp<int64_t>(down * std::min(2 * min_column_run / chunk_bytes, chunks), 128,
                          down <= 32 ? 256 : max_column_threads);
  std::vector<int64_t> choices = {128, 256, 512};
  std::erase_if(choices, [&](int64_t each) {
    return each / down < work.fold_chunks() || each / down > work.max_lanes(each);
  });
  if (choices.empty()) return std::nullopt;
  const int64_t threads = std::clamp(planned, choices.front(), choices.back());
  return HeldColumnParams{preference.pick("threads", threads, choices), down,
                          divide_up(length, down)};
}

void emit(const HeldColumnParams& params, const ReductionWork& work, Scheduled& scheduled) {
  scheduled.name = "held columns";
  scheduled.instances = {{"reduce/held_columns",
                          {{"threads", params.threads}, {"unroll", params.unroll}},
                          {"reduce_held_columns"}}};
  const int64_t lanes = params.threads / params.down / work.fold_chunks() * work.fold_chunks();
  scheduled.launches = {column_launch(work.layout, lanes, params.down)};
  scheduled.read_ahead = {.steps = scheduled.launches.front().launch.grid.x, .goes_along = true};
}

}  // namespace kiln::schedule
