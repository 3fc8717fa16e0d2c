#include "kiln/schedule/reduce/reduce.hpp"

#include <fmt/format.h>

#include <map>

#include "kiln/schedule/map/map.hpp"
#include "kiln/schedule/staging.hpp"

namespace kiln::schedule {
namespace {

/// In a shorter row, the single elements at its ends would be most of the work.
constexpr int64_t min_row_with_edges = 48;

constexpr int64_t max_narrowed_row = 256;
constexpr int64_t max_folded_bytes = 512;
constexpr int64_t max_joined_columns = 64;
constexpr int64_t min_joined_rows = 4096;

/// A window or a few channels. There is a kernel for each length, so other rows must be shorter.
constexpr int64_t max_unrolled_window = 27;
constexpr int64_t max_unrolled_row = 4;

/// The axis along which the operand's elements are closest together.
std::ptrdiff_t finest_axis(const Operand& operand) {
  return std::ranges::min_element(operand.strides, {}, coarseness) - operand.strides.begin();
}

/// The tensor whose order in memory the kernel follows: of the large inputs, one whose order most
/// bytes have. If all inputs are broadcasts and an output is not, as when the values come from a
/// table, it is that output.
std::size_t leading_tensor(const Layout& layout) {
  std::size_t input = layout.largest(Role::input);
  const std::size_t output = layout.largest(Role::output);
  const bool has_input = layout.operand(input).role == Role::input;
  if (!has_input || (!layout.is_large(input) && layout.is_large(output))) return output;

  std::map<std::ptrdiff_t, int64_t> bytes;
  for (std::size_t slot = 0; slot < layout.slots(); ++slot) {
    if (layout.is_large(slot))
      bytes[finest_axis(layout.operand(slot))] += layout.operand(slot).element_bytes();
  }
  const auto votes = [&](std::size_t slot) { return bytes[finest_axis(layout.operand(slot))]; };
  for (std::size_t slot = 0; slot < layout.slots(); ++slot) {
    if (layout.is_large_input(slot) && votes(slot) > votes(input)) input = slot;
  }
  return input;
}

/// Whether rows start closer together than they are long.
bool overlaps(const Layout& layout, std::size_t slot) {
  const int64_t span = layout.along.count() * std::abs(layout.along.axes.front().strides[slot]);
  return layout.across.count() > 1 && std::abs(layout.across.axes.front().strides[slot]) < span;
}

/// The inner axes of rows that take turns in memory in short runs, as a group norm's do with its
/// channels last. Their elements are better read as columns, and merged at the end.
std::vector<int> axes_to_fold(const Layout& layout, std::size_t input) {
  const Region& region = layout.region();
  const auto stride = [&](int axis) {
    return layout.operand(input).strides[static_cast<std::size_t>(axis)];
  };
  std::vector<int> sorted = region.row;
  std::ranges::sort(sorted, {}, stride);
  std::vector<int> axes;
  for (const int axis : sorted) {
    if (stride(axis) == region.count(axes)) axes.push_back(axis);
  }
  const int64_t run = region.count(axes);
  const int64_t bytes = run * layout.operand(input).element_bytes();
  const bool is_short = bytes <= (bytes % 32 == 0 ? max_folded_bytes / 4 : max_folded_bytes);
  const bool takes_turns =
      axes.size() < sorted.size() && layout.across.axes.front().strides[input] == run;
  return is_short && takes_turns && !region.row_is_ordered && !region.adds_by_atomics() &&
                 region.count() > 0
             ? axes
             : std::vector<int>();
}

/// A few columns that lie row after row are no whole vectors, but several such rows are. Takes
/// those as more columns, to be folded at the end, and returns how many.
int64_t join_short_rows(Layout& layout, std::size_t main) {
  const Region& region = layout.region();
  const int64_t columns = layout.along.count();
  Axis& next = layout.across.axes.front();
  const int64_t width = vector_bytes / layout.operand(main).element_bytes();
  const int64_t rows = std::gcd(width / std::gcd(width, columns), next.size);
  if (rows == 1 || columns > max_joined_columns || layout.across.count() < min_joined_rows ||
      layout.along.step_of(main) != Step::unit || next.strides[main] != columns ||
      !layout.is_aligned(main, std::span(layout.across.axes).subspan(1), width) ||
      region.row_is_ordered || region.adds_by_atomics())
    return 1;
  layout.along.axes.push_back({rows, next.strides});
  next.size /= rows;
  for (int64_t& stride : next.strides) stride *= rows;
  return rows;
}

void choose_row_chunks(Layout& layout, std::size_t main, const Machine& machine) {
  const Region& region = layout.region();
  if (const int64_t group = region.count(region.group); group > 1) {
    // A group is whole chunks, in the lanes of one warp.
    return layout.choose_chunks(main, Edges::none, group, divide_up(group, machine.lanes));
  }
  const Edges edges = layout.along.count() >= min_row_with_edges ? Edges::allowed : Edges::none;
  layout.choose_chunks(main, edges);
  // Half a vector is better than chunks that pass from one channel's weights to the next's.
  const int64_t half = layout.width / 2;
  if (std::ranges::count(layout.access, Access::two_elements) > 0 && half >= 4 &&
      layout.along.axes.front().size % half == 0) {
    layout.choose_chunks(main, edges, half);
  }
}

}  // namespace

std::string spell(Team team, int64_t threads, const ReductionWork& work) {
  if (team != Team::cluster)
    return team == Team::warp ? fmt::format("WarpTeam<{}>", threads) : "BlockTeam";
  return fmt::format("ClusterTeam<{}, {}, state_bytes>", threads, work.machine.max_cluster);
}

std::optional<Scheduled> schedule_reduction(const Region& region, const Machine& machine,
                                            const Preference& preference) {
  graph::Body common =
      fuse_squares(share_moments(recognize_variances(invert_exp_sums(region.body))));
  Scheduled scheduled{"", Layout(region), fuse_exp_sums(common)};
  const Passes passes(region, scheduled.body);
  Layout& layout = scheduled.layout;
  const ReductionWork work{layout, machine, passes};

  const std::size_t input = leading_tensor(layout);
  const std::size_t main = passes.stores_elements ? layout.largest(Role::output) : input;
  layout.along =
      layout.group(region.row, region.row_is_ordered ? std::nullopt : std::optional(input));
  layout.across = layout.group(region.other_axes(region.row), input);

  const int64_t length = layout.along.count();
  // Loads that cut across a tensor share their sectors in the first cache. Stores cannot.
  const bool stores_along_rows =
      passes.stores_elements && layout.is_large(main) && layout.along.step_of(main) == Step::unit;
  const bool is_across = length > 1 && layout.across.is_finer_than(layout.along, input);
  const bool has_columns = is_across && !stores_along_rows;
  const bool is_window = is_across || layout.along.rank() > 1 || overlaps(layout, input);
  if (auto unrolled = schedule_unrolled(
          region, region.row, length <= (is_window ? max_unrolled_window : max_unrolled_row),
          machine, preference))
    return unrolled;

  // Over several axes, a wider chunk spreads its index arithmetic over more small elements.
  const bool has_long_runs = region.group.empty() && layout.along.step_of(input) == Step::unit &&
                             layout.along.axes.front().size % 16 == 0;
  const bool widens = !is_across && layout.along.rank() > 1 &&
                      layout.operand(input).element_bytes() < 4 &&
                      (!passes.stores_elements || has_long_runs);
  // In short rows that are stored in fewer bytes, each lane's work for its row would take longest.
  const bool narrows = !is_across && length <= max_narrowed_row && length % 16 == 0 &&
                       layout.operand(main).element_bytes() < layout.operand(input).element_bytes();
  layout.chunk_bytes = preference.pick(
      "chunk_bytes", widens || narrows ? 2 * vector_bytes : vector_bytes, {4, 8, 16, 32});
  // In registers another pass is cheap, and saves arithmetic.
  graph::Body held_body = passes.reads() > 1 ? center_variances(std::move(common)) : scheduled.body;
  const Passes held_passes(region, held_body);
  const ReductionWork held_work{layout, machine, held_passes};

  const std::vector<int> folded = is_across ? std::vector<int>() : axes_to_fold(layout, input);
  if (region.group.empty() && (preference.is_forced() ? preference.schedule.ends_with("columns")
                                                      : has_columns || !folded.empty())) {
    Scheduled columns = scheduled;
    std::vector<int> down = region.row;
    std::erase_if(down, [&](int axis) { return std::ranges::count(folded, axis) > 0; });
    columns.layout.along = layout.group(region.other_axes(down), input);
    columns.layout.across = folded.empty() ? layout.along : layout.group(down, input);
    choose_held_column_chunks(columns.layout, main, input, held_passes);
    columns.is_by_columns = true;
    columns.fold = region.count(folded);
    const ReductionWork held_columns{columns.layout, machine, held_passes, columns.fold};
    if (const auto held = choose_held_columns(held_columns, preference)) {
      columns.body = std::move(held_body);
      emit(*held, held_columns, columns);
      return columns;
    }
    if (folded.empty() && passes.state_bytes <= ops::exchange_bytes / 2) {
      columns.fold_step = columns.layout.along.count();
      columns.fold = join_short_rows(columns.layout, main);
    }
    choose_column_chunks(columns.layout, main, passes);
    const ReductionWork read_columns{columns.layout, machine, passes,
                                     columns.fold > 1 ? columns.fold * columns.fold_step : 1};
    if (const auto params = choose_columns(read_columns, preference)) {
      emit(*params, read_columns, columns);
      return columns;
    }
  }

  layout.treat_one_row_as_many();
  choose_row_chunks(layout, main, machine);
  if (region.group.empty() && preference.wants("staged for warps", true)) {
    scheduled.staged = slots_to_stage(layout, preference.is_forced());
    if (!scheduled.staged.empty()) layout.choose_chunks(main, Edges::none, 1);
  }

  if (const auto held = choose_held(held_work, !scheduled.staged.empty(), preference)) {
    scheduled.body = std::move(held_body);
    emit(*held, held_work, scheduled);
    return scheduled;
  }
  const auto streamed = choose_streamed(work, preference);
  if (!streamed) return std::nullopt;
  emit(*streamed, work, scheduled);
  return scheduled;
}

}  // namespace kiln::schedule
