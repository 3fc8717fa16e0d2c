#include "kiln/ops/elementwise.hpp"

#include "kiln/ops/chunking.hpp"
#include "kiln/ops/declarations.hpp"
#include "kiln/ops/planner.hpp"

namespace kiln::ops {
namespace {

constexpr int64_t flat_threads = 256;
constexpr int64_t flat_bytes_in_flight = 32;  // for each thread; less leaves the memory idle
constexpr int64_t flat_max_elements = 16;     // for each thread; more only lengthens the compile

constexpr int64_t tile_threads = 256;
constexpr int64_t tile_elements = 4096;
constexpr int64_t tile_side = 64;
constexpr int64_t max_staged_bytes = 44 << 10;
constexpr int64_t few_channels = 4;

/// With a shorter contiguous run in the output, a warp covers whole sectors of a transposed input
/// anyway.
constexpr int64_t least_tiled_run = 16;

/// The axis on which some large input is contiguous though the output is not, or 0.
int transposed_axis(const Layout& layout) {
  const std::vector<Axis>& axes = layout.along.axes;
  for (std::size_t slot = 0; slot < layout.formula.inputs.size(); ++slot) {
    int64_t run = 1;
    for (int axis = 0; const Axis& each : axes) {
      if (each.strides[slot] == 1 && run >= least_tiled_run && layout.is_large(slot)) return axis;
      run *= each.size;
      ++axis;
    }
  }
  return 0;
}

struct TileShape {
  int64_t along;
  int64_t across;
  int64_t threads = tile_threads;
};

/// Also chooses the chunks.
TileShape choose_tile(Layout& layout, std::size_t output) {
  const int64_t bytes = layout.operands[output].element_bytes();
  const int64_t channels = layout.across.axes.front().size;
  if (channels <= few_channels) {  // wide chunks would meet on the banks of so narrow a tile
    choose_chunks(layout, output, Edges::none, std::min<int64_t>(8 / bytes, 4));
    return {tile_elements / few_channels, channels};
  }
  choose_chunks(layout, output, Edges::none);
  const int64_t length = layout.along.count();
  const int64_t rows = layout.across.count();
  int64_t across = tile_side;
  // A sector that two blocks write costs a read as well. A long tile splits fewer in short rows.
  const bool splits_sectors =
      length > tile_side && length < 8 * tile_side && length * bytes % 32 != 0;
  if (channels <= tile_side / 2 || splits_sectors) {
    across = tile_side / 2;
  } else if (length < 2 * tile_side && (length - 1) % tile_side < tile_side / 2) {
    across = 2 * tile_side;  // the last of the usual tiles would be half empty
  } else if (layout.width == 8 && layout.bytes_in_a_chunk() <= 32 && rows % (2 * tile_side) == 0) {
    return {tile_side, 2 * tile_side, 2 * tile_threads};  // runs of 256 bytes suit memory better
  }
  across = std::min(across, power_of_two_from(rows));
  return {tile_elements / across, across};
}

class ElementwisePlanner final : public Planner {
 public:
  explicit ElementwisePlanner(ElementwiseSpec spec)
      : Planner(Formula::of(spec, spec.inputs, spec.outputs)),
        spec_(std::move(spec)),
        body_(body_of(formula(), spec_.body)) {
    formula().check_names();
  }

  Plan plan(const Call& call, const Target& /*target*/) const override {
    require_output_shape(formula(), call, call.outputs.front().shape, "the first");
    Layout layout(formula(), call, call.outputs.front().shape, call.outputs);
    if (element_count(layout.shape) == 0) return {.schedule = "empty"};

    const std::size_t output = layout.largest(OperandLayout::Role::output);
    layout.along = layout.group(other_axes(layout.shape, {}), output);
    layout.across = layout.group({}, output);
    if (const int axis = transposed_axis(layout)) {
      std::vector<Axis>& axes = layout.along.axes;
      layout.across.axes.assign(axes.begin() + axis, axes.end());
      axes.erase(axes.begin() + axis, axes.end());
      return tiled(layout, output);
    }
    return flat(layout, output);
  }

  AnySpec spec() const override { return spec_; }

 private:
  Value formula_for(const Layout& layout) const {
    return fill_formula("elementwise.cu", layout, {{"body", body_}});
  }

  Plan flat(Layout& layout, std::size_t output) const {
    // One element is spelled like many, so that they share a kernel.
    if (layout.along.count() == 1) std::ranges::fill(layout.along.axes.front().strides, 1);
    choose_chunks(layout, output, Edges::allowed);
    const int64_t unroll =
        std::clamp<int64_t>(flat_bytes_in_flight / layout.bytes_in_a_chunk(), 1,
                            std::min<int64_t>(8, flat_max_elements / layout.width));
    const Stage stage{
        .request = request_for("elementwise_flat", formula(),
                               {{"formula", formula_for(layout)},
                                {"threads", flat_threads},
                                {"width", layout.width},
                                {"unroll", unroll},
                                {"has_edges", has_edges(layout)},
                                {"lead", lead_type(layout)}}),
        .launch = {.grid = divide_up(layout.along.count(), flat_threads * unroll * layout.width),
                   .block = flat_threads}};
    return {.schedule = "flat", .stages = {stage}, .layout = layout.words()};
  }

  /// Marks the inputs that go through shared memory, as many as fit, and returns their types.
  static std::vector<std::string> stage_inputs(Layout& layout, int64_t along, int64_t across) {
    const Axis& inner = layout.across.axes.front();
    const auto outer = std::span(layout.across.axes).subspan(1);
    std::vector<std::string> staged;
    int64_t bytes = 0;
    for (std::size_t slot = 0; slot < layout.formula.inputs.size(); ++slot) {
      OperandLayout& input = layout.operands[slot];
      if (inner.strides[slot] != 1 || !is_finer(layout.across, layout.along, slot)) continue;
      const int64_t padding = std::max<int64_t>(4, input.element_bytes());
      const int64_t more = along * (across * input.element_bytes() + padding);
      if (!layout.is_large(slot) || bytes + more > max_staged_bytes) continue;
      bytes += more;
      const int64_t run = vector_bytes / input.element_bytes();
      const bool packed = inner.size % run == 0 && is_aligned(layout, slot, outer, run) &&
                          is_aligned(layout, slot, layout.along.axes, run);
      input.access = packed ? Access::staged_packed : Access::staged;
      staged.push_back(operand_type(layout, slot));
    }
    return staged;
  }

  Plan tiled(Layout& layout, std::size_t output) const {
    const auto [along, across, threads] = choose_tile(layout, output);
    const std::vector<std::string> staged = stage_inputs(layout, along, across);
    const Stage stage{.request = request_for("elementwise_tiled", formula(),
                                             {{"formula", formula_for(layout)},
                                              {"threads", threads},
                                              {"width", layout.width},
                                              {"tile_along", along},
                                              {"tile_across", across},
                                              {"staged", staged}}),
                      .launch = {.grid = divide_up(layout.along.count(), along) *
                                         divide_up(layout.across.count(), across),
                                 .block = threads}};
    return {.schedule = "tiled", .stages = {stage}, .layout = layout.words()};
  }

  ElementwiseSpec spec_;
  Value body_;
};

}  // namespace

std::shared_ptr<const Planner> make_planner(ElementwiseSpec spec) {
  return std::make_shared<const ElementwisePlanner>(std::move(spec));
}

}  // namespace kiln::ops

kiln::Elementwise::Elementwise(const Jit& jit, ElementwiseSpec spec)
    : Generator(jit, ops::make_planner(std::move(spec))) {}
