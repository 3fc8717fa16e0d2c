#pragma once

#include <string>
#include <string_view>
#include <vector>

// hipRTC has name expressions, but with two or more it orders symbols differently in each compile.
// So kiln appends a table of the addresses, and reads from the code object what they refer to.

namespace kiln::hiprtc {

/// Source text that defines the table.
std::string symbol_table_for(const std::vector<std::string>& expressions);

/// The symbol for each of the expressions.
std::vector<std::string> read_symbol_table(std::string_view image);

}  // namespace kiln::hiprtc
