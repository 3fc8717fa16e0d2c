#include <nlohmann/json.hpp>
#include <vector>

#include "kiln/c/boundary.hpp"
#include "kiln/c/dlpack.hpp"
#include "kiln/core/json.hpp"
#include "kiln/ops/description.hpp"
#include "kiln/source/source.hpp"

struct kiln_generator {
  kiln::Jit jit;
  kiln::Generator generator;
};

namespace kiln::c {
namespace {

Scalar scalar_for(const kiln_value& value) {
  switch (value.kind) {
    case KILN_BOOL: return value.as.integer != 0;
    case KILN_INTEGER: return value.as.integer;
    case KILN_UNSIGNED: return value.as.unsigned_integer;
    case KILN_FLOAT: return static_cast<float>(value.as.real);
    case KILN_DOUBLE: return value.as.real;
    default: fail("a generator's scalar must be a number, not of the kind {}", value.kind);
  }
}

/// Valid until the thread's next call. With a device, the tensors must be reachable from it.
ops::Call convert(const kiln_call* given, const DeviceInfo* device) {
  static thread_local std::vector<TensorView> tensors;
  static thread_local std::vector<Scalar> scalars;
  tensors.clear();
  scalars.clear();
  const kiln_call& call = *required(given, "call");
  for (const auto list : {array_of(call.inputs, call.input_count, "inputs"),
                          array_of(call.outputs, call.output_count, "outputs")}) {
    for (const DLTensor* tensor : list) {
      tensors.push_back(view_of(*required(tensor, "a tensor")));
      if (device != nullptr) require_reachable(*tensor, *device);
    }
  }
  for (const kiln_value& value : array_of(call.scalars, call.scalar_count, "scalars")) {
    scalars.push_back(scalar_for(value));
  }
  const std::span<const TensorView> all(tensors);
  return {all.first(call.input_count), all.subspan(call.input_count), scalars};
}

std::string to_json(const Plan& plan) {
  const auto sizes = [](const Dim3& size) { return nlohmann::json{size.x, size.y, size.z}; };
  nlohmann::json stages = nlohmann::json::array();
  for (const Stage& stage : plan.stages) {
    stages.push_back({{"kernel", stage.kernel.empty() ? stage.request.name : stage.kernel},
                      {"grid", sizes(stage.launch.grid)},
                      {"block", sizes(stage.launch.block)},
                      {"cluster", sizes(stage.launch.cluster)},
                      {"source", assemble(stage.request).text}});
  }
  return nlohmann::json{
      {"schedule", plan.schedule}, {"workspace_bytes", plan.workspace_bytes}, {"stages", stages}}
      .dump();
}

}  // namespace
}  // namespace kiln::c

using kiln::c::convert;
using kiln::c::guarded;
using kiln::c::required;

kiln_status kiln_generator_create(const kiln_jit* jit, const char* json,
                                  kiln_generator** generator) {
  return guarded([&] {
    *required(generator, "generator") = nullptr;
    const nlohmann::json document =
        kiln::parse_json(required(json, "json"), "the generator's JSON");
    const kiln::Field entry(document);
    entry.allow_only({"generator", "spec"});
    const kiln::Jit& owner = required(jit, "jit")->jit;
    *generator = new kiln_generator{owner, kiln::Generator(owner, kiln::ops::read_planner(entry))};
  });
}

void kiln_generator_destroy(kiln_generator* generator) { delete generator; }

kiln_status kiln_generator_run(const kiln_generator* generator, const kiln_call* call) {
  return guarded([&] {
    const kiln::Stream stream(required(call, "call")->stream);
    const auto [inputs, outputs, scalars] =
        convert(call, &required(generator, "generator")->jit.device(stream).info());
    const auto workspace = kiln::c::array_of(static_cast<std::byte*>(call->workspace),
                                             call->workspace_bytes, "workspace");
    generator->generator(inputs, outputs,
                         {.scalars = scalars, .stream = stream, .workspace = workspace});
  });
}

kiln_status kiln_generator_precompile(const kiln_generator* generator, const kiln_call* call) {
  return guarded([&] {
    const auto [inputs, outputs, scalars] = convert(call, nullptr);
    required(generator, "generator")->generator.precompile(inputs, outputs, scalars);
  });
}

kiln_status kiln_generator_plan(const kiln_generator* generator, const kiln_call* call,
                                const char** json) {
  return guarded([&] {
    static thread_local std::string text;
    const auto [inputs, outputs, scalars] = convert(call, nullptr);
    text = kiln::c::to_json(
        required(generator, "generator")->generator.plan(inputs, outputs, scalars));
    *required(json, "json") = text.c_str();
  });
}

kiln_status kiln_generator_check_indices(const kiln_generator* generator, void* stream) {
  return guarded(
      [&] { required(generator, "generator")->generator.check_indices(kiln::Stream(stream)); });
}
