#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/test.hpp"
#include "source/locate.hpp"
#include "source/source_tree.hpp"
#include "support/json.hpp"

namespace flaky::source {

/// Records an edit that makes a test retry, with everything needed to undo it.
struct Marker {
  Runner runner = Runner::unknown;
  /// The edited file: the test's source or, for cargo-nextest, its configuration.
  std::string file;
  /// Which test in that file: its `Definition::titles`.
  std::vector<std::string> target;
  /// The marker on one line, such as `@pytest.mark.flaky(reruns=2)`.
  std::string text;
  /// What we added to the file for its markers to share, such as an import; often empty.
  std::string support;
  /// The source that it replaced, such as `@Test`; usually empty.
  std::string displaced;

  bool operator==(const Marker&) const = default;
};

json::value marker_to_json(const Marker& marker);
/// Empty unless `value` is a marker's record.
std::optional<Marker> marker_from_json(const json::value& value);

struct MarkerSettings {
  std::string tests_root = "tests";
  /// Attempts after the first.
  unsigned retries = 2;
};

struct Placement {
  /// Where the test was, at some point before its own edit.
  Lookup lookup;
  /// Empty if the test was refused.
  std::optional<Marker> marker;
  /// If there is a marker, the test's `MarkerEditor::essence`.
  std::string normalised_code;
  /// Why there is no marker, as a phrase such as "it already has a flaky mark".
  std::string refusal;
  /// The test was refused because the project's own settings already retry it.
  bool retries_already = false;
  /// Whole sentences for the reviewer. Many tests give the same one, so show each once.
  std::vector<std::string> notes;
};

enum class Removal : std::uint8_t {
  removed,
  /// Left in place, because another parametrised case of the same definition still needs it.
  shared,
  /// Somebody removed or changed the marker, or the test is gone.
  absent,
  /// The marker is present, but removing it would break the file.
  stuck
};

/// Adds and removes retry markers. Edits accumulate in memory, and `tree` is never written.
class MarkerEditor {
 public:
  /// `held` lists the markers already in place, once for each test that uses one. It distinguishes
  /// our markers and imports from the project's own.
  MarkerEditor(SourceTree& tree, const MarkerSettings& settings,
               const std::vector<Marker>& held = {});
  ~MarkerEditor();

  /// Returns one placement per test. Parametrised cases of one definition share a marker, and get
  /// equal records. A call parses each file only a few times, however many tests it marks.
  std::vector<Placement> place(std::span<const Test> tests);
  /// What `place` would try for the test. Makes no edit, so the edit is not verified.
  Placement preview(const Test& test);
  /// One answer for each marker.
  std::vector<Removal> remove(std::span<const Marker> markers);
  bool is_present(const Marker& marker);
  /// Records that a held marker has moved with its test.
  void replace(const Marker& held, const Marker& moved);

  /// As `Locator::find`, in the edited files.
  Lookup find(const Test& test);
  /// The definition's code without comments, layout or `marker`, so that it changes only when
  /// somebody changes the test. Returns nullopt if the definition is unknown.
  std::optional<std::string> normalised_code(const Test& test,
                                             const std::optional<Marker>& marker = {});

  /// Every changed file. Markers for cargo-nextest can create or delete one.
  [[nodiscard]] std::vector<FileEdit> edits() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace flaky::source
