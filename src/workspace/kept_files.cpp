#include "workspace/kept_files.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <utility>

#include "model/test.hpp"
#include "support/checksum.hpp"
#include "support/error.hpp"
#include "support/file_tree.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::workspace {
namespace {
namespace keeping {

constexpr std::chrono::days kReplacedFilesLast{7};
/// The limit for each file, since a test may rewrite a large file in every round.
constexpr int kMostEarlierVersions = 10;

bool is_folder(const fs::path& path) {
  const auto state = state_of(path);
  return state && state->kind == FileState::Kind::folder;
}

/// Returns a complete list, so that the caller can move entries while iterating.
std::vector<fs::path> children_of(const fs::path& folder) {
  if (!is_folder(folder)) return {};
  return {fs::directory_iterator{folder}, {}};
}

/// Empty where the user has no home.
fs::path state_folder(const fs::path& root, const Environment& environment) {
  fs::path home = environment.get("XDG_STATE_HOME");
  if (home.empty() && !environment.home().empty())
    home = fs::path{environment.home()} / ".local/state";
  if (!home.is_absolute() || (home / "").string().starts_with((root / "").string())) return {};
  return home / "flaky-detector" /
         fmt::format("{}-{}", root.filename().string(), checksum(root.string()));
}

/// In order of preference. A test command may clean the checkout, but not its `.git`.
std::vector<fs::path> places_for(const fs::path& root, const Environment& environment) {
  std::vector<fs::path> places;
  if (const fs::path state = state_folder(root, environment); !state.empty())
    places.push_back(state / "set-aside");
  if (is_folder(root / ".git")) places.push_back(root / ".git/flaky-detector-set-aside");
  places.push_back(root.parent_path() / fmt::format(".{}-set-aside", root.filename().string()));
  return places;
}

std::string identity_of(const FileState& state) {
  return fmt::format("{}:{}:{}", state.inode, state.size, state.modified);
}

/// Moves `from` over `to`, merging folders. Overwritten files move to `replaced`, if that is given.
void move_over(const fs::path& from, const fs::path& to, const fs::path& replaced = {}) {
  if (is_folder(from) && is_folder(to)) {
    for (const fs::path& child : children_of(from)) {
      const fs::path name = child.filename();
      move_over(child, to / name, replaced.empty() ? replaced : replaced / name);
    }
    if (fs::is_empty(from)) remove_tree(from);
    return;
  }
  if (state_of(to) && !replaced.empty()) move_over(to, replaced);
  remove_tree(to);
  // A parent folder of `to` may exist here as a file, from an earlier version.
  fs::path above = to.parent_path();
  while (!state_of(above)) above = above.parent_path();
  if (!is_folder(above)) remove_tree(above);
  fs::create_directories(to.parent_path());
  if (!move_if_free(from, to)) throw Error{fmt::format("Cannot replace {}.", to.string())};
}

/// Moves set-aside files back into their checkout.
class FileRestorer {
 public:
  using ByTests = std::function<bool(const std::string&)>;

  FileRestorer(fs::path folder, fs::path root, const Environment& environment)
      : folder_{std::move(folder)},
        root_{std::move(root)},
        replaced_{state_folder(root_, environment)} {
    if (!state_of(folder_ / "notes")) return;
    const std::string notes = read_file(folder_ / "notes");
    for (const std::string_view line : split(notes, '\0')) {
      const std::string rest{line.substr(std::min<std::size_t>(line.size(), 1))};
      if (line.starts_with('D')) deleted_.insert(rest);
      if (line.starts_with('O')) outputs_.insert(rest);
      if (line.starts_with('R'))
        restored_[rest.substr(rest.find(' ') + 1)] = rest.substr(0, rest.find(' '));
    }
  }

  [[nodiscard]] bool is_output(const std::string& path) const {
    const auto is_noted = [&](std::string_view one) { return outputs_.contains(std::string{one}); };
    return is_noted(path) || !nearest_folder(path, is_noted).empty();
  }

