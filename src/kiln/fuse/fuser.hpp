#pragma once

#include "kiln/fuse/costs.hpp"
#include "kiln/fuse/uses.hpp"

namespace kiln::fuse {

/// Walks from the outputs back to the inputs. When it gets to a node, it knows every kernel that
/// needs it and where. It merges those that can be one, and then has each compute the node, or
/// stores it once for all.
class Fuser {
 public:
  Fuser(Uses& uses, const Options& options);

  /// Where each output's kernels store it.
  const std::vector<Strided>& outputs() const { return outputs_; }

 private:
  /// Memory in which a node must be stored.
  struct Destination {
    Strided to;
    std::string reason{};
    std::vector<int> readers{};    ///< kernels that must run after that
    bool is_lasting = true;        ///< no later kernel changes it
    std::optional<Id> piece_of{};  ///< a concatenation
  };

  /// What a kernel becomes by reducing or scanning for a use.
  struct Adoption {
    Levels levels;
    Vars added;  ///< new loop variables
    Vars reduced;
    int position;  ///< of the operand
  };

  // fuser.cpp: which kernel does what.
  void start_one_kernel(const Dims& domain);
  void visit(Id id);
  bool merge_kernels(int use, int partner);
  void merge_with_earlier_piece(int use);
  void merge_users(Id id);
  std::optional<std::string> reason_to_store(Id id);
  bool can_host(int use, const std::vector<int>& readers);
  int find_host(Id id, bool others_load);
  Destination& readable_destination(Id id, const std::string& reason);
  void store_with(int host);
  bool store_in_pieces(Id id);
  bool store_before_reshape(Id id);
  void add_scatter(Id id);
  void load(int use, const Strided& from);

  // expansion.cpp: what a kernel needs in order to compute a node.
  void expand(int use);
  void expand_view(int use);
  void expand_reshape(int use);
  void expand_pieces(int use);
  void expand_lookup(int use);
  Strided whole_in_memory(Id id, int reader, const std::string& reason);
  std::optional<Adoption> adoption_of(int use);
  std::optional<int> position_in_row(int use, const Vars& row);

  // around_reductions.cpp
  void transpose_afterwards(Id id);
  bool is_stored_along_rows(int use);
  std::optional<std::string_view> reason_to_precede(int use);

  /// Whether one use is in a map that transposes the node, and the other in a reduction.
  bool would_lose_tiles(int use, int other_use);

  // broadcasts.cpp
  bool is_costly_broadcast(int use);
  Dims strides_for_reader(int use);
  Dims steps_in_reader(int use);

  // selections.cpp
  void add_selection(Id id);
  int find_selecting_use(const std::vector<Id>& parts);
  bool is_map_over(int use);

  // segments.cpp
  std::optional<Adoption> adoption_of_segments(int use);

  Uses& uses_;
  const graph::Nodes& nodes_;
  Loops& loops_;
  Drafts& drafts_;
  bool fuses_;
  bool is_batch_invariant_;
  bool is_one_kernel_;
  Costs costs_;
  ByNode<std::optional<Strided>> in_inputs_;
  ByNode<Dims> natural_strides_;
  ByNode<std::uint64_t> contiguous_axes_;
  ByNode<std::vector<Destination>> destinations_;
  ByNode<std::vector<Id>> parts_;             // of a selection. They are all placed when it is
  ByNode<std::optional<int>> latest_pieces_;  // of a concatenation: the use that stores one
  std::vector<Strided> outputs_;
};

}  // namespace kiln::fuse
