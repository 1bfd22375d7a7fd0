#include "reports/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <mutex>
#include <set>

#include "history/merge.hpp"
#include "history/repository_notes.hpp"
#include "history/run_links.hpp"
#include "reports/layout.hpp"
#include "reports/run_json.hpp"
#include "reports/run_reader.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::reports {
namespace {

constexpr std::string_view kGiveTimes = "A run.json with \"started_at\" gives a run its time.";

void warn_of_untimed_runs(const std::vector<RunReader*>& readers, Reading& reading) {
  std::vector<std::string> paths;
  for (const RunReader* reader : readers)
    paths.insert(paths.end(), reader->untimed().begin(), reader->untimed().end());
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
  return merged(RunReader::gather({&reader}));
}

RunInfo metadata_of(const RunFiles& run, const Limits& limits) {
  RunInfo info;
  const auto metadata = std::ranges::find(run.files, Role::run_json, &ListedFile::role);
  if (metadata == run.files.end()) return info;
  // Reading the run will name the fault.
  std::ignore = reason_of_failure([&] {
    std::string text;
    metadata->load(limits, text);
    info = parse_run_json(std::move(text)).info;
  });
  return info;
}

Reading read_each_variant(const RunFiles& files, const RunOptions& options, const Limits& limits) {
  std::map<std::string, RunFiles> by_variant;
  for (RunFiles& part : split_by_run_json(files)) {
    const auto [joined, first] = by_variant.try_emplace(metadata_of(part, limits).variant, part);
    if (!first) std::ranges::move(part.files, std::back_inserter(joined->second.files));
  }
  if (by_variant.size() < 2) return read_one_run(files, options, limits);
  RunReader reader{limits};
  for (const auto& [variant, run] : by_variant) reader.read(run, options);
  return merged(RunReader::gather({&reader}));
}

/// For each worker, by the repository that their runs name. History files go to those with no name.
using Readers = std::vector<std::map<std::string, RunReader>>;

/// A checkout is one repository's, so with one this gives up as soon as runs name a second.
std::optional<Readers> read_groups(std::vector<InputGroup> groups, const Limits& limits,
                                   const Checkout* checkout, Telling telling) {
  Readers readers(std::min(core_count(), groups.size()));
  std::mutex mutex;
  std::set<std::string> names;
  const auto gives_up = [&](const std::string& name) {
    const std::lock_guard lock{mutex};
    if (!name.empty()) names.insert(name);
    return checkout != nullptr && names.size() > 1;
  };
  parallel_for(groups.size(), readers.size(), [&](std::size_t item, std::size_t worker) {
    const auto reader_for = [&](const std::string& repository) -> RunReader& {
      return readers[worker].try_emplace(repository, limits).first->second;
    };
    if (gives_up("")) return;
    // The last by name is mostly the newest, and what is older need not be kept at all.
    InputGroup& group = groups[groups.size() - 1 - item];
    for (const RunFiles& run : split_by_run_json(list_group(std::move(group), limits))) {
      const std::string name = telling == Telling::never ? "" : metadata_of(run, limits).repository;
      if (gives_up(name)) return;
      reader_for(name).read(run, {.packages = {checkout}});
      for (const ListedFile& file : run.files) {
        if (file.role == Role::history) reader_for("").read_history(file);
      }
    }
  });
  if (gives_up("")) return std::nullopt;
  return readers;
}

/// A file is one repository's, under its newest name.
std::string repository_of(const History& file, Telling telling) {
  if (telling == Telling::never) return {};
  std::string name = history::repository_notes(file).name;
  for (auto run = file.runs.rbegin();
       telling == Telling::by_links_too && name.empty() && run != file.runs.rend(); ++run)
    name = history::repository_in_link(run->info);
  return name;
}

struct RepositoryInputs {
  std::vector<RunReader*> readers;
  std::vector<History> stored;
};

Reading finish_reading(RepositoryInputs inputs, const std::vector<std::filesystem::path>& paths) {
  RunReader::Gathered all = RunReader::gather(inputs.readers);
  all.stored = std::move(inputs.stored);
  warn_of_untimed_runs(inputs.readers, all.reading);
  if (!paths.empty()) distrust_frozen_clock(all.runs, std::ranges::min(paths), all.reading);
  Reading reading = merged(std::move(all));
  // Only now: a shard that could not be read has left its mark on the rest of its run.
  std::erase_if(reading.history.runs, std::mem_fn(&Run::is_empty));
  return reading;
}

}  // namespace

std::vector<Reading> read_repositories(const std::vector<std::filesystem::path>& paths,
                                       const Limits& limits, const Checkout* checkout,
                                       Telling telling) {
  std::map<std::string, RepositoryInputs> inputs;
  auto readers = read_groups(groups_of_inputs(paths, limits), limits, checkout, telling);
  if (!readers) readers = read_groups(groups_of_inputs(paths, limits), limits, nullptr, telling);
  for (auto& of_worker : readers.value()) {
    for (auto& [name, reader] : of_worker) {
      inputs[name].readers.push_back(&reader);
      for (History& file : reader.take_histories())
        inputs[repository_of(file, telling)].stored.push_back(std::move(file));
    }
  }
  RepositoryInputs& unnamed = inputs[""];
  if (inputs.size() == 2) {
    RepositoryInputs& only = inputs.rbegin()->second;
    std::ranges::copy(unnamed.readers, std::back_inserter(only.readers));
    std::ranges::move(unnamed.stored, std::back_inserter(only.stored));
    inputs.erase("");
  }
  std::vector<Reading> readings;
  readings.reserve(inputs.size());
  for (auto& [name, of_one] : inputs) {
    readings.push_back(finish_reading(std::move(of_one), paths));
    readings.back().repository = name;
  }
  if (readings.size() > 1 && readings.front().history.runs.empty()) {
    // Files that could not be read are of no known repository.
    std::ranges::move(readings[0].warnings, std::back_inserter(readings[1].warnings));
    readings.erase(readings.begin());
  }
  return readings;
}

Reading read_inputs(const std::vector<std::filesystem::path>& paths, const Limits& limits,
                    const Checkout* checkout) {
  return std::move(read_repositories(paths, limits, checkout, Telling::never).front());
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
