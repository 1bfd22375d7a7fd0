#include "source/marker.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "source/finders/finder.hpp"
#include "source/project.hpp"
#include "source/runners/runner.hpp"
#include "source/splice.hpp"
#include "source/words.hpp"
#include "support/json_record.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

// Files are changed only by `write_markers` and `erase_markers`. Each edits one file, parses it
// again, and rolls back if it has a new syntax error or different tests.

struct Marking {
  Marker marker;
  std::vector<Splice> splices;
  bool adds_support = false;
};

/// Deletes the file if `text` is empty, as when a configuration held only our markers.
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
    if (done.contains(marker.target)) continue;
    std::vector<Splice> own = unmarking(project, marker);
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
    if (runner == nullptr || runner->drop_support == nullptr || !file) continue;
    set_text(project, marker.file, spliced(file->text(), runner->drop_support(*file, marker)));
  }
}

bool can_be_undone(Project& project, const std::vector<Marking>& markings,
                   const std::string& original) {
  const std::vector<Marker> markers = transformed(markings, &Marking::marker);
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

/// Also requires that removing the markers restores the same bytes. Returns what went wrong as a
/// phrase, or empty on success.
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

/// Removes the markers that are present, and then any support code that is no longer used.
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

struct StoredMarker {
  static void fields(auto& field, Marker& marker) {
    field("runner", marker.runner);
    field("file", marker.file);
    field("target", marker.target);
    field("text", marker.text);
    field.optional("support", marker.support);
    field.optional("displaced", marker.displaced);
  }
};

std::string without_marker_reason(Runner runner) {
  if (runner == Runner::go) return "Go has no marker that retries one test";
  return "it does not seem to run under a runner that has a retry marker";
}

/// The definition's code, once `splices` is applied to its file.
std::string essence_of(const Match& match, std::vector<Splice> splices) {
  const Span span = match.entry->span;
  match.file->tree.root().covering(span).walk([&](Node node) {
    if (node.is_comment()) splices.push_back({node.span(), ""});
    return node.span().begin < span.end && node.span().end > span.begin;
  });
  std::erase_if(splices, [&](const Splice& splice) {
    return splice.replaced.end <= span.begin || splice.replaced.begin >= span.end;
  });
  for (Splice& splice : splices) {
    splice.replaced = {std::max(splice.replaced.begin, span.begin) - span.begin,
                       std::min(splice.replaced.end, span.end) - span.begin};
  }
  return without_layout(spliced(span.of(match.file->text()), std::move(splices)));
}

}  // namespace

json::value marker_to_json(const Marker& marker) { return to_json<StoredMarker>(marker); }

std::optional<Marker> marker_from_json(const json::value& value) {
  bool damaged = false;
  const auto marker = from_json<StoredMarker, Marker>(value, [&](auto, auto) { damaged = true; });
  if (damaged || marker.runner == Runner::unknown || marker.file.empty() || marker.target.empty() ||
      marker.text.empty()) {
    return std::nullopt;
  }
  return marker;
}

/// The markers in place, with one entry for each test that uses one.
class Holdings {
 public:
  void add(const Marker& marker) { held_[{marker.file, marker.target}].push_back(marker); }

  void drop(const Marker& marker) {
    std::vector<Marker>& alike = held_[{marker.file, marker.target}];
    if (const auto own = std::ranges::find(alike, marker); own != alike.end()) alike.erase(own);
  }

  const std::vector<Marker>& on_target_of(const Marker& marker) {
    return held_[{marker.file, marker.target}];
  }

  /// The support code that we added to the file. Every later marker in the file records it too, so
  /// that it is removed with whichever marker goes last.
  [[nodiscard]] std::string support_in(const std::string& path) const {
    for (auto at = held_.lower_bound({path, {}}); at != held_.end() && at->first.first == path;
         ++at) {
      if (!at->second.empty() && !at->second.front().support.empty()) {
        return at->second.front().support;
      }
    }
    return "";
  }

 private:
  std::map<std::pair<std::string, std::vector<std::string>>, std::vector<Marker>> held_;
};

/// A file's markers that wait to be written together.
struct Batch {
  std::vector<Marking> markings;
  std::map<std::vector<std::string>, Marker> by_target;
  /// The tests that get these markers, as indexes into the caller's list.
  std::vector<std::size_t> tests;
};

struct MarkerEditor::State {
  Project project;
  unsigned retries;
  Holdings held;

  /// Fills in `placement`, and returns the edit if one is needed.
  std::optional<Marking> propose(const Test& test, Placement& placement) {
    const Match match = find_test(project, test);
    placement = {.lookup = match.as_lookup(), .refusal = match.reason};
    if (match.whereabouts != Whereabouts::found) return std::nullopt;
    try {
      return propose_at(match, test.runner, placement);
    } catch (const Refusal& refusal) {
      placement.refusal = refusal.what();
      placement.retries_already = dynamic_cast<const RetriedAlready*>(&refusal) != nullptr;
      return std::nullopt;
    }
  }

