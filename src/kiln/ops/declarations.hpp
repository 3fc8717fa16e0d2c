#pragma once

#include <string>
#include <string_view>

#include "kiln/ops/layout.hpp"
#include "kiln/ops/plan.hpp"

// Spells a layout as the types that the templates take.

namespace kiln::ops {

/// "Input<float, Place<0, Access::packed, Step::unit, Step::none>>"
std::string operand_type(const Layout& layout, std::size_t slot);

/// The type of the layout's lead, or "void".
std::string lead_type(const Layout& layout);

/// Fills `templates/formulas/<name>`, to go into a hole of another template.
std::string fill_part(std::string_view name, const Values& values);

/// How a formula's function takes the outputs.
enum class Outputs {
  by_name,
  prefixed,  ///< as `kiln_out_<name>`, which leaves the name free for a local
  not_at_all,
};

/// `fill_part`, with the operands and helpers from the layout and the rest from `values`.
Value fill_formula(std::string_view name, const Layout& layout, Values values,
                   Outputs outputs = Outputs::by_name);

/// A request for the kernel `name` in `templates/<name>.cu`.
Request request_for(const std::string& name, const Formula& formula, Values values);

/// Statements that must assign each of the formula's outputs.
Value body_of(const Formula& formula, const std::string& code);

/// `(code)`, with compile errors reported at `origin`.
Value expression(const std::string& code, std::string origin);

}  // namespace kiln::ops
