#pragma once

#include <string>

namespace kiln::host {

/// `__shared__` variables are thread-local ones to the host's compiler, and it leaves the `extern`
/// ones undefined. This returns the object file with all of those at the dynamic shared memory.
std::string with_shared_memory_laid_out(const std::string& object);

}  // namespace kiln::host
