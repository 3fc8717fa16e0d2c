#include "kiln/workflow/warm.hpp"

#include "kiln/cache/bytes.hpp"
#include "kiln/jit/binary_store.hpp"
#include "kiln/workflow/worker_pool.hpp"

namespace kiln {
namespace {

using Goal = WarmOptions::Goal;

/// What a worker sends back.
struct Reply {
  std::string error;
  bool compiled = false;
  Digest request;
  std::string entry;
};

auto stored_fields(Is<Reply> auto& reply) {
  return std::tie(reply.error, reply.compiled, reply.request, reply.entry);
}

Config for_building(Config config) {
  config.bundles.clear();
  config.record.clear();
  config.on_miss = OnMiss::compile;
  config.memory_limit = 0;     // no job comes twice
  config.log = LogLevel::off;  // each worker would repeat the warnings
  return config;
}

Reply build(const Job& job, BinaryStore& store, Goal goal) try {
  if (!job.source) return {.error = job.mistake};
  const Source source = job.source();
  const Target& target = *job.target;
  const Compiled compiled = store.get(source, target);
  if (goal == Goal::cache && !compiled.disk_fault.empty()) return {.error = compiled.disk_fault};

  const Key key{.request = request_digest(source, target), .compiler = compiled.compiler};
  return {.error = "",
          .compiled = compiled.origin == Origin::compiler,
          .request = key.request,
          .entry = encode_entry(
              {key, StoredBinary{RequestParts::of(source, target), *compiled.binary}})};
} catch (const std::exception& error) {
  return {.error = error.what()};
}

void add_reply(WarmReport& report, const Job& job, Reply reply, Goal goal) {
  if (!reply.error.empty()) return report.failures.push_back({job.label, reply.error});
  ++(reply.compiled ? report.compiled : report.cached);
  report.bytes += reply.entry.size();
  if (goal == Goal::bundle) report.entries.emplace(reply.request, std::move(reply.entry));
}

void add_tuning(WarmReport& report, const Entry& tuning, Storage& storage, Goal goal) {
  if (goal == Goal::bundle) {
    report.entries.emplace(tuning.key.request, encode_entry(tuning));
  } else if (const std::string fault = storage.keep(tuning); !fault.empty()) {
    report.failures.push_back({std::get<TuningResult>(tuning.content).subject, fault});
  }
}

}  // namespace

WarmReport warm(std::span<const Job> jobs, std::span<const Entry> tuning_results,
                const WarmOptions& options) {
  BinaryStore store(for_building(options.config));
  WarmReport report;
  for (const Entry& tuning : tuning_results) {
    add_tuning(report, tuning, store.storage(), options.goal);
  }

  if (!report.failures.empty()) options.progress(report);

  const auto work = [&](std::size_t job) {
    return ByteWriter::encode(build(jobs[job], store, options.goal));
  };
  const auto finish = [&](std::size_t job, Reply reply) {
    add_reply(report, jobs[job], std::move(reply), options.goal);
    options.progress(report);
  };
  const auto done = [&](std::size_t job, const std::string& reply) {
    finish(job, ByteReader(reply).read<Reply>());
  };
  const auto crashed = [&](std::size_t job, const std::string& cause) {
    finish(job, {.error = "the compiler's process died twice: " + cause});
  };
  run_in_workers({jobs.size(), options.workers, work, done, crashed});
  return report;
}

}  // namespace kiln
