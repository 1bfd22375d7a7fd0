#include "source/checked_edit.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "source/runners/runner.hpp"

namespace flaky::source {
namespace {

/// A configuration file that held only our markers goes with the last of them.
void set_text(Project& project, const std::string& path, std::string text) {
  if (text == project.text(path)) return;
  project.write(path, text.empty() ? std::nullopt : std::optional{std::move(text)});
}

bool is_intact(Project& project, const std::string& path, const FilePointer& before) {
  if (!before) return project.text(path).empty() || project.manifest(path).is_object();
  const FilePointer after = project.file(path);
  return after && after->tree.error_count() <= before->tree.error_count() &&
         std::ranges::equal(before->entries, after->entries, {}, &Entry::titles, &Entry::titles);
}

std::string unmarked_text(Project& project, const std::vector<Marker>& markers) {
  std::vector<Splice> splices;
  std::set<std::vector<std::string>> done;
  for (const Marker& marker : markers) {
    const RunnerModule* const runner = runner_for(marker.runner);
    if (runner == nullptr || done.contains(marker.target)) continue;
    std::vector<Splice> own = runner->unmark(project, marker);
    if (!own.empty()) done.insert(marker.target);
    std::ranges::move(own, std::back_inserter(splices));
  }
  return spliced(project.text(markers.front().file), std::move(splices));
}

void drop_support(Project& project, const std::vector<Marker>& markers) {
  std::set<std::string> done{""};
  for (const Marker& marker : markers) {
    if (!done.insert(marker.support).second) continue;
    const RunnerModule* const runner = runner_for(marker.runner);
    const FilePointer file = project.file(marker.file);
    if (runner == nullptr || !file) continue;
    set_text(project, marker.file, spliced(file->text(), runner->drop_support(*file, marker)));
  }
}

bool can_be_undone(Project& project, const std::vector<Marking>& markings,
                   const std::string& original) {
  std::vector<Marker> markers;
  markers.reserve(markings.size());
  for (const Marking& marking : markings) markers.push_back(marking.marker);
  std::string unmarked = unmarked_text(project, markers);
  if (std::ranges::none_of(markings, &Marking::adds_support)) return unmarked == original;
  const std::string& path = markers.front().file;
  std::string marked = project.text(path);
  set_text(project, path, std::move(unmarked));
  drop_support(project, markers);
  const bool is_restored = project.text(path) == original;
  set_text(project, path, std::move(marked));
  return is_restored;
}

}  // namespace

std::string write_markers(Project& project, std::vector<Marking> markings) {
  const std::string path = markings.front().marker.file;
  const std::string original = project.text(path);
  const FilePointer before = project.file(path);
  // One test's last insertion and the next one's first can fall on the same byte.
  std::ranges::stable_sort(
      markings, {}, [](const Marking& marking) { return marking.splices.back().replaced.begin; });
  std::vector<Splice> splices;
  for (Marking& marking : markings) std::ranges::move(marking.splices, std::back_inserter(splices));
  set_text(project, path, spliced(original, std::move(splices)));
  const bool parses = is_intact(project, path, before);
  if (parses && can_be_undone(project, markings, original)) return "";
  set_text(project, path, original);
  return parses ? "the marker could not be taken off again cleanly"
                : "the edit would add a syntax error";
}

bool erase_markers(Project& project, const std::vector<Marker>& markers) {
  const std::string& path = markers.front().file;
  const std::string original = project.text(path);
  const FilePointer before = project.file(path);
  set_text(project, path, unmarked_text(project, markers));
  drop_support(project, markers);
  if (is_intact(project, path, before)) return true;
  set_text(project, path, original);
  return false;
}

}  // namespace flaky::source
