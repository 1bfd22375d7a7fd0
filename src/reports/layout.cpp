#include "reports/layout.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "model/natural_order.hpp"
#include "reports/parse.hpp"
#include "reports/test_ids.hpp"
#include "support/parallel.hpp"

namespace flaky::reports {
namespace {

namespace fs = std::filesystem;

/// The path without a final slash. Throws if nothing is there.
fs::path existing_input(const fs::path& path) {
  std::error_code ignored;
  if (!fs::exists(path, ignored)) throw Error{"Input not found: " + path.string()};
  return path.has_filename() || !path.has_relative_path() ? path : path.parent_path();
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool has_run_json(const fs::path& folder) {
  std::error_code ignored;
  return fs::is_regular_file(folder / "run.json", ignored);
}

Parcel parcel_at(const fs::path& path, bool named) {
  const fs::path full = fs::absolute(path / "").lexically_normal().parent_path();
  return {path, is_folder(path) ? full.filename() : path.stem(), {path}, named};
}

/// A file that is given by name belongs to the run.json beside it, as it would in its folder.
Parcel parcel_of_file(const fs::path& file) {
  const fs::path folder = file.parent_path();
  if (!has_run_json(folder)) return parcel_at(file, true);
  Parcel parcel = parcel_at(folder.empty() ? "." : folder, true);
  parcel.unlisted = {file, folder / "run.json"};
  return parcel;
}

std::vector<Parcel> children_of(const fs::path& folder) {
  std::vector<Parcel> parcels;
  std::error_code error;
  for (fs::directory_iterator next{folder, error}, end; !error && next != end;
       next.increment(error)) {
    std::error_code dangling;
    if (!is_clutter(next->path().filename().native()) &&
        (next->is_directory(dangling) || next->is_regular_file(dangling))) {
      parcels.push_back(parcel_at(next->path(), false));
    }
  }
  if (error) throw Error{"Cannot read " + folder.string() + ": " + error.message() + "."};
  return parcels;
}

/// A zip's entries as the runs they would be in a folder, below any folder that wraps them all.
std::vector<Parcel> as_folder(const Listing& files) {
  std::string_view shared = files.front().folder();
  while (!files.back().path.starts_with(shared)) {
    shared = shared.substr(0, shared.size() < 2 ? 0 : shared.rfind('/', shared.size() - 2) + 1);
  }
  std::vector<Parcel> parcels;
  for (const ListedFile& file : files) {
    const std::string path = file.path.substr(0, file.path.find('/', shared.size()));
    if (parcels.empty() || parcels.back().path != path) {
      const bool is_file = path == file.path || path.ends_with(".zip");
      parcels.push_back({path, is_file ? fs::path{path}.stem() : fs::path{path}.filename()});
    }
    parcels.back().files.push_back(file);
  }
  return parcels;
}

/// Whether most tests of some report are also in an earlier parcel, in the same format.
bool repeat_each_other(const std::vector<Parcel>& parcels, const Limits& limits) {
  std::string bytes;
  Report report;
  TestIds ids;
  std::map<std::pair<Format, TestIds::Number>, const Parcel*> first_seen;
  for (const Parcel& parcel : parcels) {
    for (const ListedFile& file : parcel.files) {
      const auto parse = [&] {
        file.load(limits, bytes);
        parse_report(bytes, limits, report);
      };
      if (file.role != Role::report || reason_of_failure(parse)) continue;
      const auto repeated = std::ranges::count_if(report.cases, [&](const Case& test) {
        const std::pair key{report.format, ids.find(test.classname, test.name)};
        return first_seen.try_emplace(key, &parcel).first->second != &parcel;
      });
      if (2 * repeated > std::ssize(report.cases)) return true;
    }
  }
  return false;
}

/// A zip is one run, as a CI artifact is, unless it is plainly a folder of runs: then those.
std::vector<Parcel> runs_in_zip(const fs::path& path, const Limits& limits) {
  const Listing files = list_path(path, true, limits);
  if (files.empty()) return {};
  std::vector<Parcel> runs = as_folder(files);
  const auto describes_all = [](const Parcel& run) { return run.path.ends_with("/run.json"); };
  const bool several = runs.size() > 1 && std::ranges::none_of(runs, describes_all) &&
                       (std::ranges::count(files, Role::run_json, &ListedFile::role) > 1 ||
                        repeat_each_other(runs, limits));
  if (!several) runs.clear();
  return runs;
}

std::vector<Parcel> parcels_of_input(const fs::path& input, const Limits& limits) {
  if (is_folder(input)) {
    return has_run_json(input) ? std::vector{parcel_at(input, true)} : children_of(input);
  }
  if (input.extension() == ".zip" && !has_run_json(input.parent_path())) {
    if (auto runs = runs_in_zip(input, limits); !runs.empty()) return runs;
  }
  return {parcel_of_file(input)};
}

/// Sorted and distinct, so that their order and repetition change nothing.
std::vector<fs::path> distinct_inputs(const std::vector<fs::path>& paths) {
  std::set<fs::path> inputs;
  for (const fs::path& path : paths) inputs.insert(existing_input(path));
  return {inputs.begin(), inputs.end()};
}

void join_parcels(Parcel& whole, const Parcel& part) {
  whole.unlisted.insert(whole.unlisted.end(), part.unlisted.begin(), part.unlisted.end());
  whole.named = whole.named || part.named;
}

}  // namespace

std::vector<Parcel> parcels_of_inputs(const std::vector<fs::path>& paths, const Limits& limits) {
  const std::vector<fs::path> inputs = distinct_inputs(paths);
  std::vector<std::vector<Parcel>> of_input(inputs.size());
  parallel_for(inputs.size(), core_count(), [&](std::size_t input, std::size_t) {
    of_input[input] = parcels_of_input(inputs[input], limits);
  });
  std::vector<Parcel> parcels;
  for (auto& some : of_input) std::ranges::move(some, std::back_inserter(parcels));
  std::ranges::stable_sort(parcels, [](const Parcel& left, const Parcel& right) {
    return std::is_lt(natural_order(left.path, right.path));
  });
  std::vector<Parcel> distinct;
  for (Parcel& parcel : parcels) {
    if (!distinct.empty() && distinct.back().path == parcel.path && parcel.files.empty() &&
        distinct.back().files.empty()) {
      join_parcels(distinct.back(), parcel);
    } else {
      distinct.push_back(std::move(parcel));
    }
  }
  return distinct;
}

Parcel parcel_of_run(const std::vector<fs::path>& paths) {
  Parcel whole;
  for (const fs::path& input : distinct_inputs(paths)) {
    Parcel part = is_folder(input) ? parcel_at(input, true) : parcel_of_file(input);
    if (whole.unlisted.empty()) {
      whole = std::move(part);
    } else {
      join_parcels(whole, part);
    }
  }
  return whole;
}

RunFiles open_parcel(Parcel parcel, const Limits& limits) {
  RunFiles run{std::move(parcel.path), std::move(parcel.name), std::move(parcel.files)};
  if (parcel.unlisted.empty()) return run;

  for (const fs::path& path : std::set(parcel.unlisted.begin(), parcel.unlisted.end())) {
    std::ranges::move(list_path(path, parcel.named, limits), std::back_inserter(run.files));
  }
  if (parcel.unlisted.size() > 1) {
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

}  // namespace flaky::reports
