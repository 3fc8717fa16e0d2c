#pragma once

#include <string>
#include <string_view>

namespace kiln {

enum class Backend { cuda, hip, sim };

/// What a binary is compiled for: `sm_90`, `sm_90a`, `compute_90`, `gfx90a:xnack-`, `sim`, `sim64`.
class Target {
 public:
  /// Checks the form of the name. Whether a compiler knows it shows when compiling.
  static Target parse(std::string_view name);

  /// The target that a device reports. Unlike a name that someone typed, it cannot be a mistake, so
  /// a compiler that is too old to know it emits portable code instead of refusing.
  static Target of_device(std::string_view name);

  const std::string& name() const { return name_; }
  Backend backend() const { return backend_; }
  bool is_detected() const { return detected_; }

  /// 90 for `sm_90a` and `compute_90`; 0 for other back ends.
  int compute_capability() const { return compute_capability_; }
  bool is_ptx() const { return name_.starts_with("compute_"); }
  bool has_clusters() const { return compute_capability_ >= 90; }

  /// Threads in a warp or wave.
  int lanes() const;

  friend bool operator==(const Target& a, const Target& b) { return a.name_ == b.name_; }

 private:
  Target(std::string_view name, Backend backend, int compute_capability = 0)
      : name_(name), backend_(backend), compute_capability_(compute_capability) {}

  std::string name_;
  Backend backend_;
  int compute_capability_;
  bool detected_ = false;
};

}  // namespace kiln
