#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/history.hpp"

/// What a history says of its repository, for reports that are made with no checkout of it. None of
/// it may enter a gate.
namespace flaky::history {

struct RepositoryNotes {
  /// Each may be empty.
  std::string name;
  std::string default_branch;
  std::string quarantine_list;
};

struct StoredPlace {
  /// Empty where several files may hold the test.
  std::string file;
  std::vector<std::string> owners;
};

/// The newest note wins a merge.
void note_repository(History& history, const RepositoryNotes& notes, Timestamp now);
void note_places(History& history, const std::map<TestIndex, StoredPlace>& places, Timestamp now);

/// Where no note gives the name, the newest run that has one does.
RepositoryNotes repository_notes(const History& history);
std::optional<StoredPlace> stored_place(const History& history, TestIndex test);

}  // namespace flaky::history
