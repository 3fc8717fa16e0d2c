#include "kiln/ops/scan.hpp"

#include <cmath>
#include <optional>

#include "kiln/core/fail.hpp"
#include "kiln/ops/chunking.hpp"
#include "kiln/ops/declarations.hpp"
#include "kiln/ops/planner.hpp"
#include "kiln/ops/reducer_facts.hpp"

namespace kiln::ops {
namespace {

constexpr int64_t scan_threads = 128;
constexpr int64_t wide_threads = 512;  // for when rows are few
constexpr int64_t scan_elements = 16;  // for each thread
constexpr int64_t chained_threads = 384;
constexpr int64_t narrow_chained_threads = 256;
constexpr int64_t chained_elements = 32;
constexpr int64_t max_scan_width = 8;
constexpr int64_t least_scan_with_edges = 64;

/// With this many rows, a block or a warp for each fills the device.
constexpr int64_t rows_for_blocks = 1024;
constexpr int64_t rows_for_warps = 8192;

constexpr int64_t least_columns = 32;
constexpr int64_t threads_for_columns = 131072;  // enough to fill the device
constexpr int64_t largest_value_bytes = 8;

/// Fewer threads keep memory busy too, if each has this much in flight.
constexpr int64_t deep_threads = 32768;
constexpr int64_t deep_elements = 64;
constexpr int64_t deep_bytes = 256;
constexpr int64_t device_bytes_in_flight = 4 << 20;

int64_t chunks_holding(const Layout& layout, int64_t elements) {
  return std::clamp<int64_t>(elements / layout.width, 1, elements / 4);
}

Plan plan_row_scan(const Layout& layout, const Target& target, const Value& formula) {
  const int64_t rows = layout.across.count();
  const int64_t chunks = std::max<int64_t>(layout.along.count() / layout.width, 1);
  int64_t unroll = chunks_holding(layout, scan_elements);
  int64_t threads = scan_threads;
  int64_t team = threads;
  int64_t tiles = 1;
  std::string kind = "block";
  if (chunks <= target.lanes() * unroll * (rows >= rows_for_warps ? 16 : 2)) {
    kind = "warp";
    team = std::clamp<int64_t>(power_of_two_from(divide_up(chunks, unroll)),
                               has_edges(layout) ? layout.width : 1, target.lanes());
  } else if (rows < rows_for_blocks && chunks > 2 * wide_threads * unroll) {
    kind = "chained";
    // With small elements a tile is more work for its bytes, and smaller blocks overlap it better.
    team = threads = layout.width == max_scan_width ? narrow_chained_threads : chained_threads;
    unroll = chunks_holding(layout, chained_elements);
    tiles = divide_up(chunks, threads * unroll);
  } else if (rows < rows_for_blocks && chunks > 2 * scan_threads * unroll) {
    team = threads = wide_threads;
  }

  Plan plan{.schedule = kind == "chained" ? "chained blocks" : "scanned by a " + kind,
            .layout = layout.words()};
  const int64_t lag =
      std::min(divide_up(layout.prefetch_distance(), threads * unroll), rows * tiles);
  const auto published =
      plan.reserve(kind == "chained" ? rows * tiles * 4 * largest_value_bytes : 0);
  plan.zeroed_bytes = plan.workspace_bytes;
  plan.add({.request = request_for("scan_rows", layout.formula,
                                   {{"formula", formula},
                                    {"team", "Team::" + kind},
                                    {"threads", threads},
                                    {"width", layout.width},
                                    {"unroll", unroll},
                                    {"has_edges", has_edges(layout)},
                                    {"lead", lead_type(layout)}}),
            .launch = {.grid = kind == "chained" ? 2 * (rows * tiles + lag)
                                                 : divide_up(rows, threads / team),
                       .block = {team, threads / team}},
            .arguments = {Stage::Argument::layout(), published, tiles, lag}});
  return plan;
}

/// Where deep batches can save splitting the columns, and so reading them twice, it narrows the
/// chunks and returns how many make a batch.
std::optional<int64_t> choose_column_chunks(Layout& layout, std::size_t output) {
  choose_chunks(layout, output, Edges::none, max_scan_width);
  const int64_t columns = layout.along.count();
  const int64_t element_bytes = divide_up(layout.bytes_in_a_chunk(), layout.width);
  const int64_t elements = std::min(deep_elements, deep_bytes / element_bytes);
  if (columns / layout.width >= threads_for_columns / 2 || layout.across.count() < 2 * elements ||
      columns * elements * element_bytes < device_bytes_in_flight) {
    return std::nullopt;
  }
  choose_chunks(layout, output, Edges::none,
                std::min<int64_t>(layout.width, power_of_two_from(columns / deep_threads / 2 + 1)));
  return std::max<int64_t>(elements / layout.width, 1);
}

Plan plan_column_scan(const Layout& layout, std::optional<int64_t> depth, const Value& formula) {
  constexpr int64_t threads = 128;
  constexpr int64_t least_part = 32;
  const int64_t chunks = layout.along.count() / layout.width;
  const int64_t length = layout.across.count();
  // Each part adds up the totals of those before it, which must not outweigh the part itself.
  const auto most_parts =
      std::min({static_cast<int64_t>(std::sqrt(length)), length / least_part, int64_t{4096}});
  const int64_t wanted = depth ? 1 : threads_for_columns / chunks;
  const int64_t part_length =
      divide_up(length, wanted < 4 ? 1 : std::max<int64_t>(std::min(wanted, most_parts), 1));
  const int64_t parts = divide_up(length, part_length);

  Plan plan{.schedule = parts > 1 ? "split columns" : "columns", .layout = layout.words()};
  const auto totals = plan.reserve((parts - 1) * layout.along.count() * largest_value_bytes);
  const Request request =
      request_for("scan_columns", layout.formula,
                  {{"formula", formula},
                   {"threads", threads},
                   {"width", layout.width},
                   {"unroll", depth.value_or(layout.bytes_in_a_chunk() > 16 ? 4 : 8)}});
  const int64_t block = std::min(threads, round_up(chunks, 32));
  for (int64_t stores = parts > 1 ? 0 : 1; stores <= 1; ++stores) {
    plan.add({.request = request,
              .launch = {.grid = {divide_up(chunks, block), parts - 1 + stores}, .block = block},
              .arguments = {Stage::Argument::layout(), totals, part_length, stores}});
  }
  return plan;
}

class ScanPlanner final : public Planner {
 public:
  explicit ScanPlanner(ScanSpec spec)
      : Planner(Formula::of(spec, spec.inputs, spec.outputs)), spec_(std::move(spec)) {
    formula().check_names({spec_.result});
    const ReducerFacts facts = facts_of(spec_.combiner);
    if (!facts.is_plain()) fail("a scan cannot combine by {}", facts.name);
    const std::string value =
        spec_.value.empty() && !spec_.inputs.empty() ? spec_.inputs.front() : spec_.value;
    const std::string body =
        spec_.body.empty() ? spec_.outputs.front() + " = " + spec_.result : spec_.body;
    values_ = {{"operators", define_operator(spec_.combiner, "kiln_operator")},
               {"op", facts.op.empty() ? "kiln_operator" : facts.op},
               {"conversion", facts.conversion},
               {"value", expression(value, "value")},
               {"result", spec_.result},
               {"body", body_of(formula(), body)},
               {"exclusive", spec_.exclusive},
               {"reverse", spec_.reverse}};
  }