  /// `by_tests` says which set-aside later versions the tests wrote, and so stay out. `yields` says
  /// which files in the checkout the first run's version may replace.
  void run(const ByTests& by_tests, const ByTests& yields) {
    for (auto path = deleted_.rbegin(); path != deleted_.rend(); ++path) {
      if (is_folder(root_ / *path) ? fs::is_empty(root_ / *path) : is_our_copy(*path))
        remove_tree(root_ / *path);
    }
    by_tests_ = by_tests;
    yields_ = [](const std::string&) { return false; };
    put_back("later", "");
    for (const fs::path& part : children_of(folder_ / "earlier"))
      put_back("earlier" / part.filename(), "");
    by_tests_ = yields_;
    yields_ = yields;
    put_back("first", "");
    if (!doubtful_.empty()) {
      log::info(
          fmt::format("{} had more than one version during the run. Any version that is not in "
                      "the checkout stays in {} for a week.",
                      in_backticks(doubtful_), kept_in_.string()));
    }
    if (has_failed_) {
      return log::warn(fmt::format(
          "Some files could not be put back into {}. They are in {}, and the next run tries again.",
          root_.string(), folder_.string()));
    }
    remove_tree(folder_);
    std::error_code in_use;
    if (!replaced_.empty()) fs::remove(replaced_, in_use);
  }

 private:
  [[nodiscard]] bool is_our_copy(const std::string& path) const {
    const auto restored = restored_.find(path);
    const auto state = state_of(root_ / path);
    return restored != restored_.end() && state && identity_of(*state) == restored->second;
  }

  void put_back(const fs::path& part, const std::string& folder) {
    for (const fs::path& from : children_of(folder_ / part / folder)) {
      const std::string path = (fs::path{folder} / from.filename()).string();
      try {
        put_back_one(part, path);
      } catch (const std::runtime_error& error) {
        if (!std::exchange(has_failed_, true)) log::warn(error.what());
      }
    }
  }

  void put_back_one(const fs::path& part, const std::string& path) {
    const fs::path from = folder_ / part / path;
    const fs::path to = root_ / path;
    if (part.has_parent_path()) {  // An earlier version never goes back.
      if (is_folder(from)) return put_back(part, path);
      if (!by_tests_(path)) keep_for_a_while(from, path);
      return;
    }
    if (is_folder(from) && is_folder(to)) return put_back(part, path);
    // A folder made after the first run may hold both the tests' files and the user's.
    if (is_folder(from) && part == "later" && !state_of(to)) {
      const FileState state = state_of(from).value();
      put_back(part, path);
      if (by_tests_(path)) return;
      fs::create_directories(to);
      return copy_attributes(state, to);
    }
    if (by_tests_(path)) return keep_for_a_while(from, path);
    if (is_our_copy(path)) {
      // Windows cannot remove an open file. The next run tries again.
      if (!remove_tree(to)) throw Error{fmt::format("Cannot replace {}.", to.string())};
    } else if (state_of(to) && !is_folder(to) && yields_(path)) {
      keep_for_a_while(to, path);
      remove_tree(to);
    }
    fs::create_directories(to.parent_path());
    if (!move_if_free(from, to)) keep_for_a_while(from, path);
  }

  /// Keeps a replaced version for a week, since the user may have written it.
  void keep_for_a_while(const fs::path& file, const std::string& path) {
    constexpr int kMostOutputs = 100;
    const auto state = state_of(file);
    if (is_output(path) &&
        (replaced_.empty() || state->kind != FileState::Kind::file || state->size > kMegabyte ||
         path.ends_with(".pyc") || ++kept_outputs_ > kMostOutputs))
      return;
    if (!is_output(path) && !is_test_output(path)) doubtful_ = path;
    const fs::path home = replaced_.empty() ? folder_.parent_path() / "flaky-detector" : replaced_;
    const auto now = fs::file_time_type::clock::now();
    if (kept_in_.empty()) {
      std::error_code none_yet;
      for (const auto& old : fs::directory_iterator{home, none_yet}) {
        if (old.path().filename().string().starts_with("replaced-") &&
            old.last_write_time() + kReplacedFilesLast < now)
          fs::remove_all(old.path(), none_yet);
      }
      kept_in_ = home / fmt::format("replaced-{}",
                                    std::chrono::system_clock::now().time_since_epoch().count());
    }
    const fs::path to =
        kept_in_ / (is_within(file.string(), folder_.string()) ? file.lexically_relative(folder_)
                                                               : fs::path{"later"} / path);
    fs::create_directories(to.parent_path());
    if (are_on_one_mount(file.parent_path(), to.parent_path())) return move_over(file, to);
    fs::copy(file, to,
             fs::copy_options::recursive | fs::copy_options::copy_symlinks |
                 fs::copy_options::overwrite_existing);
  }

