#pragma once

#include <optional>

#include "app/assess.hpp"
#include "source/codeowners.hpp"
#include "source/test_places.hpp"

namespace flaky::app {

/// Adds what the repository knows to findings that have been judged: places, owners, the quarantine
/// and commands. Keeps the references.
class NoteTaker {
 public:
  NoteTaker(Findings& findings, const Assessment& assessment, const quarantine::List& list,
            source::TestPlaces& places)
      : findings_{findings}, assessment_{assessment}, list_{list}, places_{places} {}

  void note_tests();
  /// These two come after experiments' reproductions have been noted.
  void note_commands();
  void note_current_run();

 private:
  TestNotes notes_for(TestIndex index);
  std::vector<std::string> owners_of(std::string_view file);
  std::string command_for(const Test& test, bool fails_by_itself);
  void note_late_passes(const std::map<std::string_view, const Verdict*>& flaky);

  Findings& findings_;
  const Assessment& assessment_;
  const quarantine::List& list_;
  source::TestPlaces& places_;
  std::optional<source::CodeOwners> owners_;
};

}  // namespace flaky::app