  Plan plan(const Call& call, const Target& target) const override {
    require_output_shape(formula(), call, call.outputs.front().shape, "the first");
    Layout layout(formula(), call, call.outputs.front().shape, call.outputs);
    const int axis = normalize_axis(spec_.axis, layout.shape);
    if (element_count(layout.shape) == 0) return {.schedule = "empty"};

    const std::size_t output = layout.largest(OperandLayout::Role::output);
    layout.along = layout.group({axis}, output);
    layout.across = layout.group(other_axes(layout.shape, {axis}), output);
    if (is_finer(layout.across, layout.along, output) && layout.across.count() >= least_columns) {
      std::swap(layout.along, layout.across);
      const auto depth = choose_column_chunks(layout, output);
      return plan_column_scan(layout, depth, fill_formula("scan.cu", layout, values_));
    }
    treat_one_row_as_many(layout);
    choose_chunks(layout, output,
                  layout.along.count() >= least_scan_with_edges ? Edges::allowed : Edges::none,
                  max_scan_width);
    return plan_row_scan(layout, target, fill_formula("scan.cu", layout, values_));
  }

  AnySpec spec() const override { return spec_; }

 private:
  ScanSpec spec_;
  Values values_;
};

}  // namespace

std::shared_ptr<const Planner> make_planner(ScanSpec spec) {
  return std::make_shared<const ScanPlanner>(std::move(spec));
}

}  // namespace kiln::ops

kiln::Scan::Scan(const Jit& jit, ScanSpec spec)
    : Generator(jit, ops::make_planner(std::move(spec))) {}
