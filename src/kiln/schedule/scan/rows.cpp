#include "kiln/schedule/scan/scan.hpp"
#include "kiln/schedule/staging.hpp"

namespace kiln::schedule {
namespace {

constexpr int64_t scan_threads = 128;
constexpr int64_t wide_threads = 512;  // for when rows are few
constexpr int64_t scan_elements = 16;  // for each thread
constexpr int64_t chained_threads = 384;
constexpr int64_t narrow_chained_threads = 256;
constexpr int64_t chained_elements = 32;
constexpr int64_t min_scan_with_edges = 64;

int64_t chunks_holding(const Layout& layout, int64_t elements) {
  return std::clamp<int64_t>(elements / layout.width, 1, elements / 4);
}

int64_t chunks_in_row(const Layout& layout) {
  return std::max<int64_t>(layout.along.count() / layout.width, 1);
}

int64_t chunks_for_a_thread(const Layout& layout, std::size_t output) {
  const int64_t bytes = layout.operand(output).element_bytes();
  // A thread that has all of a row within a sector needs no shuffles.
  const bool has_row = layout.along.count() * bytes <= 32 && chunks_in_row(layout) <= 8;
  // Lanes that take a short row in one step store whole sectors.
  if (!has_row && !layout.has_edges() && chunks_in_row(layout) <= 32) return 1;
  if (bytes == 8) return 2;  // more take too many registers
  return std::max(chunks_holding(layout, scan_elements),
                  has_row ? power_of_two_from(chunks_in_row(layout)) : 1);
}

/// One or two lanes take a row from shared memory, which saves most shuffles too.
RowScanParams staged_for_warps(const Layout& layout, std::vector<std::size_t> staged) {
  const int64_t lanes = divide_up(layout.along.count(), 2 * scan_elements);
  const int64_t chunks =
      round_up(divide_up(chunks_in_row(layout), lanes), 4 / std::min<int64_t>(layout.width, 4));
  const int64_t rows = std::max<int64_t>(scan_elements / (chunks * layout.width), 1);
  const int64_t threads = max_staged_elements / round_up(chunks * layout.width, scan_elements);
  return {RowScanParams::Team::warp, threads, lanes, chunks, rows, std::move(staged)};
}

}  // namespace

std::optional<RowScanParams> choose_row_scan(Layout& layout, std::size_t output,
                                             const Machine& machine, const Preference& preference) {
  using enum RowScanParams::Team;
  const bool has_few_rows = 2 * layout.across.count() < 5 * machine.multiprocessors;
  // A state of several fields takes more registers and shuffles, so a thread has one long chunk.
  const bool has_fields =
      layout.region().scan->value_bytes > 4 && layout.large_inputs() > 1 && !has_few_rows;
  layout.chunk_bytes =
      preference.pick("chunk_bytes", has_fields ? 2 * vector_bytes : vector_bytes, {8, 16, 32});
  layout.choose_chunks(output,
                       layout.along.count() >= min_scan_with_edges ? Edges::allowed : Edges::none,
                       max_scan_width);
  const int64_t chunks = chunks_in_row(layout);
  // Short rows of small elements would move a word or less at a time.
  const bool is_narrow = layout.width * layout.operand(output).element_bytes() <= 4 &&
                         layout.across.count() >= machine.device_threads() / machine.lanes;
  if (preference.wants("staged for warps", is_narrow) && !layout.has_edges() &&
      layout.along.count() < min_scan_with_edges) {
    if (auto staged = slots_to_stage(layout, preference.is_forced()); !staged.empty()) {
      return staged_for_warps(layout, std::move(staged));
    }
  }
  const int64_t unroll = preference.pick(
      "unroll",
      has_fields ? chunks_holding(layout, scan_elements / 2) : chunks_for_a_thread(layout, output),
      {1, 2, 4, 8});
  // Whether a warp, or a block, for each row fills the device.
  const bool fills_warps = layout.across.count() >= machine.device_threads() / machine.lanes;
  const bool fills_blocks = layout.across.count() > machine.device_threads() / (4 * scan_threads);

  if (preference.wants("scanned by a warp",
                       chunks <= machine.lanes * unroll * (fills_warps ? 4 : 2))) {
    const int64_t lanes = std::clamp<int64_t>(power_of_two_from(divide_up(chunks, unroll)),
                                              layout.has_edges() ? layout.width : 1, machine.lanes);
    const bool is_one_tile = !layout.has_edges() && chunks <= lanes * unroll;
    const int64_t planned = unroll == 1 && fills_warps ? chunks_holding(layout, scan_elements) : 1;
    const int64_t rows = is_one_tile ? preference.pick("rows", planned, {1, 2, 4}) : 1;
    return RowScanParams{warp,
                         preference.pick("threads", scan_threads * (rows > 1 ? 2 : 1), {128, 256}),
                         lanes, unroll, rows};
  }
  if (preference.wants("chained blocks", has_few_rows && chunks > 2 * wide_threads * unroll)) {
    // Unless it has one input of 32 bits, a tile is more work, and smaller blocks overlap it
    // better.
    const int64_t inputs = std::max<int64_t>(layout.large_inputs(), 1);
    const int64_t threads = preference.pick(
        "threads", layout.width == 4 && inputs == 1 ? chained_threads : narrow_chained_threads,
        {128, 256, 384, 512});
    return RowScanParams{
        chained, threads, threads,
        preference.pick("unroll",
                        chunks_holding(layout, chained_elements / std::min<int64_t>(inputs, 2)),
                        {2, 4, 8, 16})};
  }
  if (!preference.wants("scanned by a block", true)) return std::nullopt;
  const int64_t threads =
      preference.pick("threads",
                      fills_blocks || chunks <= 2 * scan_threads * unroll ? scan_threads
                      : has_few_rows                                      ? wide_threads
                                                                          : wide_threads / 2,
                      {64, 128, 256, 512});
  return RowScanParams{block, threads, threads, unroll};
}

void emit(const RowScanParams& params, const Machine& machine, Scheduled& scheduled) {
  const Layout& layout = scheduled.layout;
  const bool is_chained = params.team == RowScanParams::Team::chained;
  const std::string team =
      std::array{"warp", "block", "chained"}[static_cast<std::size_t>(params.team)];
  scheduled.name = is_chained ? "chained blocks" : "scanned by a " + team;
  if (!params.staged.empty()) scheduled.name = "staged for warps";
  scheduled.staged = params.staged;
  scheduled.instances = {{"scan/rows",
                          {{"team", "Team::" + team},
                           {"threads", params.threads},
                           {"unroll", params.unroll},
                           {"rows", params.rows},
                           {"is_staged", !params.staged.empty()},
                           {"lanes", std::min(params.team_size, machine.lanes)},
                           {"has_edges", layout.has_edges()},
                           {"takes_tickets", is_chained && !machine.starts_blocks_in_order}},
                          {"scan_rows"}}};

  const int64_t rows = layout.across.count();
  const int64_t tile_chunks = params.threads * params.unroll;
  const int64_t tiles = is_chained ? divide_up(chunks_in_row(layout), tile_chunks) : 1;
  const int64_t lag = std::min(
      divide_up(machine.bytes_in_flight / layout.bytes_in_a_chunk(), tile_chunks), rows * tiles);
  const auto tickets = scheduled.reserve(is_chained ? 4 : 0);
  const auto published =
      scheduled.reserve(is_chained ? rows * tiles * 4 * layout.region().scan->value_bytes : 0);
  scheduled.zeroed_bytes = scheduled.scratch_bytes;
  const int64_t teams = params.threads / params.team_size;
  scheduled.launches = {
      {{.grid = is_chained ? 2 * (rows * tiles + lag) : divide_up(rows, teams * params.rows),
        .block = {params.team_size, teams}},
       {LaunchArgument::operands(), tickets, published, tiles, lag}}};
  if (params.team == RowScanParams::Team::warp)
    scheduled.read_ahead.steps = scheduled.launches.front().launch.grid.x;
}

}  // namespace kiln::schedule
