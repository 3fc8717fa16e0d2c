#pragma once

#include <functional>

namespace kiln::test {

/// How often this thread calls `operator new` during `action`.
int allocations_in(const std::function<void()>& action);

}  // namespace kiln::test
