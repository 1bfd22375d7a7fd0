#include "support/files.hpp"

#include <fmt/format.h>

#include <array>
#include <random>

#include "support/error.hpp"
#include "support/file_tree.hpp"
#include "support/windows/calls.hpp"

namespace flaky {
namespace {

using windows::Handle;
using windows::Links;

Error file_error(std::string_view verb, const fs::path& path, DWORD why = ::GetLastError()) {
  return Error{fmt::format("Cannot {} {}: {}.", verb, path.string(), windows::reason(why))};
}

bool write_all(const Handle& file, std::string_view bytes) {
  for (DWORD count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
    const auto piece = static_cast<DWORD>(std::min<std::size_t>(bytes.size(), 1U << 24U));
    if (::WriteFile(file.get(), bytes.data(), piece, &count, nullptr) == 0) return false;
  }
  return true;
}

}  // namespace

std::string read_file(const fs::path& path) {
  const Handle file = windows::open(path, Links::followed, GENERIC_READ);
  if (!file) throw file_error("read", path);
  std::string bytes;
  std::array<char, 65536> buffer;
  DWORD count = 0;
  while (::ReadFile(file.get(), buffer.data(), buffer.size(), &count, nullptr) != 0) {
    if (count == 0) return bytes;
    bytes.append(buffer.data(), count);
  }
  if (::GetLastError() != ERROR_BROKEN_PIPE) throw file_error("read", path);
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes) {
  const auto old = windows::status_of(path, Links::followed);
  if (old &&
      old->state.kind != FileState::Kind::file) {  // A device or a pipe must not be replaced.
    const Handle file = windows::open(path, Links::followed, GENERIC_WRITE);
    if (!file || !write_all(file, bytes)) throw file_error("write", path);
    return;
  }
  const fs::path staged = fmt::format("{}.{}.tmp", path.string(), std::random_device{}());
  Handle file{::CreateFileW(windows::for_calls(staged).c_str(), GENERIC_WRITE, 0, nullptr,
                            CREATE_NEW, FILE_ATTRIBUTE_NORMAL, nullptr)};
  if (!file) throw file_error("write", path);
  DWORD why = write_all(file, bytes) && ::FlushFileBuffers(file.get()) != 0 ? 0 : ::GetLastError();
  file = Handle{};
  std::error_code error;
  if (why == 0) fs::rename(staged, path, error);
  if (error) why = static_cast<DWORD>(error.value());
  if (why == 0) return;
  fs::remove(staged, error);
  throw file_error("write", path, why);
}

void copy_owner(const fs::path& /*from*/, const fs::path& /*to*/) {}

void link_or_copy(const fs::path& target, const fs::path& link) {
  // A link to a file needs a privilege, and a hard link would let a write reach the original.
  if (fs::is_directory(target)) return fs::create_symlink(target, link);
  fs::copy_file(target, link);
}

/// Windows cannot lock a folder. Instead, each holder keeps open an event named after the folder
/// and the mode. Windows deletes the event when the last holder closes it or dies.
struct FolderLock::State {
  std::wstring name;
  Handle held;

  [[nodiscard]] std::wstring name_for(Mode mode) const {
    return name + (mode == Mode::alone ? L"-alone" : L"-shared");
  }

  /// Creates our event before checking for the other mode's, so two rivals cannot both succeed.
  bool try_to_take(Mode mode) {
    held = Handle{};
    ::SetLastError(0);
    Handle own{::CreateEventW(nullptr, TRUE, FALSE, name_for(mode).c_str())};
    if (!own || (mode == Mode::alone && ::GetLastError() == ERROR_ALREADY_EXISTS)) return false;
    const Mode other = mode == Mode::alone ? Mode::shared : Mode::alone;
    if (Handle{::OpenEventW(SYNCHRONIZE, FALSE, name_for(other).c_str())} ||
        ::GetLastError() != ERROR_FILE_NOT_FOUND)
      return false;
    held = std::move(own);
    return true;
  }
};

FolderLock::FolderLock(const fs::path& folder, Start start) : state_{std::make_unique<State>()} {
  if (const auto found = windows::status_of(folder, Links::followed)) {
    state_->name = windows::wide(
        fmt::format("Global\\flaky-detector-{:x}-{:x}", found->volume, found->state.inode));
  }
  if (start == Start::locked) take(Mode::alone, std::chrono::duration<double>::max());
}

bool FolderLock::take(Mode mode, std::chrono::duration<double> patience) const {
  const auto started = std::chrono::steady_clock::now();
  while (!state_->name.empty() && !state_->try_to_take(mode)) {
    if (std::chrono::steady_clock::now() - started >= patience) return false;
    ::Sleep(20 + std::random_device{}() % 60);
  }
  return true;
}

FolderLock::~FolderLock() = default;

ScratchFolder::ScratchFolder(const Environment& environment) {
  fs::path parent = environment.get("TMPDIR");
  // Git Bash sets TMPDIR to a POSIX-style path, which Windows cannot use.
  if (!parent.is_absolute()) {
    std::array<wchar_t, MAX_PATH + 1> usual{};
    parent = windows::narrow({usual.data(), ::GetTempPathW(usual.size(), usual.data())});
  }
  const fs::path name = parent / fmt::format("flaky-detector-{:08x}", std::random_device{}());
  if (std::error_code error; !fs::create_directory(name, error))
    throw Error{fmt::format("Cannot make the scratch folder {}; set TMPDIR.", name.string())};
  path_ = fs::canonical(name);
}

ScratchFolder::~ScratchFolder() { remove_tree(path_); }

}  // namespace flaky
