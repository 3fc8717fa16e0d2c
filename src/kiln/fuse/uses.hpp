#pragma once

#include <deque>

#include "kiln/fuse/fuse.hpp"
#include "kiln/fuse/kernels.hpp"

namespace kiln::fuse {

/// One kernel's need for one node, at one position.
struct Use {
  Id node;
  int kernel;
  int position;

  int same_as = -1;  ///< an equal use that stands for this one

  /// Where it is loaded from. For a `lookup`, where its table is; for a `put`, its target; for
  /// segments, their offsets.
  std::optional<Strided> source{};
  bool is_loaded = false;

  /// If it is computed: the uses of its operands, with -1 for one that is not needed.
  std::vector<int> operands{};

  /// For a `pad` or `concatenate`, where each operand applies; none means everywhere.
  std::vector<std::optional<Guard>> guards{};

  Vars reduced{};  ///< for a `reduce`
};

/// What the walk from the outputs back to the inputs has decided so far.
class Uses {
 public:
  explicit Uses(const graph::Program& bound);
  Uses(const Uses&) = delete;
  Uses& operator=(const Uses&) = delete;

  Use& operator[](int use) { return uses_[static_cast<std::size_t>(use)]; }
  int size() const { return static_cast<int>(uses_.size()); }
  std::vector<int>& of(Id node) { return by_node_[node]; }

  /// The use that stands for this one and all that are equal to it.
  int original(int use) {
    while ((*this)[use].same_as >= 0) use = (*this)[use].same_as;
    return use;
  }

  int add(Use use);
  int add_position(Position position);
  const Position& position(int number);
  const Position& position_of(int use) { return position((*this)[use].position); }

  /// The variables with which a use takes each element of its node once, if it does.
  std::optional<Vars> digits_of(int use) {
    return loops.digits(position_of(use), program.nodes[(*this)[use].node].shape);
  }

  /// `position` has an index for each axis of `shape`, to which the node broadcasts. With
  /// `drops_guards`, a broadcast that is in range everywhere is wanted outside the guards too, so
  /// that the pieces of a concatenation share it.
  int request(Id node, int kernel, int position, const Dims& shape, bool drops_guards = false);

  /// Makes one use of those that have the same kernel and position.
  void drop_repeats(Id node);

  /// A kernel over `shape`, and the position that its loops make.
  std::pair<int, int> add_kernel(const Dims& shape, std::string reason);

  /// A kernel that copies the node's elements from one place in memory to another.
  int add_copy(Id node, const Dims& shape, const Strided& from, const Strided& to,
               std::string reason);

  Strided add_buffer(DType type, const Dims& shape);
  Strided whole(int buffer) const {
    return {buffer, 0, buffers[static_cast<std::size_t>(buffer)].strides};
  }

  const graph::Program& program;
  Loops loops;
  Drafts drafts{loops};
  std::deque<TensorView> buffers;

 private:
  std::deque<Use> uses_;
  ByNode<std::vector<int>> by_node_;
  std::deque<std::pair<Position, int>> positions_;  // with the version of the loops that it has
};

/// Where the element with these indices lies in its buffer.
Index address_in(const Strided& memory, const std::vector<Index>& axes);

/// Whether a kernel has an argument or registers for the node until it is computed.
bool counts_as_operand(const Node& node);

}  // namespace kiln::fuse
