// A Windows program gets its arguments as one string, and splits it by its own rules.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "support/error.hpp"
#include "support/paths.hpp"
#include "support/system.hpp"
#include "support/text.hpp"
#include "support/windows/calls.hpp"

namespace flaky {
namespace {
namespace quoting {

constexpr std::array<std::string_view, 4> kEndings{".com", ".exe", ".bat", ".cmd"};

bool has_ending(const fs::path& file) {
  return std::ranges::count(kEndings, lowercase(file.extension().string())) > 0;
}

/// The executable for `file`, trying each extension. A bare name is never used: npm and Maven
/// install an `sh` script under that name, beside their `.cmd`.
fs::path runnable_as(const fs::path& file) {
  if (has_ending(file) && is_file(file)) return file;
  for (const std::string_view ending : kEndings) {
    if (fs::path whole = file.string() + std::string{ending}; is_file(whole)) return whole;
  }
  return {};
}

bool is_gits_shell(const std::string& name) { return name == "sh" || name == "bash"; }

fs::path system_folder() {
  std::array<wchar_t, MAX_PATH> folder{};
  return windows::narrow({folder.data(), ::GetSystemDirectoryW(folder.data(), folder.size())});
}

/// Quotes `word`, writing each inner quote as `quote`. Backslashes are doubled only before a quote.
std::string in_quotes(std::string_view word, std::string_view quote) {
  std::string text = "\"";
  std::size_t backslashes = 0;
  for (const char letter : word) {
    if (letter == '"') {
      text.append(backslashes, '\\').append(quote);
    } else {
      text += letter;
    }
    backslashes = letter == '\\' ? backslashes + 1 : 0;
  }
  return text.append(backslashes, '\\') + '"';
}

std::string for_program(const std::string& word) {
  const bool is_plain = !word.empty() && word.find_first_of(" \t\n\v\"") == std::string::npos;
  return is_plain ? word : in_quotes(word, "\\\"");
}

/// Git's shells expand wildcards in whatever is not quoted, and take every backslash as an escape.
std::string for_gits_shell(const std::string& word) {
  return '"' + replace_all(replace_all(word, "\\", "\\\\"), "\"", "\\\"") + '"';
}

/// cmd parses the line before the script does. Doubling inner quotes keeps cmd in quoted mode,
/// where only `%` is special. An empty substring of `%cd%` after each `%` stops variable expansion.
std::string for_batch_file(const std::string& word) {
  const auto is_plain = [](char letter) {
    return is_word_byte(letter) || contains(R"(#$*+-./:?@\)", {&letter, 1});
  };
  if (!word.empty() && !word.ends_with('\\') && std::ranges::all_of(word, is_plain)) return word;
  return replace_all(in_quotes(word, "\"\""), "%", "%%cd:~,%");
}

}  // namespace quoting
}  // namespace

std::string program_name(std::string_view word) {
  const fs::path file = lowercase(word);
  return quoting::has_ending(file) ? file.stem() : file.filename();
}

fs::path find_program(const std::string& name, const Environment& environment,
                      const fs::path& folder) {
  using namespace quoting;
  if (fs::path{name}.has_parent_path()) return runnable_as(fs::absolute(folder / name));
  const bool is_shell = is_gits_shell(program_name(name));
  const std::string path = replace_all(environment.get("PATH"), "\"", "");
  // Unlike cmd, skip the current folder: a checkout could contain its own `git`.
  for (const fs::path place : split(path, ';')) {
    // The `bash` that ships with Windows starts WSL.
    const std::string plain = lowercase(place.string());
    if (place.empty() ||
        (is_shell && (contains(plain, "/system32") || contains(plain, "/windowsapps"))))
      continue;
    if (fs::path found = runnable_as(fs::absolute(folder / place / name)); !found.empty())
      return found;
  }
  // Git for Windows has `sh` and `bash`, but leaves them off the PATH.
  const fs::path git = is_shell ? find_program("git", environment, folder) : "";
  return git.empty() ? git : runnable_as(git.parent_path().parent_path() / "bin" / name);
}

windows::CommandLine windows::command_line(const Program& program) {
  using namespace quoting;
  const std::string name = clean_line(program.arguments.front());
  const fs::path file = find_program(program.arguments.front(), program.environment, program.folder)
                            .lexically_normal();
  if (file.empty()) throw no_such_command(name);
  const std::string ending = lowercase(file.extension().string());
  const bool is_batch = ending == ".bat" || ending == ".cmd";
  const auto quoted = is_batch                                     ? for_batch_file
                      : is_gits_shell(program_name(file.string())) ? for_gits_shell
                                                                   : for_program;
  std::string text = '"' + native_text(file) + '"';
  for (const std::string& word : std::span{program.arguments}.subspan(1))
    text += " " + quoted(word);
  if (!is_batch) return {file, text};

  constexpr std::size_t kLongestForCmd = 8000;
  if (text.size() > kLongestForCmd || text.find_first_of("\r\n") != std::string::npos) {
    throw Error{fmt::format(
        "Cannot run '{}': cmd takes no line break in an argument, and at most 8,000 characters.",
        name)};
  }
  return {system_folder() / "cmd.exe", fmt::format(R"(cmd.exe /d /e:ON /v:OFF /s /c "{}")", text)};
}

}  // namespace flaky
