#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "source/source_tree.hpp"
#include "support/paths.hpp"

namespace flaky::source {

/// GitHub uses the first of these that exists.
inline constexpr std::array<std::string_view, 3> kCodeOwnersPaths{".github/CODEOWNERS",
                                                                  "CODEOWNERS", "docs/CODEOWNERS"};

/// A CODEOWNERS file, read as GitHub reads it.
class CodeOwners {
 public:
  explicit CodeOwners(std::string_view text = {});
  static CodeOwners read(SourceTree& tree);

  /// Each is `@user`, `@org/team` or an email address. None for an empty path.
  [[nodiscard]] std::vector<std::string> owners_of(std::string_view path) const;

 private:
  struct Rule {
    PathGlob paths;
    std::vector<std::string> owners;
  };

  std::vector<Rule> rules_;
};

/// Whether `owner` is `@user` or `@org/team`, and so safe to write as a mention.
bool is_handle(std::string_view owner);

}  // namespace flaky::source
