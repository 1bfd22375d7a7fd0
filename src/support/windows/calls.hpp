#pragma once

#include <windows.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/file_tree.hpp"
#include "support/filesystem.hpp"
#include "support/process.hpp"

/// Helpers shared by the Windows code.
namespace flaky::windows {

class Handle {
 public:
  Handle() = default;
  explicit Handle(HANDLE handle) : handle_{handle == INVALID_HANDLE_VALUE ? nullptr : handle} {}
  Handle(Handle&& other) noexcept : handle_{other.release()} {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Handle() {
    if (handle_ != nullptr) ::CloseHandle(handle_);
  }

  [[nodiscard]] HANDLE get() const { return handle_; }
  HANDLE release() { return std::exchange(handle_, nullptr); }
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  HANDLE handle_ = nullptr;
};

std::wstring wide(std::string_view text);
std::string narrow(std::wstring_view text);
/// The system's words for an error, with no full stop.
std::string reason(DWORD error = ::GetLastError());
/// The path in the form that Windows API calls take, with a prefix if it exceeds MAX_PATH.
std::wstring for_calls(const fs::path& path);

inline constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
enum class Links : std::uint8_t { followed, not_followed };

/// Opens an existing file or folder. If the handle is empty, `GetLastError` says why.
Handle open(const fs::path& path, Links links, DWORD access = FILE_READ_ATTRIBUTES,
            DWORD sharing = kShareAll);

struct Status {
  FileState state;
  DWORD attributes = 0;
  DWORD volume = 0;
};
/// On nullopt, `GetLastError` says why.
std::optional<Status> status_of(const fs::path& path, Links links);
bool means_absent(DWORD error);
/// The time from 1601 to 1970, in Windows' ticks of 100 nanoseconds.
inline constexpr std::int64_t kTicksBefore1970 = 116'444'736'000'000'000;

/// Tries again for a second while a file is busy: virus scanners and indexers open new files.
bool patiently(const std::function<bool()>& attempt);

/// Writes UTF-8 to a file, a pipe or a console.
void write_text(HANDLE stream, std::string_view text);

/// What `CreateProcess` needs, so that the program gets exactly these arguments.
struct CommandLine {
  fs::path program;
  std::string text;
};
/// Throws an `Error` where there is no such program, or the arguments cannot be passed.
CommandLine command_line(const Program& program);

/// The job object that holds the mark's processes. It exists while any handle to it is open.
Handle job_of(ProcessMark mark);

/// Starts a program that inherits the three `streams`, and `also` if that is given, but no other
/// handle. Returns its process and its first thread.
std::pair<Handle, Handle> create_process(const Program& program, const std::vector<HANDLE>& streams,
                                         DWORD flags, HANDLE also = nullptr);

}  // namespace flaky::windows
