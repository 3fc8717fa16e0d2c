#include "kiln/schedule/reduce/column_totals.hpp"

#include "kiln/schedule/reduce/reduce.hpp"

namespace kiln::schedule {
namespace {

constexpr int64_t max_totalled_width = 8;

/// A quarter of a multiprocessor has this many registers for each lane, and its own warps.
constexpr int64_t quarter_registers = 512;
constexpr int64_t other_registers = 20;  // for addresses and a row's values

/// How many elements of a row each thread has. One warp is better than two that partly idle.
int64_t totalled_by_a_thread(int64_t length) {
  return length <= 512 || length >= 1024 ? 16 : length <= 768 ? 24 : 32;
}

}  // namespace

int64_t totalled_rows_per_sm(int64_t length, int64_t column_bytes) {
  const int64_t elements = totalled_by_a_thread(length);
  const int64_t registers = round_up(elements * column_bytes / 4 + other_registers, 8);
  const int64_t warps = registers > 255 ? 0
                                        : std::min(quarter_registers / registers * 4,
                                                   totalled_columns_per_sm / 32 / elements);
  return warps / divide_up(length, 32 * elements);
}

Scheduled schedule_column_totals(const Region& region, const Machine& machine) {
  Scheduled scheduled{
      "held with column totals", Layout(region),
      center_variances(fuse_squares(share_moments(recognize_variances(region.body))))};
  Layout& layout = scheduled.layout;
  // A block's number is then its row among the partial totals.
  const std::size_t partials = region.stores.back();
  layout.along =
      layout.group(region.row, region.row_is_ordered ? std::nullopt : std::optional(partials));
  layout.across = layout.group(region.other_axes(region.row), partials);
  const std::size_t main = layout.largest(Role::input);
  const int64_t length = layout.along.count();
  const int64_t width = std::min(
      {length & -length, max_totalled_width, vector_bytes / layout.operand(main).element_bytes()});
  layout.choose_chunks(main, Edges::none, width, width);

  const int64_t elements = totalled_by_a_thread(length);
  const int64_t threads = round_up(divide_up(length, elements), machine.lanes);
  const int64_t parts = region.column_totals->parts;
  const int64_t chunks = length / width;
  scheduled.instances = {
      {"reduce/column_totals",
       {{"max_threads", std::min(round_up(divide_up(parts, machine.multiprocessors) * threads, 128),
                                 totalled_columns_per_sm / 16)},
        {"chunks", divide_up(chunks, threads)}},
       {"reduce_with_column_totals"}}};
  scheduled.launches = {{{.grid = parts, .block = threads}}};
  // With more passes a row takes longer, and so less need be asked for.
  const int64_t percent = Passes(region, scheduled.body).count > 1 ? 40 : 60;
  scheduled.read_ahead = {.steps = layout.across.count(), .gains = true, .percent = percent};
  return scheduled;
}

}  // namespace kiln::schedule
