#include "reports/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "history/origin.hpp"
#include "reports/formats/formats.hpp"
#include "reports/identify.hpp"
#include "reports/report.hpp"
#include "support/json_record.hpp"
#include "support/parallel.hpp"
#include "support/paths.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::reports {
namespace {
/// The path without a final slash. Throws if nothing is there.
fs::path existing_input(const fs::path& path) {
  if (!is_there(path)) throw Error{"Input not found: " + path.string()};
  return path.has_filename() || !path.has_relative_path() ? path : path.parent_path();
}

bool has_run_json(const fs::path& folder) { return is_file(folder / "run.json"); }

InputGroup group_at(const fs::path& path, bool named) {
  const fs::path full = fs::absolute(path / "").lexically_normal().parent_path();
  return {path, is_folder(path) ? full.filename() : path.stem(), {path}, named};
}

/// A file named on the command line still uses the run.json beside it.
InputGroup group_of_file(const fs::path& file) {
  const fs::path folder = file.parent_path();
  if (!has_run_json(folder)) return group_at(file, true);
  InputGroup group = group_at(folder.empty() ? "." : folder, true);
  group.unlisted = {file, folder / "run.json"};
  return group;
}

std::vector<InputGroup> children_of(const fs::path& folder) {
  std::vector<InputGroup> groups;
  std::error_code error;
  for (fs::directory_iterator next{folder, error}, end; !error && next != end;
       next.increment(error)) {
    std::error_code dangling;
    if (!is_clutter(next->path().filename().native()) &&
        (next->is_directory(dangling) || next->is_regular_file(dangling))) {
      groups.push_back(group_at(next->path(), false));
    }
  }
  if (error) throw Error{"Cannot read " + folder.string() + ": " + error.message() + "."};
  return groups;
}

/// Groups a zip's entries as if it were a folder of runs, ignoring any folder that wraps them all.
std::vector<InputGroup> as_folder(const Listing& files) {
  std::string_view shared = files.front().folder();
  while (!files.back().path.starts_with(shared)) {
    shared = shared.substr(0, shared.size() < 2 ? 0 : shared.rfind('/', shared.size() - 2) + 1);
  }
  std::vector<InputGroup> groups;
  for (const ListedFile& file : files) {
    const std::string path = file.path.substr(0, file.path.find('/', shared.size()));
    if (groups.empty() || groups.back().path != path) {
      const bool is_one_file = path == file.path || path.ends_with(".zip");
      groups.push_back({path, is_one_file ? fs::path{path}.stem() : fs::path{path}.filename()});
    }
    groups.back().files.push_back(file);
  }
  return groups;
}

/// Whether most tests of some report are also in an earlier group, in the same format.
bool repeat_each_other(const std::vector<InputGroup>& groups, const Limits& limits) {
  std::string bytes;
  Report report;
  TestIds ids;
  std::map<std::pair<Format, TestIds::Number>, const InputGroup*> first_seen;
  for (const InputGroup& group : groups) {
    for (const ListedFile& file : group.files) {
      const auto parse = [&] {
        file.load(limits, bytes);
        parse_report(bytes, limits, report);
      };
      if (file.role != Role::report || reason_of_failure(parse)) continue;
      const auto repeated = std::ranges::count_if(report.cases, [&](const Case& test) {
        const std::pair key{report.format, ids.find(test.classname, test.name)};
        return first_seen.try_emplace(key, &group).first->second != &group;
      });
      if (2 * repeated > std::ssize(report.cases)) return true;
    }
  }
  return false;
}

/// The runs in a zip that is clearly a folder of runs. Empty if the zip is one run, as a CI
/// artifact is.
std::vector<InputGroup> runs_in_zip(const fs::path& path, const Limits& limits) {
  const Listing files = list_path(path, true, limits);
  if (files.empty()) return {};
  std::vector<InputGroup> runs = as_folder(files);
  const auto describes_all = [](const InputGroup& run) { return run.path.ends_with("/run.json"); };
  const bool several = runs.size() > 1 && std::ranges::none_of(runs, describes_all) &&
                       (std::ranges::count(files, Role::run_json, &ListedFile::role) > 1 ||
                        repeat_each_other(runs, limits));
  if (!several) runs.clear();
  return runs;
}

std::vector<InputGroup> groups_of_input(const fs::path& input, const Limits& limits) {
  if (is_folder(input)) {
    return has_run_json(input) ? std::vector{group_at(input, true)} : children_of(input);
  }
  if (input.extension() == ".zip" && !has_run_json(input.parent_path())) {
    if (auto runs = runs_in_zip(input, limits); !runs.empty()) return runs;
  }
  return {group_of_file(input)};
}

/// Sorts the inputs and removes duplicates, so that order and repetition do not matter.
std::vector<fs::path> distinct_inputs(const std::vector<fs::path>& paths) {
  std::set<fs::path> inputs;
  for (const fs::path& path : paths) inputs.insert(existing_input(path));
  return {inputs.begin(), inputs.end()};
}

void join_groups(InputGroup& whole, const InputGroup& part) {
  whole.unlisted.insert(whole.unlisted.end(), part.unlisted.begin(), part.unlisted.end());
  whole.named = whole.named || part.named;
}

struct StoredRun {
  static void fields(auto& field, RunMetadata& run) {
    RunInfo& info = run.info;
    field("id", info.id);
    field("attempt", info.attempt);
    field("started_at", info.started_at);
    field.optional("variant", info.variant);
    field.optional("shard", run.shard);
    field.optional("workflow", info.workflow);
    field.optional("job", info.job);
    field.optional("repository", info.repository);
    field.optional("commit", info.commit);
    field.optional("head_commit", info.head_commit);
    field.optional("branch", info.branch);
    field.when(!info.event.name.empty(), "event", info.event);
    field.optional("url", info.url);
    field.optional("pull_request", info.pull_request);
    field.optional("purpose", info.purpose);
  }
  static json::value write(const RunEvent& event) { return json::value(event.name); }
  /// To the millisecond, since quick runs follow each other within a second.
  static json::value write(Timestamp time) {
    std::string text = format_timestamp(time);
    text.insert(text.size() - 1, fmt::format(".{:03}", time.time_since_epoch().count() % 1000));
    return json::value(text);
  }
};

/// Reads run.json leniently, as scripts write it: numbers with or without quotes, and "" for an
/// unset variable.
struct RunJsonReader {
  const json::value& object;
  RunMetadata& metadata;

