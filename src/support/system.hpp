#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/filesystem.hpp"

/// How the operating systems differ. docs/systems.md says what follows for users.
namespace flaky {

struct SystemTraits {
  std::string_view name;
  /// The system has `sh`, `fork` and a umask, and programs obey `TZ` and `LC_ALL`.
  bool is_posix = true;
  /// A `ReadWatch` can tell which files are opened.
  bool sees_reads = false;
  /// On the default file system, `A` and `a` name the same file.
  bool ignores_case = false;
  /// Between the folders of a variable such as `PATH`.
  char list_separator = ':';
  std::string_view home_variable = "HOME";
  /// The interpreter's path within a virtual environment.
  std::string_view python_program = "bin/python";
};

#if defined(_WIN32)
inline constexpr SystemTraits kSystem{.name = "Windows",
                                      .is_posix = false,
                                      .ignores_case = true,
                                      .list_separator = ';',
                                      .home_variable = "USERPROFILE",
                                      .python_program = "Scripts/python.exe"};
#elif defined(__APPLE__)
inline constexpr SystemTraits kSystem{.name = "macOS", .ignores_case = true};
#else
inline constexpr SystemTraits kSystem{.name = "Linux", .sees_reads = true};
#endif

/// The path with the system's own separators, for programs that compare paths as text.
std::string native_text(const fs::path& path);
/// Normalises case and slashes on Windows, so that equivalent paths compare equal. Keeps the
/// length.
std::string folded_paths(std::string_view text);
/// Whether `name` is an ordinary file name, and not an alias for another path or a device.
bool is_plain_name(std::string_view name);
/// The program's name without its folder or an extension such as `.exe`.
std::string program_name(std::string_view word);

/// Makes the standard streams carry UTF-8, plain line feeds and colours. For the start of `main`.
void prepare_streams();

/// Whether the system's certificate store trusts a server. `certificates` are in DER, the server's
/// first. Always false on Linux, which has only a CA file.
bool system_trusts(const std::vector<std::string>& certificates, const std::string& host);

}  // namespace flaky
