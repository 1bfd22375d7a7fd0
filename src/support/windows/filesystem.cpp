#include "support/filesystem.hpp"

#include <uv.h>

#include <algorithm>

#include "support/system.hpp"
#include "support/windows/calls.hpp"

namespace flaky::fs {
namespace {

using windows::for_calls;
using windows::Links;

bool has_option(copy_options options, copy_options one) { return (options | one) == options; }

std::optional<windows::Status> look_at(const path& file, Links links, OnError error) {
  auto found = windows::status_of(file, links);
  if (!found) error.fail("look at", file, ::GetLastError());
  return found;
}

file_status type_at(const path& file, Links links, OnError error) {
  const auto found = windows::status_of(file, links);
  if (!found) {
    const DWORD why = ::GetLastError();
    if (windows::means_absent(why)) return {file_type::not_found};
    error.fail("look at", file, why);
    return {};
  }
  switch (found->state.kind) {
    case FileState::Kind::file: return {file_type::regular};
    case FileState::Kind::folder: return {file_type::directory};
    case FileState::Kind::link: return {file_type::symlink};
    case FileState::Kind::other: break;
  }
  return {file_type::unknown};
}

/// Gets a path from a call that fills a buffer or returns the size needed. Empty on failure.
template <class Call>
path path_from(Call call) {
  std::wstring text(MAX_PATH, L'\0');
  DWORD length = 0;
  while ((length = call(text.data(), static_cast<DWORD>(text.size()))) >= text.size())
    text.resize(length + 1);
  return windows::narrow({text.data(), length});
}

void make_link(const path& target, const path& link, bool to_folder, OnError error) {
  const int kind = !to_folder             ? 0
                   : target.is_absolute() ? UV_FS_SYMLINK_JUNCTION
                                          : UV_FS_SYMLINK_DIR;
  uv_fs_t request{};
  if (uv_fs_symlink(nullptr, &request, native_text(target).c_str(),
                    windows::narrow(for_calls(link)).c_str(), kind, nullptr) < 0) {
    const DWORD why = request.sys_errno_;
    uv_fs_req_cleanup(&request);
    error.fail("make the link", link, why == 0 ? ERROR_NOT_SUPPORTED : why);
    return;
  }
  uv_fs_req_cleanup(&request);
}

}  // namespace

bool OnError::fail(std::string_view verb, const path& file, unsigned long number) const {
  const std::error_code code{static_cast<int>(number), std::system_category()};
  if (code_ == nullptr) throw filesystem_error{verb, file, code};
  *code_ = code;
  return false;
}

file_status status(const path& file, OnError error) {
  return type_at(file, Links::followed, error);
}

file_status symlink_status(const path& file, OnError error) {
  return type_at(file, Links::not_followed, error);
}

bool is_empty(const path& file, OnError error) {
  if (!is_directory(file, error)) return file_size(file, error) == 0;
  return directory_iterator{file, error} == directory_iterator{} && !error.has_failed();
}

bool equivalent(const path& a, const path& b, OnError error) {
  const auto first = look_at(a, Links::followed, error);
  const auto second = look_at(b, Links::followed, error);
  return first && second && first->volume == second->volume &&
         first->state.inode == second->state.inode;
}

std::uintmax_t file_size(const path& file, OnError error) {
  const auto found = look_at(file, Links::followed, error);
  return found ? found->state.size : UINTMAX_MAX;
}

file_time_type last_write_time(const path& file, OnError error) {
  const auto found = look_at(file, Links::followed, error);
  return found ? file_time_type{std::chrono::nanoseconds{found->state.modified}}
               : file_time_type::min();
}

path current_path() {
  return path_from([](wchar_t* text, DWORD size) { return ::GetCurrentDirectoryW(size, text); });
}

path absolute(const path& file) { return file.is_absolute() ? file : current_path() / file; }

path canonical(const path& file, OnError error) {
  const windows::Handle handle = windows::open(file, Links::followed);
  const path real = !handle ? path{} : path_from([&](wchar_t* text, DWORD size) {
    return ::GetFinalPathNameByHandleW(handle.get(), text, size, FILE_NAME_NORMALIZED);
  });
  if (real.empty()) error.fail("find", file, ::GetLastError());
  return real.has_relative_path() && real.filename().empty() ? real.parent_path() : real;
}

path weakly_canonical(const path& file, OnError error) {
  if (file.empty()) return {};
  const path whole = absolute(file).lexically_normal();
  path known = whole;
  while (known.has_relative_path() && !exists(known, error)) known = known.parent_path();
  if (!exists(known, error)) return whole;
  const path real = canonical(known, error);
  return known == whole || real.empty() ? real : real / whole.lexically_relative(known);
}

path read_symlink(const path& link, OnError error) {
  uv_fs_t request{};
  const bool is_read =
      uv_fs_readlink(nullptr, &request, windows::narrow(for_calls(link)).c_str(), nullptr) >= 0;
  const path target = is_read ? static_cast<const char*>(request.ptr) : "";
  uv_fs_req_cleanup(&request);
  if (!is_read) error.fail("read the link", link, ERROR_NOT_A_REPARSE_POINT);
  return target;
}

directory_iterator::directory_iterator(const path& folder, OnError error) {
  WIN32_FIND_DATAW found{};
  const HANDLE search =
      ::FindFirstFileExW(folder.empty() ? L"" : for_calls(folder / "*").c_str(), FindExInfoBasic,
                         &found, FindExSearchNameMatch, nullptr, FIND_FIRST_EX_LARGE_FETCH);
  std::vector<directory_entry> entries;
  for (bool has_next = search != INVALID_HANDLE_VALUE; has_next;
       has_next = ::FindNextFileW(search, &found) != 0) {
    const std::string name = windows::narrow(found.cFileName);
    if (name == "." || name == "..") continue;
    const auto has = [&](DWORD attribute) { return (found.dwFileAttributes & attribute) != 0; };
    const bool is_link = has(FILE_ATTRIBUTE_REPARSE_POINT) &&
                         (found.dwReserved0 == 0 || IsReparseTagNameSurrogate(found.dwReserved0));
    entries.emplace_back(folder / name, is_link                         ? file_type::symlink
                                        : has(FILE_ATTRIBUTE_DIRECTORY) ? file_type::directory
                                                                        : file_type::regular);
  }
  const DWORD why = ::GetLastError();
  if (search != INVALID_HANDLE_VALUE) ::FindClose(search);
  if (why != ERROR_NO_MORE_FILES) {
    error.fail("list", folder, why);
  } else if (!entries.empty()) {
    left_ = std::make_shared<std::vector<directory_entry>>(entries.rbegin(), entries.rend());
  }
}

directory_iterator& directory_iterator::operator++() {
  left_->pop_back();
  if (left_->empty()) left_.reset();
  return *this;
}

recursive_directory_iterator& recursive_directory_iterator::operator++() {
  const directory_entry& done = left_->back();
  if (std::exchange(enters_, true) && !done.is_symlink() && done.is_directory()) {
    const std::vector<directory_entry> below{directory_iterator{done.path()}, {}};
    left_->insert(left_->end() - 1, below.rbegin(), below.rend());
  }
  directory_iterator::operator++();
  return *this;
}

bool create_directory(const path& folder, OnError error) {
  if (::CreateDirectoryW(for_calls(folder).c_str(), nullptr) != 0) return true;
  const DWORD why = ::GetLastError();
  std::error_code unknown;
  return !is_directory(folder, unknown) && error.fail("make", folder, why);
}

bool create_directories(const path& folder, OnError error) {
  if (folder.has_relative_path() && folder.filename().empty())
    return create_directories(folder.parent_path(), error);
  std::error_code unknown;
  if (folder.has_relative_path() && folder.has_parent_path() &&
      !exists(folder.parent_path(), unknown))
    create_directories(folder.parent_path(), error);
  return !error.has_failed() && create_directory(folder, error);
}

void create_symlink(const path& target, const path& link, OnError error) {
  // Windows must be told whether the target is a folder, and a wrong guess makes a broken link.
  const file_status found = status(link.parent_path() / target, error);
  if (exists(found) || target.is_absolute()) {
    make_link(target, link, !is_regular_file(found), error);
  } else {
    error.fail("make the link", link, ERROR_FILE_NOT_FOUND);
  }
}

void copy_symlink(const path& from, const path& to, OnError error) {
  const auto found = look_at(from, Links::not_followed, error);
  const path target = read_symlink(from, error);
  if (found && !target.empty())
    make_link(target, to, (found->attributes & FILE_ATTRIBUTE_DIRECTORY) != 0, error);
}

bool copy_file(const path& from, const path& to, copy_options options, OnError error) {
  const BOOL keeps = has_option(options, copy_options::overwrite_existing) ? FALSE : TRUE;
  return ::CopyFileW(for_calls(from).c_str(), for_calls(to).c_str(), keeps) != 0 ||
         error.fail("copy", from, ::GetLastError());
}

void copy(const path& from, const path& to, copy_options options, OnError error) {
  if (has_option(options, copy_options::copy_symlinks) && is_symlink(from, error))
    return copy_symlink(from, to, error);
  if (!is_directory(from, error)) {
    copy_file(from, to, options, error);
  } else if (has_option(options, copy_options::recursive)) {
    create_directory(to, error);
    for (const path& child : directory_iterator{from, error})
      copy(child, to / child.filename(), options, error);
  }
}

void rename(const path& from, const path& to, OnError error) {
  const std::wstring old_name = for_calls(from);
  const std::wstring new_name = for_calls(to);
  if (!windows::patiently([&] {
        return ::MoveFileExW(old_name.c_str(), new_name.c_str(), MOVEFILE_REPLACE_EXISTING) != 0;
      }))
    error.fail("move", from, ::GetLastError());
}

bool remove(const path& file, OnError error) {
  const std::wstring name = for_calls(file);
  const DWORD attributes = ::GetFileAttributesW(name.c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES) {
    const DWORD why = ::GetLastError();
    return !windows::means_absent(why) && error.fail("remove", file, why);
  }
  // Windows refuses to delete read-only files, such as git's objects.
  const bool is_read_only = (attributes & FILE_ATTRIBUTE_READONLY) != 0;
  if (is_read_only) ::SetFileAttributesW(name.c_str(), FILE_ATTRIBUTE_NORMAL);
  // Both calls remove a link itself, never its target.
  const auto call =
      (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? ::RemoveDirectoryW : ::DeleteFileW;
  if (windows::patiently([&] { return call(name.c_str()) != 0; })) return true;
  const DWORD why = ::GetLastError();
  if (is_read_only) ::SetFileAttributesW(name.c_str(), attributes);
  return error.fail("remove", file, why);
}

void remove_all(const path& file, OnError error) {
  if (is_directory(symlink_status(file, error))) {
    for (const path& child : directory_iterator{file, error}) {
      remove_all(child, error);
      if (error.has_failed()) return;
    }
  }
  if (!error.has_failed()) remove(file, error);
}

}  // namespace flaky::fs