  fs::path folder_;
  fs::path root_;
  fs::path replaced_;
  fs::path kept_in_;
  /// One file in `kept_in_` that may be the user's work, to name in the log.
  std::string doubtful_;
  std::map<std::string, std::string> restored_;
  std::set<std::string> deleted_;
  std::set<std::string> outputs_;
  ByTests by_tests_;
  ByTests yields_;
  int kept_outputs_ = 0;
  bool has_failed_ = false;
};

}  // namespace keeping
}  // namespace

bool is_test_output(const std::string& path) {
  static const RE2 output{
      R"((^|/)(__pycache__|\.\w+_cache|\.hypothesis|node_modules|htmlcov|\.nyc_output|lcov-report|test-results|surefire-reports)/|)"
      R"((^|/)(coverage|reports?)/.*\.(xml|html|json|info)$|)"
      R"((^|/)(\.coverage[^/]*|(coverage|cover|lcov|junit|report|results)[\w-]*\.(xml|json|lcov|info|out|html))$|\.(log|pyc)$|)"
      R"((^|/)\.phpunit\.(result\.)?cache(/|$))"};
  return RE2::PartialMatch(path, output);
}

KeptFiles::KeptFiles(fs::path root, const Environment& environment)
    : root_{std::move(root)}, environment_{environment} {
  for (const fs::path& place : keeping::places_for(root_, environment)) {
    std::error_code refused;
    // An existing folder holds files that could not be put back, so leave it alone.
    if (!fs::create_directories(place, refused)) continue;
    fs::permissions(place, fs::perms::owner_all, refused);
    if (are_on_one_mount(place, root_)) {
      folder_ = place;
      notes_.open(folder_ / "notes", std::ios::binary);
      return;
    }
    fs::remove(place, refused);
  }
  throw Error{"There is no folder on the checkout's disk in which to set files aside."};
}

void KeptFiles::note(std::string_view line) {
  if (!(notes_ << line << '\0' << std::flush))
    throw Error{fmt::format("Cannot write in {}. Is the disk full?", folder_.string())};
}

fs::path KeptFiles::place_for_earlier(const std::string& path) {
  return folder_ / "earlier" / std::to_string(versions_[path]++ % keeping::kMostEarlierVersions) /
         path;
}

void KeptFiles::set_aside(const std::string& path, bool from_first_run, bool is_output) {
  if (is_output) note("O" + path);
  keeping::move_over(root_ / path, folder_ / (from_first_run ? "first" : "later") / path,
                     is_output ? fs::path{} : place_for_earlier(path));
}

void KeptFiles::delete_again(const std::string& path) {
  keeping::move_over(root_ / path, place_for_earlier(path));
}

bool KeptFiles::restore(const std::string& path) {
  note(fmt::format("R{} {}", keeping::identity_of(state_of(staging()).value()), path));
  return move_if_free(staging(), root_ / path);
}

void KeptFiles::note_deleted_by_first_run(const std::string& path) { note("D" + path); }

void KeptFiles::put_back(const std::function<bool(const std::string& path)>& by_tests) {
  notes_.close();
  keeping::FileRestorer{folder_, root_, environment_}.run(by_tests,
                                                          [](const std::string&) { return false; });
}

void KeptFiles::recover(const fs::path& root, const Environment& environment, bool just_now) {
  for (const fs::path& place : keeping::places_for(root, environment)) {
    if (!keeping::is_folder(place)) continue;
    if (!just_now) log::info("Putting back the files that a killed run had set aside.");
    keeping::FileRestorer back{place, root, environment};
    const auto is_output = [&](const std::string& path) { return back.is_output(path); };
    back.run(is_output, [&](const std::string& path) { return just_now && is_output(path); });
  }
}

}  // namespace flaky::workspace
