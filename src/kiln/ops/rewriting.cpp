#include "kiln/ops/rewriting.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "kiln/core/text.hpp"
#include "kiln/ops/formula.hpp"
#include "kiln/source/comments.hpp"

namespace kiln::ops {
namespace {

using NameSet = std::set<std::string>;

bool uses_any(std::string_view code, const NameSet& names) {
  return std::ranges::any_of(names_in(code),
                             [&](const auto& name) { return names.contains(name); });
}

std::size_t skip_blanks(std::string_view code, std::size_t at) {
  return std::min(code.find_first_not_of(" \t\n", at), code.size());
}

/// The length of the name, call or parentheses that `code` starts with, if that is a whole operand.
std::size_t operand_length(std::string_view code) {
  const auto name_end =
      static_cast<std::size_t>(std::ranges::find_if_not(code, is_word_character) - code.begin());
  std::size_t end = skip_blanks(code, name_end);
  if (!code.substr(end).starts_with('(')) end = name_end;
  for (int depth = 0; end < code.size() && (depth > 0 || code[end] == '(');) {
    depth += static_cast<int>(code[end] == '(') - static_cast<int>(code[end] == ')');
    if (++end < code.size() && depth == 0) break;
  }
  const std::size_t next = skip_blanks(code, end);
  return next == code.size() || contains("+-*/),?", code.substr(next, 1)) ? end : 0;
}

std::string mark_divisors(std::string code, const NameSet& fixed, const NameSet& varying) {
  const std::string masked = mask_comments(code);
  std::map<std::size_t, std::string, std::greater<>> insertions;
  for (std::size_t at = 0; (at = masked.find('/', at)) != std::string::npos;) {
    at = skip_blanks(masked, at + 1);
    const std::string divisor =
        masked.substr(at, operand_length(std::string_view(masked).substr(at)));
    if (!uses_any(divisor, fixed) || uses_any(divisor, varying)) continue;
    insertions[at] = "ops::for_row(";
    insertions[at += divisor.size()] = ")";
  }
  for (const auto& [at, text] : insertions) code.insert(at, text);
  return code;
}

}  // namespace

std::string squeezed(std::string code) {
  std::erase_if(code, [](char c) { return c == ' ' || c == '\t'; });
  return code;
}

bool reduces_by(const ReductionStep& step, Reducer reducer) {
  const auto* own = std::get_if<Reducer>(&step.combiner);
  return step.kind == ReductionStep::Kind::reduce && own != nullptr && *own == reducer;
}

bool has_variance_of(const ReductionSpec& spec, const std::string& expression) {
  return std::ranges::any_of(spec.steps, [&](const ReductionStep& step) {
    return (reduces_by(step, Reducer::variance) || reduces_by(step, Reducer::sample_variance)) &&
           squeezed(step.expression) == squeezed(expression);
  });
}

ReductionSpec with_row_divisors(ReductionSpec spec) {
  NameSet fixed(spec.scalars.begin(), spec.scalars.end());
  NameSet varying = {spec.flat_index};
  varying.insert(spec.inputs.begin(), spec.inputs.end());
  varying.insert(spec.indices.begin(), spec.indices.end());
  for (ReductionStep& step : spec.steps) {
    const bool varies = uses_any(step.expression, varying);
    if (varies) step.expression = mark_divisors(step.expression, fixed, varying);
    (varies && step.kind != ReductionStep::Kind::reduce ? varying : fixed).insert(step.name);
  }
  return spec;
}

ReductionSpec with_centred_variances(ReductionSpec spec) {
  std::vector<ReductionStep> rewritten;
  std::map<std::string, std::string> prefixes;
  for (const ReductionStep& step : spec.steps) {
    const bool is_mean = reduces_by(step, Reducer::mean) && has_variance_of(spec, step.expression);
    const bool is_sample = reduces_by(step, Reducer::sample_variance);
    if (!is_mean && !is_sample && !reduces_by(step, Reducer::variance)) {
      rewritten.push_back(step);
      continue;
    }
    const auto [entry, is_new] =
        prefixes.try_emplace(squeezed(step.expression), "kiln_" + step.name);
    const auto spell = [&prefix = entry->second](std::string_view pattern) {
      return fmt::format(fmt::runtime(pattern), prefix);
    };
    if (is_new) {
      // The second mean is what rounding the first one lost. With it, a constant row gives exactly
      // 0.
      rewritten.insert(
          rewritten.end(),
          {steps::let(spell("{0}_value"), step.expression),
           steps::reduce(spell("{0}_rough"), Reducer::mean, spell("{0}_value")),
           steps::let(spell("{0}_off"), spell("{0}_value - {0}_rough")),
           steps::reduce(spell("{0}_lost"), Reducer::mean, spell("{0}_off")),
           steps::reduce(spell("{0}_square"), Reducer::mean, spell("{0}_off * {0}_off"))});
    }
    const std::string variance = spell("kiln::max({0}_square - {0}_lost * {0}_lost, 0)");
    const char* correction = is_sample ? " * kiln_count / (kiln_count - 1)" : "";
    rewritten.push_back(
        steps::let(step.name, is_mean ? spell("{0}_rough + {0}_lost") : variance + correction));
  }
  spec.steps = std::move(rewritten);
  return spec;
}

}  // namespace kiln::ops
