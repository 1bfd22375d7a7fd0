#include "support/file_tree.hpp"

#include <fmt/format.h>

#include "support/error.hpp"
#include "support/system.hpp"
#include "support/windows/calls.hpp"

namespace flaky {
namespace {

/// Another volume's mount point is a link, so it is never entered.
void walk_folder(const fs::path& root, const std::string& folder,
                 const std::function<bool(const std::string&, const FileState&)>& visit,
                 std::vector<std::string>& not_entered) {
  std::error_code unreadable;
  for (const fs::path& child : fs::directory_iterator{root / folder, unreadable}) {
    const std::string path = folder + (folder.empty() ? "" : "/") + child.filename().string();
    // A directory listing's sizes and times can be stale, so query each file.
    const auto found = windows::status_of(child, windows::Links::not_followed);
    // Windows resolves a name such as `nul` or `a.` to something else.
    if (!found || !is_plain_name(child.filename().native())) {
      not_entered.push_back(path);
    } else if (visit(path, found->state) && found->state.kind == FileState::Kind::folder) {
      walk_folder(root, path, visit, not_entered);
    }
  }
  if (unreadable) not_entered.push_back(folder);
}

}  // namespace

std::optional<FileState> state_of(const fs::path& path) {
  const auto found = windows::status_of(path, windows::Links::not_followed);
  return found ? std::optional{found->state} : std::nullopt;
}

std::vector<std::string> walk_tree(
    const fs::path& root,
    const std::function<bool(const std::string& path, const FileState& state)>& visit) {
  std::vector<std::string> not_entered;
  const auto top = state_of(root);
  if (top && top->kind != FileState::Kind::folder) return {""};
  if (top) walk_folder(root, "", visit, not_entered);
  return not_entered;
}

void copy_attributes(const FileState& state, const fs::path& path) {
  const windows::Handle file =
      windows::open(path, windows::Links::not_followed, FILE_WRITE_ATTRIBUTES);
  // Windows leaves unchanged any field that is zero here.
  FILE_BASIC_INFO wanted{.FileAttributes = state.mode >> 16U};
  wanted.LastWriteTime.QuadPart = state.modified / 100 + windows::kTicksBefore1970;
  ::SetFileInformationByHandle(file.get(), FileBasicInfo, &wanted, sizeof wanted);
}

bool move_if_free(const fs::path& from, const fs::path& to) {
  const std::wstring old_name = windows::for_calls(from);
  const std::wstring new_name = windows::for_calls(to);
  if (windows::patiently([&] { return ::MoveFileExW(old_name.c_str(), new_name.c_str(), 0) != 0; }))
    return true;
  const DWORD why = ::GetLastError();
  if (why == ERROR_ALREADY_EXISTS || why == ERROR_FILE_EXISTS) return false;
  throw Error{
      fmt::format("Cannot move {} to {}: {}.", from.string(), to.string(), windows::reason(why))};
}

bool remove_tree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  return !error;
}

bool are_on_one_mount(const fs::path& first, const fs::path& second) {
  const auto one = windows::status_of(first, windows::Links::followed);
  const auto other = windows::status_of(second, windows::Links::followed);
  return one && other && one->volume == other->volume;
}

/// Does nothing: watching file opens on Windows needs an administrator's kernel trace.
struct ReadWatch::State {};
ReadWatch::ReadWatch() = default;
ReadWatch::~ReadWatch() = default;
void ReadWatch::add(const fs::path& /*folder*/) {}
std::optional<std::set<std::string>> ReadWatch::finish() { return std::nullopt; }

}  // namespace flaky
