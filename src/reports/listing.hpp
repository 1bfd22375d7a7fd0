#pragma once

#include <cstdint>
#include <filesystem>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/source_file.hpp"
#include "support/error.hpp"

/// The files that matter in a folder or a zip.
namespace flaky::reports {

enum class Role : std::uint8_t {
  /// By its content or its name: it may still turn out to be something else.
  report,
  run_json,
  history,
  /// The user will have meant it for a report, and it is something else.
  foreign,
  unreadable,
};

struct ListedFile : SourceFile {
  Role role = Role::report;
  /// Why it is `unreadable`.
  std::string reason;
  /// The user named this very file.
  bool named = false;
};

/// Sorted by path.
using Listing = std::vector<ListedFile>;

/// A file, or what is below a folder; zips are opened. `named` is for a path that the user gave.
Listing list_path(const std::filesystem::path& path, bool named, const Limits& limits);
Listing list_file(const SourceFile& file, bool named, const Limits& limits);

/// Folders and files that tools leave about, such as `.git` and `__MACOSX`.
bool is_clutter(std::string_view name);

/// Runs `work`, and returns why it could not read its file.
template <class Work>
std::optional<std::string> reason_of_failure(Work work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  } catch (const std::bad_alloc&) {
    return "There is not enough memory to read it.";
  }
}

}  // namespace flaky::reports
