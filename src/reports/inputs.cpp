#include "reports/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>

#include "history/merge.hpp"
#include "reports/layout.hpp"
#include "reports/run_json.hpp"
#include "reports/run_reader.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::reports {
namespace {

constexpr std::string_view kGiveTimes = "A run.json with \"started_at\" gives a run its time.";

void warn_of_untimed_runs(const std::vector<RunReader>& readers, Reading& reading) {
  std::vector<std::string> paths;
  for (const RunReader& reader : readers) {
    paths.insert(paths.end(), reader.untimed().begin(), reader.untimed().end());
  }
  if (paths.empty()) return;
  const std::string others = paths.size() == 1
                                 ? "This run has no timestamp, so it goes"
                                 : fmt::format("This and {} have no timestamp, so they go",
                                               count_of(paths.size() - 1, "other run"));
  reading.warnings.push_back({clean_line(std::ranges::min(paths)),
                              fmt::format("{} in natural order of name. {}", others, kGiveTimes)});
}

/// Tests that stop the clock leave every report with the same time, which then orders nothing.
void distrust_frozen_clock(std::vector<History>& parts, const std::string& input,
                           Reading& reading) {
  std::vector<RunInfo*> timed;
  for (History& part : parts) {
    for (Run& run : part.runs) {
      if (run.info.time_source == TimeSource::report) timed.push_back(&run.info);
    }
  }
  const auto differ = [&](auto field) {
    return std::ranges::any_of(
        timed, [&](const RunInfo* info) { return info->*field != timed[0]->*field; });
  };
  if (differ(&RunInfo::started_at) || !differ(&RunInfo::id)) return;
  reading.warnings.push_back(
      {clean_line(input),
       fmt::format("Every run has the timestamp {}, so runs go in natural order of name. {}",
                   format_timestamp(timed[0]->started_at), kGiveTimes)});
  for (RunInfo* info : timed) info->time_source = TimeSource::name_order;
}

Reading merged(RunReader::Gathered all) {
  std::ranges::move(all.runs, std::back_inserter(all.stored));
  Reading reading = std::move(all.reading);
  reading.history = history::merge(std::move(all.stored));
  std::ranges::sort(reading.warnings);
  reading.warnings.erase(std::ranges::unique(reading.warnings).begin(), reading.warnings.end());
  return reading;
}

Reading read_one_run(const RunFiles& files, const RunOptions& options, const Limits& limits) {
  RunReader reader{limits};
  reader.read(files, options);
  return merged(RunReader::gather({&reader, 1}));
}

std::string variant_of(const RunFiles& run, const Limits& limits) {
  std::string variant;
  const auto metadata = std::ranges::find(run.files, Role::run_json, &ListedFile::role);
  if (metadata == run.files.end()) return variant;
  // Reading the run will name the fault.
  std::ignore = reason_of_failure([&] {
    std::string text;
    metadata->load(limits, text);
    variant = parse_run_json(std::move(text)).info.variant;
  });
  return variant;
}

Reading read_each_variant(const RunFiles& files, const RunOptions& options, const Limits& limits) {
  std::map<std::string, RunFiles> by_variant;
  for (RunFiles& part : split_by_run_json(files)) {
    const auto [joined, first] = by_variant.try_emplace(variant_of(part, limits), part);
    if (!first) std::ranges::move(part.files, std::back_inserter(joined->second.files));
  }
  if (by_variant.size() < 2) return read_one_run(files, options, limits);
  RunReader reader{limits};
  for (const auto& [variant, run] : by_variant) reader.read(run, options);
  return merged(RunReader::gather({&reader, 1}));
}

}  // namespace

Reading read_inputs(const std::vector<std::filesystem::path>& paths, const Limits& limits,
                    const Checkout* checkout) {
  std::vector<InputGroup> groups = groups_of_inputs(paths, limits);
  std::vector<RunReader> readers;
  const std::size_t workers = std::min(core_count(), groups.size());
  readers.reserve(workers);
  while (readers.size() < workers) readers.emplace_back(limits);

  parallel_for(groups.size(), workers, [&](std::size_t item, std::size_t worker) {
    // The last by name is mostly the newest, and what is older need not be kept at all.
    InputGroup& group = groups[groups.size() - 1 - item];
    for (const RunFiles& run : split_by_run_json(list_group(std::move(group), limits))) {
      readers[worker].read(run, {.packages = {checkout}});
      for (const ListedFile& file : run.files) {
        if (file.role == Role::history) readers[worker].read_history(file);
      }
    }
  });

  RunReader::Gathered all = RunReader::gather(readers);
  warn_of_untimed_runs(readers, all.reading);
  if (!paths.empty()) distrust_frozen_clock(all.runs, std::ranges::min(paths), all.reading);
  Reading reading = merged(std::move(all));
  // Only now: a shard that could not be read has left its mark on the rest of its run.
  std::erase_if(reading.history.runs, std::mem_fn(&Run::is_empty));
  return reading;
}

Reading read_run(const std::vector<std::filesystem::path>& paths, const RunOptions& options,
                 const Limits& limits) {
  InputGroup group = group_of_run(paths);
  // A caller that knows the run has found its files by pattern, and some may be anything.
  group.named = !options.info;
  const RunFiles files = list_group(std::move(group), limits);
  return options.info ? read_one_run(files, options, limits)
                      : read_each_variant(files, options, limits);
}

Reading read_artifact(std::string_view bytes, std::string_view name, const RunInfo& info,
                      std::string_view shard, const Limits& limits, const Checkout* checkout) {
  const SourceFile file = SourceFile::from_memory(std::string{name}, bytes);
  return read_one_run({file.path, file.path, list_file(file, true, limits)},
                      {.info = info, .shard = std::string{shard}, .packages = {checkout}}, limits);
}

}  // namespace flaky::reports