  void optional(std::string_view key, auto& member) const { (*this)(key, member); }
  void operator()(std::string_view key, std::string& member) const { member = text(key); }

  void when(bool /*written*/, std::string_view key, RunEvent& member) const {
    member = history::event_named(text(key));
  }

  /// Reads a positive integer into a plain or optional member.
  void operator()(std::string_view key, auto& member) const {
    const std::string digits = text(key);
    if (digits.empty() || digits == "false" || digits == "null") return;
    const std::int64_t number = parse_integer(digits).value_or(0);
    if (number <= 0 || number >= std::int64_t{1} << 31) return refuse(key, "a number above 0");
    member = static_cast<std::uint32_t>(number);
  }

  void operator()(std::string_view key, Timestamp& member) const {
    const std::string written = text(key);
    if (written.empty()) return;
    const auto time = parse_timestamp(written);
    if (!time) return refuse(key, "a time such as 2026-03-02T01:02:45Z");
    member = *time;
    metadata.info.time_source = TimeSource::metadata;
  }

  [[nodiscard]] std::string text(std::string_view key) const {
    const json::value& value = json_at(object, key);
    if (const auto number = json_integer(object, key)) return std::to_string(*number);
    if (!value.is_null() && !value.is_string()) refuse(key, "text or a whole number");
    return truncate(clean_line(trim(json_view(object, key))), 512);
  }

  void refuse(std::string_view key, std::string_view wanted) const {
    metadata.complaints.push_back(fmt::format("\"{}\" is not {}, and is ignored.", key, wanted));
  }
};

}  // namespace

