#include "reports/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "history/merge.hpp"
#include "history/origin.hpp"
#include "history/signature.hpp"
#include "history/stored.hpp"
#include "reports/failure.hpp"
#include "reports/identify.hpp"
#include "reports/layout.hpp"
#include "reports/listing.hpp"
#include "reports/recorder.hpp"
#include "reports/report.hpp"
#include "support/checksum.hpp"
#include "support/parallel.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::reports {
namespace {

/// What a run's run.json says, or why it cannot be read.
struct RunJson {
  /// Null where the run has none.
  const ListedFile* file = nullptr;
  RunMetadata metadata;
  std::optional<std::string> fault;
};

RunJson read_run_json(const RunFiles& run, const Limits& limits) {
  const auto file = std::ranges::find(run.files, Role::run_json, &ListedFile::role);
  if (file == run.files.end()) return {};
  RunJson described{&*file};
  described.fault = reason_of_failure([&] {
    std::string text;
    file->load(limits, text);
    described.metadata = parse_run_json(std::move(text));
  });
  return described;
}

/// One thread's reader. It keeps its buffers from run to run.
class RunReader {
 public:
  explicit RunReader(const Limits& limits) : limits_{limits} {}
  /// Not copyable, since its tables point into each other.
  RunReader(const RunReader&) = delete;
  RunReader& operator=(const RunReader&) = delete;

  /// Adds a run, unless there is neither a report nor a damaged file. History files are left alone.
  void read(const RunFiles& run, const RunJson& described, const RunOptions& options) {
    const RunMetadata& metadata = described.metadata;
    Progress progress{.info = options.info.value_or(metadata.info),
                      .step_succeeded = options.step_succeeded,
                      .names_crashes = options.names_crashes,
                      .packages = options.packages,
                      .path = run.path,
                      .shard = options.shard.empty() ? metadata.shard : options.shard};
    for (const std::string& complaint : metadata.complaints) warn(described.file->path, complaint);
    if (described.fault) refuse(*described.file, *described.fault, progress);
    std::vector<std::string>& labels = progress.packages.labels;
    labels.insert(labels.end(), {progress.info.variant, progress.info.job, progress.shard});

    for (const ListedFile& file : run.files) {
      if (file.role == Role::unreadable) refuse(file, file.reason, progress);
      if (file.role == Role::report) read_report(file, progress);
      if (file.role == Role::foreign && (file.named || file.path == run.path)) {
        warn(file.path, std::string{kNotAReport});
      }
    }
    if (progress.reports == 0 && !progress.damaged) return;
    if (progress.cases == 0 && !progress.damaged) warn(run.path, "It holds no test cases.");
    if (progress.cases > 0 && progress.info.time_source == TimeSource::name_order) {
      untimed_.push_back(run.path);
    }
    if (const std::size_t count = recorder_.resolve_disagreements(options.step_succeeded);
        count > 0) {
      warn(run.path, fmt::format("{} passed in one report of this run and failed in another, which "
                                 "counts as failed. If the reports are of different runs or "
                                 "variants, keep them apart.",
                                 count_of(count, "test")));
    }
    if (progress.info.id.empty()) name_run(run, progress);
    Run& closed =
        recorder_.close_run(std::move(progress.info), progress.shard, options.keeps_every_error);
    closed.damaged = progress.damaged;
    // A build cache restores some old passes but never a failure. So the run is stale only if an
    // old report has a failure, or all reports are old.
    if (progress.has_old_failure || (progress.reports > 0 && progress.old == progress.reports))
      closed.named[run_column::kStale].emplace_back();
  }

  void read_history(const ListedFile& file) {
    const auto reason = reason_of_failure([&] {
      file.load(limits_, bytes_);
      stored_.push_back(history::decode(bytes_, "It", limits_));
      ++reading_.reports;
    });
    if (!reason) return;
    warn(file.path, *reason);
    ++reading_.unreadable_histories;
    ++reading_.unreadable;
  }

  std::vector<History> take_histories() { return std::exchange(stored_, {}); }

  /// The paths of runs that gave no time.
  [[nodiscard]] const std::vector<std::string>& untimed() const { return untimed_; }

  /// The readers' results before merging. The caller adds history files to `stored`.
  struct Gathered {
    Reading reading;
    std::vector<History> runs;
    std::vector<History> stored;
  };
  static Gathered gather(const std::vector<RunReader*>& readers) {
    Gathered all;
    std::vector<Recorder*> recorders;
    for (RunReader* reader : readers) {
      recorders.push_back(&reader->recorder_);
      all.reading.reports += reader->reading_.reports;
      all.reading.unreadable_histories += reader->reading_.unreadable_histories;
      all.reading.unreadable += reader->reading_.unreadable;
      std::ranges::move(reader->reading_.warnings, std::back_inserter(all.reading.warnings));
    }
    all.runs = Recorder::finish(recorders);
    return all;
  }

