#include "source/marker.hpp"

#include <algorithm>
#include <utility>

#include "source/finders/finder.hpp"
#include "source/runners/runner.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

/// Changes to one file that can be undone.
class Tentative {
 public:
  Tentative(Project& project, std::string path)
      : project_{&project}, path_{std::move(path)}, before_{project.text(path_)} {}

  [[nodiscard]] const std::string& before() const { return before_; }
  /// A configuration file that only held our markers goes with the last of them.
  void set(const std::string& text) {
    project_->write(path_, text.empty() ? std::nullopt : std::optional{text});
  }
  void apply(std::vector<Splice> splices) {
    if (!splices.empty()) set(spliced(project_->text(path_), std::move(splices)));
  }
  void undo() {
    if (project_->text(path_) != before_) set(before_);
  }

 private:
  Project* project_;
  std::string path_;
  std::string before_;
};

/// Whether an edit added no syntax error and left the same tests.
bool is_intact(Project& project, const std::string& path, const FilePointer& before) {
  if (!before) return project.text(path).empty() || project.manifest(path).is_object();
  const FilePointer after = project.file(path);
  return after && after->tree.error_count() <= before->tree.error_count() &&
         std::ranges::equal(before->entries, after->entries, {}, &Entry::titles, &Entry::titles);
}

std::string without_marker_reason(const Definition& definition) {
  if (definition.runner == Runner::go) return "Go has no marker that retries one test";
  return "it does not seem to run under a runner that has a retry marker";
}

std::string tokens_of(const SourceFile& file, Span span) {
  std::string tokens;
  file.tree.root().walk([&](Node node) {
    const Span own = node.span();
    if (own.end <= span.begin || own.begin >= span.end || node.is_comment()) return false;
    const bool is_literal =
        node.is("string") || node.type().ends_with("string_literal") || node.is("template_string");
    if (!is_literal && !node.all_children().empty()) return true;
    if (!node.is(",") && !node.is(";")) {
      tokens += replace_all(replace_all(node.text(), "'", "\""), "\r", "") + " ";
    }
    return false;
  });
  return tokens;
}

}  // namespace

struct MarkerEditor::State {
  Project project;
  unsigned retries;
  std::vector<Marker> held;

  bool is_present(const Marker& marker) {
    const RunnerModule* const runner = runner_for(marker.runner);
    return runner != nullptr && !runner->unmark(project, marker).empty();
  }

  /// Support that we added is recorded with every marker in its file, so that whichever goes last
  /// takes it along.
  [[nodiscard]] std::string support_in(const std::string& path) const {
    const auto holder = std::ranges::find_if(
        held, [&](const Marker& other) { return other.file == path && !other.support.empty(); });
    return holder == held.end() ? "" : holder->support;
  }

  void drop_support(const RunnerModule& runner, const Marker& marker, Tentative& edit) {
    if (marker.support.empty()) return;
    if (const FilePointer file = project.file(marker.file)) {
      edit.apply(runner.drop_support(*file, marker));
    }
  }

  bool can_be_undone(const RunnerModule& runner, const Marker& marker, bool adds_support,
                     const std::string& original) {
    std::vector<Splice> splices = runner.unmark(project, marker);
    if (!adds_support) return spliced(project.text(marker.file), std::move(splices)) == original;
    Tentative trial{project, marker.file};
    trial.apply(std::move(splices));
    drop_support(runner, marker, trial);
    const bool is_restored = project.text(marker.file) == original;
    trial.undo();
    return is_restored;
  }