std::vector<InputGroup> groups_of_inputs(const std::vector<fs::path>& paths, const Limits& limits) {
  const std::vector<fs::path> inputs = distinct_inputs(paths);
  std::vector<std::vector<InputGroup>> of_input(inputs.size());
  parallel_for(inputs.size(), core_count(), [&](std::size_t input, std::size_t) {
    of_input[input] = groups_of_input(inputs[input], limits);
  });
  std::vector<InputGroup> groups;
  for (auto& some : of_input) std::ranges::move(some, std::back_inserter(groups));
  std::ranges::stable_sort(groups, [](const InputGroup& left, const InputGroup& right) {
    return std::is_lt(natural_order(left.path, right.path));
  });
  std::vector<InputGroup> distinct;
  for (InputGroup& group : groups) {
    if (!distinct.empty() && distinct.back().path == group.path && group.files.empty() &&
        distinct.back().files.empty()) {
      join_groups(distinct.back(), group);
    } else {
      distinct.push_back(std::move(group));
    }
  }
  return distinct;
}

InputGroup group_of_run(const std::vector<fs::path>& paths) {
  InputGroup whole;
  for (const fs::path& input : distinct_inputs(paths)) {
    InputGroup part = is_folder(input) ? group_at(input, true) : group_of_file(input);
    if (whole.unlisted.empty()) {
      whole = std::move(part);
    } else {
      join_groups(whole, part);
    }
  }
  return whole;
}

RunFiles list_group(InputGroup group, const Limits& limits) {
  RunFiles run{std::move(group.path), std::move(group.name), std::move(group.files)};
  if (group.unlisted.empty()) return run;

  for (const fs::path& path : std::set(group.unlisted.begin(), group.unlisted.end())) {
    std::ranges::move(list_path(path, group.named, limits), std::back_inserter(run.files));
  }
  if (group.unlisted.size() > 1) {
    std::ranges::stable_sort(run.files, {}, &ListedFile::path);
    run.files.erase(std::ranges::unique(run.files, {}, &ListedFile::path).begin(), run.files.end());
  }
  return run;
}

std::vector<RunFiles> split_by_run_json(RunFiles whole) {
  std::set<std::string, std::less<>> described;
  for (const ListedFile& file : whole.files) {
    if (file.role == Role::run_json) described.emplace(file.folder());
  }
  std::vector<RunFiles> runs;
  if (described.size() < 2) {
    runs.push_back(std::move(whole));
    return runs;
  }
  std::map<std::string, RunFiles> by_folder;
  for (ListedFile& file : whole.files) {
    std::string folder;  // The nearest that has a run.json.
    for (auto slash = file.path.find('/'); slash != std::string::npos;
         slash = file.path.find('/', slash + 1)) {
      if (described.contains(file.path.substr(0, slash + 1))) folder = file.path.substr(0, slash);
    }
    RunFiles& run = by_folder[folder];
    run.path = folder.empty() ? whole.path : folder;
    run.name = whole.name + run.path.substr(std::min(whole.path.size(), run.path.size()));
    run.files.push_back(std::move(file));
  }
  for (auto& [folder, run] : by_folder) runs.push_back(std::move(run));
  return runs;
}

RunMetadata parse_run_json(std::string text) {
  decode_text(text);
  const json::value object = parse_report_json(text, {});
  if (!object.is_object()) throw Error{"It is not a JSON object."};
  RunMetadata metadata;
  const RunJsonReader reader{object, metadata};
  StoredRun::fields(reader, metadata);
  if (metadata.info.purpose == "ordinary") metadata.info.purpose = run_purpose::kOrdinary;
  metadata.info.url = known_secrets().mask_text(metadata.info.url);
  return metadata;
}

std::string format_run_json(const Run& run) {
  return pretty_json(to_json<StoredRun>(
      RunMetadata{run.info, run.shards.empty() ? "" : run.shards.begin()->first}));
}

}  // namespace flaky::reports