  std::optional<Marking> propose_at(const Match& match, Runner reported_by, Placement& placement) {
    const Definition& definition = *placement.lookup.definition;
    const RunnerModule* const runner = runner_for(definition.runner);
    if (runner == nullptr) throw Refusal{without_marker_reason(definition.runner)};
    const Site site{project, *match.file, *match.entry, reported_by, retries};
    Marker marker{definition.runner, runner->marked_file(site), definition.titles};
    // The record is JSON, and must name the same test when it is read back.
    const std::string named = marker.file + join(marker.target, " ");
    if (contains(clean_text(replace_all(named, "\uFFFD", "")), "\uFFFD")) {
      throw Refusal{"its name is not valid UTF-8"};
    }
    for (const Marker& other : held.on_target_of(marker)) {
      std::vector<Splice> splices = unmarking(project, other);
      if (splices.empty()) continue;
      if (other.file != definition.path) splices.clear();
      placement.marker = other;
      placement.normalised_code = essence_of(match, std::move(splices));
      return std::nullopt;
    }
    Proposal proposal = runner->mark(site);
    const bool adds_support = !proposal.support.empty();
    marker.text = std::move(proposal.text);
    marker.displaced = std::move(proposal.displaced);
    marker.support = adds_support ? proposal.support : held.support_in(marker.file);
    placement.marker = marker;
    placement.normalised_code = essence_of(match, {});
    placement.notes = std::move(proposal.notes);
    return Marking{std::move(marker), std::move(proposal.splices), adds_support};
  }

  /// Writes a batch. If its check fails, each test is tried alone to find the one at fault.
  void write(Batch batch, std::span<const Test> tests, std::span<Placement> placements) {
    const bool is_single = batch.markings.size() == 1;
    const std::string fault = write_markers(project, std::move(batch.markings));
    for (const std::size_t at : batch.tests) {
      Placement& placement = placements[at];
      if (fault.empty()) {
        held.add(*placement.marker);
      } else if (is_single) {
        placement = {.lookup = std::move(placement.lookup), .refusal = fault};
      } else {
        place(tests.subspan(at, 1), placements.subspan(at, 1));
      }
    }
  }

  void place(std::span<const Test> tests, std::span<Placement> placements) {
    std::map<std::string, Batch> batches;
    for (std::size_t at = 0; at < tests.size(); ++at) {
      std::optional<Marking> marking = propose(tests[at], placements[at]);
      if (!marking) {
        if (placements[at].marker) held.add(*placements[at].marker);
        continue;
      }
      const std::string path = marking->marker.file;
      // Write at once if the edit adds an import or a file, since later markers must see it.
      const bool is_urgent = marking->adds_support || !project.index().has(path);
      Batch& batch = batches[path];
      batch.tests.push_back(at);
      const auto [known, is_new] = batch.by_target.emplace(marking->marker.target, marking->marker);
      placements[at].marker = known->second;
      if (is_new) batch.markings.push_back(std::move(*marking));
      if (is_urgent) write(std::move(batches.extract(path).mapped()), tests, placements);
    }
    for (auto& [path, batch] : batches) write(std::move(batch), tests, placements);
  }
};

MarkerEditor::MarkerEditor(SourceTree& tree, const MarkerSettings& settings,
                           const std::vector<Marker>& held)
    : state_{new State{Project{tree, settings.tests_root}, settings.retries}} {
  for (const Marker& marker : held) state_->held.add(marker);
}
MarkerEditor::~MarkerEditor() = default;

Placement MarkerEditor::preview(const Test& test) {
  Placement placement;
  state_->propose(test, placement);
  return placement;
}

std::vector<Placement> MarkerEditor::place(std::span<const Test> tests) {
  std::vector<Placement> placements(tests.size());
  state_->place(tests, placements);
  return placements;
}

std::vector<Removal> MarkerEditor::remove(std::span<const Marker> markers) {
  std::vector<Removal> removals;
  std::map<std::string, std::vector<std::size_t>> by_file;
  for (const Marker& marker : markers) {
    state_->held.drop(marker);
    const std::vector<Marker>& others = state_->held.on_target_of(marker);
    const bool is_shared = is_among(marker, others);
    if (!is_shared) by_file[marker.file].push_back(removals.size());
    removals.push_back(!is_present(marker) ? Removal::absent
                       : is_shared         ? Removal::shared
                                           : Removal::removed);
  }
  for (const auto& [path, places] : by_file) {
    std::vector<Marker> leaving;
    for (const std::size_t at : places) leaving.push_back(markers[at]);
    if (erase_markers(state_->project, leaving)) continue;
    for (const std::size_t at : places) {
      if (erase_markers(state_->project, {markers[at]}) || removals[at] == Removal::absent)
        continue;
      state_->held.add(markers[at]);
      removals[at] = Removal::stuck;
    }
  }
  return removals;
}

bool MarkerEditor::is_present(const Marker& marker) {
  return !unmarking(state_->project, marker).empty();
}

void MarkerEditor::replace(const Marker& held, const Marker& moved) {
  state_->held.drop(held);
  state_->held.add(moved);
}

Lookup MarkerEditor::find(const Test& test) { return find_test(state_->project, test).as_lookup(); }

std::optional<std::string> MarkerEditor::normalised_code(const Test& test,
                                                         const std::optional<Marker>& marker) {
  const Match match = find_test(state_->project, test);
  if (match.entry == nullptr) return std::nullopt;
  const bool is_marked_here = marker && marker->file == match.entry->path;
  return essence_of(match,
                    is_marked_here ? unmarking(state_->project, *marker) : std::vector<Splice>{});
}

std::vector<FileEdit> MarkerEditor::edits() const { return state_->project.edits(); }

}  // namespace flaky::source
