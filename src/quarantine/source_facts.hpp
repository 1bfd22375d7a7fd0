#pragma once

#include <optional>
#include <string>
#include <vector>

#include "quarantine/list.hpp"
#include "source/marker.hpp"

namespace flaky::quarantine {

/// The marker that an entry records as ours.
std::optional<source::Marker> marker_of(const Entry& entry);
/// Once for each entry that has one.
std::vector<source::Marker> markers_of(const List& list);
/// Records a marker with a digest of its test's source, by which a later change is noticed.
void record_marker(Entry& entry, const source::Marker& marker,
                   const std::optional<std::string>& essence);

/// What retries a test.
struct Cover {
  /// Ours: the entry's own marker, or one that another parameter of its definition holds.
  std::optional<source::Marker> marker;
  /// A marker or setting that is somebody else's.
  bool foreign = false;
};

/// Answers the quarantine's questions about a tree, without editing it.
class SourceFacts {
 public:
  SourceFacts(source::SourceTree& tree, const std::string& tests_root, const List& list);

  source::Lookup find(const Test& test) { return reader_.find(test); }
  Cover cover(const Test& test, const Entry& entry);
  /// The file that a new marker would edit; empty where none can be placed.
  std::string file_to_mark(const Test& test);
  std::optional<std::string> essence(const Test& test, const source::Marker& marker) {
    return reader_.essence(test, marker);
  }
  /// Since the entry's marker was placed.
  bool source_changed(const Test& test, const Entry& entry);

  /// Points the entry's marker, and the `file` of one that `is_renamed`, to where the test is now.
  /// Returns whether its file is another.
  bool follow(const Test& test, Entry& entry, bool is_renamed);
  /// Whether the marker is in a settings file, and selects the test by a name that it has lost.
  bool names_another(const source::Marker& marker, const Test& test);

 private:
  void follow_marker(const Test& test, const source::Definition& definition, Entry& entry);

  std::vector<source::Marker> held_;
  source::MarkerEditor reader_;
};

}  // namespace flaky::quarantine
