#include "support/windows/calls.hpp"

#include <system_error>

#include <algorithm>

#include "support/system.hpp"
#include "support/text.hpp"

namespace flaky::windows {

std::wstring wide(std::string_view text) {
  std::wstring result(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  result.resize(::MultiByteToWideChar(CP_UTF8, 0, text.data(), size, result.data(), size));
  return result;
}

std::string narrow(std::wstring_view text) {
  std::string result(3 * text.size(), '\0');
  const int size = static_cast<int>(text.size());
  result.resize(::WideCharToMultiByte(CP_UTF8, 0, text.data(), size, result.data(), 3 * size,
                                      nullptr, nullptr));
  return result;
}

std::string reason(DWORD error) {
  const std::string words = std::system_category().message(static_cast<int>(error));
  return words.substr(0, words.find_last_not_of(". \r\n") + 1);
}

std::wstring for_calls(const fs::path& path) {
  // Windows limits a folder's path so that an 8.3 file name still fits within MAX_PATH.
  constexpr std::size_t kLongestPlain = MAX_PATH - 13;
  if (path.empty()) return {};
  const fs::path full = fs::absolute(path);
  if (full.native().size() <= kLongestPlain) return wide(native_text(path));
  const std::wstring text = wide(native_text(full.lexically_normal()));
  return text.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + text.substr(1) : LR"(\\?\)" + text;
}

Handle open(const fs::path& path, Links links, DWORD access, DWORD sharing) {
  const DWORD flags = FILE_FLAG_BACKUP_SEMANTICS |
                      (links == Links::not_followed ? FILE_FLAG_OPEN_REPARSE_POINT : 0);
  return Handle{::CreateFileW(for_calls(path).c_str(), access, sharing, nullptr, OPEN_EXISTING,
                              flags, nullptr)};
}

namespace {

/// Not every reparse point is a link: cloud placeholder files are reparse points too.
bool is_link(HANDLE file, DWORD attributes) {
  FILE_ATTRIBUTE_TAG_INFO tag{};
  return (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
         (::GetFileInformationByHandleEx(file, FileAttributeTagInfo, &tag, sizeof tag) == 0 ||
          tag.ReparseTag == 0 || IsReparseTagNameSurrogate(tag.ReparseTag));
}

std::int64_t nanoseconds_of(LARGE_INTEGER ticks) {
  constexpr std::int64_t kFarthest = INT64_MAX / 100;
  return std::clamp<std::int64_t>(ticks.QuadPart - kTicksBefore1970, -kFarthest, kFarthest) * 100;
}

}  // namespace

std::optional<Status> status_of(const fs::path& path, Links links) {
  using enum FileState::Kind;
  const Handle handle = open(path, links);
  if (!handle) return std::nullopt;
  if (::GetFileType(handle.get()) != FILE_TYPE_DISK) return Status{{.kind = other}};
  BY_HANDLE_FILE_INFORMATION found{};
  FILE_BASIC_INFO times{};
  if (::GetFileInformationByHandle(handle.get(), &found) == 0 ||
      ::GetFileInformationByHandleEx(handle.get(), FileBasicInfo, &times, sizeof times) == 0)
    return std::nullopt;
  const DWORD attributes = found.dwFileAttributes;
  const auto kind = links == Links::not_followed && is_link(handle.get(), attributes) ? link
                    : (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0                    ? folder
                                                                                      : file;
  constexpr DWORD kKept = FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM;
  const auto joined = [](std::uint64_t high, std::uint64_t low) { return high << 32U | low; };
  return Status{{.kind = kind,
                 // Shifted clear of the POSIX mode bits.
                 .mode = static_cast<std::uint32_t>((attributes & kKept) << 16U),
                 .size = joined(found.nFileSizeHigh, found.nFileSizeLow),
                 .inode = joined(found.nFileIndexHigh, found.nFileIndexLow),
                 .modified = nanoseconds_of(times.LastWriteTime),
                 .touched = nanoseconds_of(times.ChangeTime)},
                attributes,
                found.dwVolumeSerialNumber};
}

bool means_absent(DWORD error) {
  return error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND ||
         error == ERROR_INVALID_NAME || error == ERROR_BAD_PATHNAME || error == ERROR_DIRECTORY ||
         error == ERROR_INVALID_DRIVE || error == ERROR_FILENAME_EXCED_RANGE ||
         error == ERROR_BAD_NETPATH;
}

bool patiently(const std::function<bool()>& attempt) {
  for (DWORD wait = 1;; wait *= 2) {
    if (attempt()) return true;
    const DWORD error = ::GetLastError();
    if (wait > 512 || (error != ERROR_SHARING_VIOLATION && error != ERROR_ACCESS_DENIED))
      return false;
    ::Sleep(wait);
  }
}

}  // namespace flaky::windows
