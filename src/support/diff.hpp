#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace flaky {

/// One file's change as `git apply` takes it; empty where nothing differs. With no `before`, the
/// file is new.
std::string unified_diff(std::string_view path, std::optional<std::string_view> before,
                         std::string_view after);

/// As `unified_diff`, for a deleted file.
std::string deletion_diff(std::string_view path, std::string_view before);

/// Both sides' changes to `ancestor`, line by line. As in Git, different changes that overlap or
/// touch are a conflict, and then there is no result.
std::optional<std::string> merge_lines(std::string_view ancestor, std::string_view left,
                                       std::string_view right);

}  // namespace flaky