 private:
  /// What is learnt of a run while its files are read.
  struct Progress {
    RunInfo info;
    bool step_succeeded = false;
    bool names_crashes = false;
    PackageClues packages;
    std::string path;
    std::string shard;
    std::string run_id;
    std::vector<std::string> checksums;
    std::size_t reports = 0;
    std::size_t cases = 0;
    bool damaged = false;
    /// How many reports date from over a day before the run.
    std::size_t old = 0;
    bool has_old_failure = false;
  };

  void read_report(const ListedFile& file, Progress& progress) {
    RunInfo& info = progress.info;
    bool is_report = false;
    std::string sum;
    const auto reason = reason_of_failure([&] {
      file.load(limits_, bytes_);
      if (info.id.empty()) sum = checksum(bytes_);
      is_report = parse_report(bytes_, limits_, report_);
    });
    if (reason) return refuse(file, *reason, progress);
    if (!is_report) return file.named ? warn(file.path, std::string{kNotAReport}) : void();

    ++reading_.reports;
    ++progress.reports;
    progress.cases += report_.cases.size();
    progress.checksums.push_back(sum);
    if (progress.run_id.empty()) progress.run_id = truncate(clean_line(trim(report_.run_id)), 512);
    identify(report_, recorder_.ids(), progress.step_succeeded);
    find_packages(report_, file.path, progress.path, progress.packages);
    look_for_crashes(report_);
    progress.damaged =
        progress.damaged || !report_.outside_failure.empty() || !report_.crash.empty();
    // Where the caller or run.json gives no time, the earliest report does.
    const bool timed = info.time_source == TimeSource::metadata;
    if (!timed && report_.started_at &&
        (info.time_source == TimeSource::name_order || *report_.started_at < info.started_at)) {
      info.started_at = *report_.started_at;
      info.time_source = TimeSource::report;
    }
    // Allow a day, since many reports give local time with no zone.
    if (timed && report_.started_at && *report_.started_at < info.started_at - Days{1}) {
      ++progress.old;
      progress.has_old_failure = progress.has_old_failure || report_.has_failed_case();
    }
    recorder_.add(report_, file.path,
                  timed ? info.started_at : report_.started_at.value_or(info.started_at));
    if (progress.names_crashes && !report_.crash.empty()) warn(file.path, report_.crash);
    for (const std::string& warning : report_.warnings()) warn(file.path, warning);
  }

  /// Gives the run an id and a fingerprint, so that the same run given twice is recognised. Two
  /// runs without timestamps can be byte-identical, so their fingerprint includes the folder, which
  /// also orders them.
  void name_run(const RunFiles& run, Progress& progress) const {
    RunInfo& info = progress.info;
    info.id = progress.run_id;
    if (!info.id.empty()) return;
    info.id = clean_line(run.name);
    if (info.time_source == TimeSource::name_order) {
      std::error_code ignored;
      const auto path = fs::weakly_canonical(run.path, ignored);
      info.fingerprint = clean_line(path.parent_path().native()) + " ";
    }
    std::ranges::sort(progress.checksums);
    info.fingerprint += checksum(join(progress.checksums, ""));
  }

  void refuse(const ListedFile& file, std::string reason, Progress& progress) {
    warn(file.path, reason += " It is left out.");
    ++reading_.unreadable;
    progress.damaged = true;
  }

  void warn(const std::string& path, const std::string& message) {
    reading_.warnings.push_back(
        {known_secrets().mask_text(clean_line(path)), known_secrets().mask_text(message)});
  }

  const Limits& limits_;
  std::string bytes_;
  Report report_;
  Recorder recorder_;
  Reading reading_;
  std::vector<History> stored_;
  std::vector<std::string> untimed_;
};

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

/// Tests that freeze the clock give every report the same time. Order such runs by name instead.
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
  reader.read(files, options.info ? RunJson{} : read_run_json(files, limits), options);
  return merged(RunReader::gather({&reader}));
}

Reading read_each_variant(const RunFiles& files, const RunOptions& options, const Limits& limits) {
  std::map<std::string, RunFiles> by_variant;
  for (RunFiles& part : split_by_run_json(files)) {
    const std::string variant = read_run_json(part, limits).metadata.info.variant;
    const auto [joined, first] = by_variant.try_emplace(variant, part);
    if (!first) std::ranges::move(part.files, std::back_inserter(joined->second.files));
  }
  if (by_variant.size() < 2) return read_one_run(files, options, limits);
  RunReader reader{limits};
  for (const auto& [variant, run] : by_variant)
    reader.read(run, read_run_json(run, limits), options);
  return merged(RunReader::gather({&reader}));
}

