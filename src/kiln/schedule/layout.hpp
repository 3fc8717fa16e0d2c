#pragma once

#include <kiln/device/ops/arguments.h>

#include <optional>
#include <span>
#include <vector>

#include "kiln/schedule/region.hpp"

namespace kiln::schedule {

using ops::Access;
using ops::Step;
using Role = Operand::Role;

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

/// The least power of two that is at least `n`.
int64_t power_of_two_from(int64_t n);

/// How many bits tell `count` things apart.
int bits_for(int64_t count);

/// Orders strides from the finest. An axis along which an operand stays put comes last.
int64_t coarseness(int64_t stride);

/// The widest load or store.
constexpr int64_t vector_bytes = 16;

struct Axis {
  int64_t size;
  std::vector<int64_t> strides;  ///< by operand
};

/// Axes that are walked by one flat position, innermost first. There is at least one.
struct AxisGroup {
  std::vector<Axis> axes;

  int64_t count() const;
  int rank() const { return static_cast<int>(axes.size()); }
  Step step_of(std::size_t slot) const;

  /// How many of the innermost axes the operand walks as one, and how many positions those have.
  std::pair<std::size_t, int64_t> run_of(std::size_t slot) const;

  /// Whether the operand is closer together here than in `other`.
  bool is_finer_than(const AxisGroup& other, std::size_t slot) const;
};

/// Whether a schedule can take single elements at the ends of a row.
enum class Edges { allowed, at_the_end, none };

/// See <kiln/device/ops/interleaved.h>.
struct Interleaving {
  int64_t stride;
  int64_t phase;
  int64_t vector;
};

/// How a kernel walks a region: see <kiln/device/ops/arguments.h>. A slot is an operand's number.
class Layout {
 public:
  explicit Layout(const Region& region);

  const Region& region() const { return *region_; }
  const Operand& operand(std::size_t slot) const { return region_->operands[slot]; }
  std::size_t slots() const { return access.size(); }

  /// Merges axes that every operand walks as one. With `order_by`, it first sorts them by that
  /// operand's strides; without, positions keep the order that is given, outermost first.
  AxisGroup group(std::vector<int> axes, std::optional<std::size_t> order_by) const;

  /// The operand with the role that has the most bytes.
  std::size_t largest(Role role) const;

  /// See `Region::distinct_elements`.
  int64_t distinct_elements(std::size_t slot) const { return distinct_[slot]; }

  /// The operand's step along the group's innermost axis, in bytes.
  int64_t pitch_of(std::size_t slot, const AxisGroup& axes) const {
    return axes.axes.front().strides[slot] * operand(slot).element_bytes();
  }

  /// Whether the operand comes from memory rather than from cache: it is not much of a broadcast.
  bool is_large(std::size_t slot) const { return distinct_[slot] > elements_ / 2; }
  bool is_large_input(std::size_t slot) const {
    return is_large(slot) && operand(slot).role == Role::input;
  }

  int64_t large_inputs() const;

  /// What a thread loads from the large inputs for one chunk; at least 1.
  int64_t bytes_in_a_chunk() const;

  /// What each further chunk along `steps` is loaded into, with its broadcasts and guards.
  int64_t register_bytes(const AxisGroup& steps) const;

  /// Sets `width`, `lead` and `access`: the widest chunks within the limits in which the operand
  /// `main` moves as whole vectors.
  void choose_chunks(std::size_t main, Edges edges, int64_t max_width = vector_bytes,
                     int64_t min_width = 1);

  /// Whether a large input is loaded an element at a time. Lanes that are far apart then touch many
  /// cache lines with each instruction, so narrow chunks are faster.
  bool has_single_loads() const;

  /// Whether some row starts or ends with less than a chunk.
  bool has_edges() const { return lead.has_value() || along.count() % width != 0; }

  /// Whether the operand's first element and its strides on `axes` are multiples of `unit`.
  bool is_aligned(std::size_t slot, std::span<const Axis> axes, int64_t unit) const;

  /// Whether the operand has one value, or for a guard one answer, in all of any chunk.
  bool is_uniform(std::size_t slot) const;

  /// For a guard: a bit for each element of a chunk that passes it in every chunk.
  std::uint32_t always_inside(std::size_t slot) const;

  /// Gives a single row the strides that one of many would have, so that both get the same kernel,
  /// and so that its operands are not taken for weights, which all rows share.
  void treat_one_row_as_many();

  /// Whether offsets and positions, overshoot included, need more than 32 bits.
  bool needs_wide_index() const;

  /// For an operand whose access is, or could be, `interleaved`.
  std::optional<Interleaving> interleaving_of(std::size_t slot) const;

  /// The outputs that fill the gaps of this one, and itself, in their order in memory; or none.
  std::vector<std::size_t> interleaved_outputs(std::size_t slot) const;

  /// What `choose_chunks` lets a thread move of the widest operand. With more than a vector, each
  /// instruction uses half of each sector.
  int64_t chunk_bytes = vector_bytes;
  bool may_interleave = false;

  AxisGroup along;
  AxisGroup across;
  int64_t width = 1;
  std::vector<Access> access;

  /// The operand whose alignment says where a row's chunks start. Without one, they start at once.
  std::optional<std::size_t> lead;

 private:
  int64_t phase_of(std::size_t slot) const;
  bool chunks_are_aligned(std::size_t slot, int64_t unit) const;
  bool is_guarded(std::size_t slot) const;
  Access access_of(std::size_t slot) const;

  const Region* region_;
  int64_t elements_;
  std::vector<int64_t> distinct_;
};

}  // namespace kiln::schedule
