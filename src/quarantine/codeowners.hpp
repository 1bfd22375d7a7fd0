#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "source/source_tree.hpp"

namespace flaky::quarantine {

/// A CODEOWNERS file, read as GitHub reads it.
class CodeOwners {
 public:
  explicit CodeOwners(std::string_view text = {});
  /// The first of `.github/CODEOWNERS`, `CODEOWNERS` and `docs/CODEOWNERS`.
  static CodeOwners read(source::SourceTree& tree);

  /// Each is `@user`, `@org/team` or an email address. None for an empty path.
  [[nodiscard]] std::vector<std::string> owners_of(std::string_view path) const;

 private:
  struct Rule {
    /// Wildcards for one name each, or `**` for any number of names.
    std::vector<std::string> segments;
    std::vector<std::string> owners;
  };

  std::vector<Rule> rules_;
};

/// `@user` or `@org/team`, and so safe to write as a mention.
bool is_handle(std::string_view owner);

}  // namespace flaky::quarantine