  void mark(const Match& match, Runner reported_by, Placement& placement) {
    const Definition& definition = *placement.lookup.definition;
    const RunnerModule* const runner = runner_for(definition.runner);
    if (runner == nullptr) throw Refusal{without_marker_reason(definition)};
    const Site site{project, *match.file, *match.entry, reported_by, retries};
    Marker marker{definition.runner, runner->marked_file(site), {}};
    // The record is JSON, and must name the test when it is read back.
    for (const std::string& title : definition.titles) {
      if (contains(clean_text(title), "\uFFFD")) throw Refusal{"its name is not valid UTF-8"};
      marker.target.push_back(title);
    }
    for (const Marker& other : held) {
      if (other.file != marker.file || other.target != marker.target) continue;
      if (is_present(other)) {
        placement.marker = other;
        return;
      }
    }
    Proposal proposal = runner->mark(site);
    marker.text = proposal.text;
    marker.displaced = proposal.displaced;
    marker.support = proposal.support.empty() ? support_in(marker.file) : proposal.support;
    const FilePointer before = project.file(marker.file);
    Tentative edit{project, marker.file};
    edit.apply(std::move(proposal.splices));
    const bool parses = is_intact(project, marker.file, before);
    if (!parses || !can_be_undone(*runner, marker, !proposal.support.empty(), edit.before())) {
      edit.undo();
      throw Refusal{parses ? "the marker could not be taken off again cleanly"
                           : "the edit would add a syntax error"};
    }
    placement.marker = std::move(marker);
    placement.notes = std::move(proposal.notes);
  }
};

MarkerEditor::MarkerEditor(SourceTree& tree, const MarkerSettings& settings,
                           std::vector<Marker> held)
    : state_{new State{Project{tree, settings.tests_root}, settings.retries, std::move(held)}} {}
MarkerEditor::MarkerEditor(MarkerEditor&&) noexcept = default;
MarkerEditor& MarkerEditor::operator=(MarkerEditor&&) noexcept = default;
MarkerEditor::~MarkerEditor() = default;

Placement MarkerEditor::place(const Test& test) {
  const Match match = find_test(state_->project, test);
  Placement placement{.lookup = match.as_lookup(), .refusal = match.reason};
  if (match.whereabouts != Whereabouts::found) return placement;
  try {
    state_->mark(match, test.runner, placement);
    state_->held.push_back(*placement.marker);
  } catch (const Refusal& refusal) {
    placement.refusal = refusal.what();
    placement.retries_already = dynamic_cast<const RetriedAlready*>(&refusal) != nullptr;
  }
  return placement;
}

Removal MarkerEditor::remove(const Marker& marker) {
  std::vector<Marker>& held = state_->held;
  Project& project = state_->project;
  if (const auto own = std::ranges::find(held, marker); own != held.end()) held.erase(own);
  const RunnerModule* const runner = runner_for(marker.runner);
  if (runner == nullptr) return Removal::absent;
  std::vector<Splice> splices = runner->unmark(project, marker);
  const bool was_present = !splices.empty();
  if (was_present && std::ranges::find(held, marker) != held.end()) return Removal::shared;
  const FilePointer before = project.file(marker.file);
  Tentative edit{project, marker.file};
  edit.apply(std::move(splices));
  state_->drop_support(*runner, marker, edit);
  if (!is_intact(project, marker.file, before)) {
    edit.undo();
    if (!was_present) return Removal::absent;
    held.push_back(marker);
    return Removal::stuck;
  }
  return was_present ? Removal::removed : Removal::absent;
}

bool MarkerEditor::is_present(const Marker& marker) { return state_->is_present(marker); }

Lookup MarkerEditor::find(const Test& test) { return find_test(state_->project, test).as_lookup(); }

std::optional<std::string> MarkerEditor::essence(const Test& test,
                                                 const std::optional<Marker>& marker) {
  Project& project = state_->project;
  std::optional<Tentative> unmarked;
  if (marker && is_present(*marker)) {
    unmarked.emplace(project, marker->file);
    unmarked->apply(runner_for(marker->runner)->unmark(project, *marker));
  }
  const Match match = find_test(project, test);
  if (unmarked) unmarked->undo();
  if (match.entry == nullptr) return std::nullopt;
  return tokens_of(*match.file, match.entry->span);
}

std::vector<FileEdit> MarkerEditor::edits() const { return state_->project.edits(); }

}  // namespace flaky::source
