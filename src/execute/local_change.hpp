#pragma once

#include <optional>
#include <string>

#include "execute/ci_service.hpp"
#include "execute/known_background.hpp"
#include "source/git.hpp"

namespace flaky::execute {

/// The change in a working tree, as git and a CI service tell it.
struct LocalChange {
  Change change;
  std::string default_branch;
  /// Empty outside a clone.
  std::string head;
  /// What it is measured against; empty outside a clone.
  std::string base_commit;
  /// There is a base, and it could not be found or compared with.
  bool base_is_lost = false;
};

/// Throws a `UsageError` where `base`, which may be empty, names nothing that HEAD descends from.
std::string resolve_base(const source::Git& git, const std::string& base);

struct ChangeHints {
  std::optional<CiJob> job;
  /// As the user gave them, and the first as `resolve_base` found it.
  std::string base;
  std::string base_commit;
  std::string default_branch;
  Timestamp now{};
  /// In CI, get a base that the clone lacks.
  bool may_fetch = true;
};

/// The run and its base, without the changed files.
LocalChange locate_change(const source::Git& git, const ChangeHints& hints);
LocalChange read_local_change(const source::Git& git, source::Locator& locator,
                              const ChangeHints& hints);

}  // namespace flaky::execute