/// For each worker, a reader per repository name. History files go to the reader named "".
using Readers = std::vector<std::map<std::string, RunReader>>;

/// A checkout belongs to one repository. So if `checkout` is given and the runs name several
/// repositories, this returns nullopt.
std::optional<Readers> read_groups(std::vector<InputGroup> groups, const Limits& limits,
                                   const Checkout* checkout, RepositoryDetection detection) {
  Readers readers(std::min(core_count(), groups.size()));
  std::mutex mutex;
  std::set<std::string> names;
  const auto gives_up = [&](const std::string& name) {
    const std::lock_guard lock{mutex};
    if (!name.empty()) names.insert(lowercase(name));
    return checkout != nullptr && names.size() > 1;
  };
  parallel_for(groups.size(), readers.size(), [&](std::size_t item, std::size_t worker) {
    const auto reader_for = [&](const std::string& repository) -> RunReader& {
      return readers[worker].try_emplace(repository, limits).first->second;
    };
    if (gives_up("")) return;
    // Go backwards: the newest runs usually sort last, and older details then need not be stored.
    InputGroup& group = groups[groups.size() - 1 - item];
    for (const RunFiles& run : split_by_run_json(list_group(std::move(group), limits))) {
      const RunJson described = read_run_json(run, limits);
      const std::string name =
          detection == RepositoryDetection::never ? "" : described.metadata.info.repository;
      if (gives_up(name)) return;
      reader_for(name).read(run, described, {.packages = {checkout}});
      for (const ListedFile& file : run.files) {
        if (file.role == Role::history) reader_for("").read_history(file);
      }
    }
  });
  if (gives_up("")) return std::nullopt;
  return readers;
}

/// The repository that a history file belongs to, under its newest name.
std::string repository_of(const History& file, RepositoryDetection detection) {
  if (detection == RepositoryDetection::never) return {};
  std::string name = history::repository_notes(file).name;
  for (auto run = file.runs.rbegin();
       detection == RepositoryDetection::by_links_too && name.empty() && run != file.runs.rend();
       ++run)
    name = history::repository_in_link(run->info);
  return name;
}

struct RepositoryInputs {
  std::string name;
  std::vector<RunReader*> readers;
  std::vector<History> stored;
};

Reading finish_reading(RepositoryInputs inputs, const std::vector<fs::path>& paths) {
  RunReader::Gathered all = RunReader::gather(inputs.readers);
  all.stored = std::move(inputs.stored);
  warn_of_untimed_runs(inputs.readers, all.reading);
  if (!paths.empty()) distrust_frozen_clock(all.runs, std::ranges::min(paths), all.reading);
  Reading reading = merged(std::move(all));
  reading.repository = std::move(inputs.name);
  // Do this after merging, so that an unreadable shard has marked its run as damaged.
  std::erase_if(reading.history.runs, std::mem_fn(&Run::is_empty));
  return reading;
}

}  // namespace

std::vector<Reading> read_repositories(const std::vector<fs::path>& paths, const Limits& limits,
                                       const Checkout* checkout, RepositoryDetection detection) {
  // GitHub ignores case in a repository's name. The spelling with capitals is shown.
  std::map<std::string, RepositoryInputs> inputs;
  const auto inputs_of = [&](const std::string& name) -> RepositoryInputs& {
    RepositoryInputs& found =
        inputs.try_emplace(lowercase(name), RepositoryInputs{name}).first->second;
    found.name = std::min(found.name, name);
    return found;
  };
  auto readers = read_groups(groups_of_inputs(paths, limits), limits, checkout, detection);
  if (!readers) readers = read_groups(groups_of_inputs(paths, limits), limits, nullptr, detection);
  for (auto& of_worker : readers.value()) {
    for (auto& [name, reader] : of_worker) {
      inputs_of(name).readers.push_back(&reader);
      for (History& file : reader.take_histories())
        inputs_of(repository_of(file, detection)).stored.push_back(std::move(file));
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
  for (auto& [key, of_one] : inputs) readings.push_back(finish_reading(std::move(of_one), paths));
  if (readings.size() > 1 && readings.front().history.runs.empty()) {
    // The unnamed reading holds only warnings about unreadable files, so move those to the next.
    std::ranges::move(readings[0].warnings, std::back_inserter(readings[1].warnings));
    readings.erase(readings.begin());
  }
  return readings;
}

Reading read_inputs(const std::vector<fs::path>& paths, const Limits& limits,
                    const Checkout* checkout) {
  return std::move(read_repositories(paths, limits, checkout, RepositoryDetection::never).front());
}

Reading read_run(const std::vector<fs::path>& paths, const RunOptions& options,
                 const Limits& limits) {
  InputGroup group = group_of_run(paths);
  // If the caller supplies `info`, it found the files by pattern, and some may not be reports.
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
