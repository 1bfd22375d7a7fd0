#include "workspace/same_start.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <future>
#include <utility>

#include "model/test.hpp"
#include "support/error.hpp"
#include "support/limits.hpp"
#include "support/log.hpp"
#include "support/other_processes.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace flaky::workspace {
namespace {
namespace starting {

using Kind = FileState::Kind;

/// Limits on copying the files that git cannot restore. The smallest are copied first.
constexpr std::uint64_t kMostCopiedBytes = 128 * kMegabyte;
constexpr std::size_t kMostCopiedFiles = 30'000;

std::string parent_of(const std::string& path) {
  const auto slash = path.rfind('/');
  return path.substr(0, slash == std::string::npos ? 0 : slash);
}

/// A native compiler rebuilds such a file or finds it up to date, so it needs no copy.
bool is_object_file(const std::string& path) {
  static const RE2 object{
      R"(\.(o|obj|a|so(\.[\d.]+)?|d|gch|pch|rlib|rmeta|ninja_deps|ninja_log)$)"};
  return RE2::PartialMatch(path, object);
}

/// An installer rewrites these whenever it changes a folder of packages.
bool is_installers_record(const std::string& path) {
  static const RE2 record{
      R"((\.package-lock\.json|\.modules\.yaml|\.yarn-(integrity|state\.yml)|-info/RECORD|\.tox-info\.json|\.gemspec|installed\.json|pyvenv\.cfg)$)"};
  return RE2::PartialMatch(path, record);
}

/// Masks the numbers in a path, since outputs often have a time or process id in their names.
std::string pattern_of(std::string path) {
  static const RE2 number{R"([0-9a-fA-F-]*\d[0-9a-zA-Z-]*)"};
  RE2::GlobalReplace(&path, number, "#");
  return path;
}

bool is_source_file(const std::string& path) {
  static const RE2 source{
      R"(\.(py|ipynb|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|groovy|gradle|rb|php|cs|swift|c|cc|cpp|h|hpp|sh)$)"};
  return RE2::PartialMatch(path, source);
}

/// Whether the name is typical of a file that people write, rather than of a report.
bool is_for_people(const std::string& path) {
  static const RE2 written{
      R"((^|/)[^.]*$|\.(sql|s?css|md|rst|txt|org|tex|ya?ml|toml|ini|cfg|env|docx|xlsx|patch)$)"};
  return is_source_file(path) || RE2::PartialMatch(path, written);
}

fs::path lock_for(const fs::path& root) { return state_of(root / ".git") ? root / ".git" : root; }

}  // namespace starting
}  // namespace

using starting::Kind;

/// A path that is not as it was at the start. A new folder stands for all that is in it.
struct SameStart::Change {
  std::string path;
  const Entry* before = nullptr;
  const Entry* now = nullptr;
};

SameStart::SameStart(Settings settings)
    : settings_{std::move(settings)},
      git_{settings_.root, settings_.environment},
      lock_{starting::lock_for(settings_.root), FolderLock::Start::unlocked} {
  if (!settings_.disposable) {
    if (lock_.take(FolderLock::Mode::alone, Seconds{}))
      KeptFiles::recover(root(), settings_.environment, false);
    if (!lock_.take(FolderLock::Mode::shared, Seconds{})) {
      log::info("Waiting for another run in this checkout to put its files back.");
      lock_.take(FolderLock::Mode::shared, Seconds::max());
    }
  }
  std::vector<fs::path> outside = settings_.left_alone;
  outside.push_back(settings_.scratch);
  for (const char* name :
       {"GOCACHE", "GOMODCACHE", "GOPATH", "CARGO_HOME", "GRADLE_USER_HOME", "PIP_CACHE_DIR",
        "UV_CACHE_DIR", "npm_config_cache", "CCACHE_DIR", "SCCACHE_DIR"}) {
    if (const std::string folder = settings_.environment.get(name); !folder.empty())
      outside.emplace_back(folder);
  }
  for (const fs::path& folder : outside) {
    std::error_code absent;
    left_alone_.insert(fs::weakly_canonical(folder, absent).lexically_relative(root()).string());
  }
  const std::string home = settings_.environment.home();
  if (root() == root().root_path() ||
      (!settings_.in_ci && is_within(folded_paths(home), folded_paths(root().string())))) {
    refusal_ = fmt::format(
        "{} is the root or holds your home folder, so its files are never restored. Run the tests "
        "in a folder of their "
        "own",
        root().string());
    return;
  }
  auto tracked = std::async(std::launch::async, [this] {
    if (!settings_.in_ci) untracked_ = git_.untracked_files();
    return git_.tracked_blobs();
  });
  start_ = walk(true);
  tracked_ = tracked.get();
  copy_files();
}

SameStart::~SameStart() {
  if (!kept_) return;
  try {
    rewind(has_rewound_exactly_);
    // The tests delete the same files in every round, so a one-off deletion is the user's.
    const auto is_deleted = [this](const std::string& path) {
      const auto found = later_deletions_.find(path);
      return found != later_deletions_.end() && found->second == 1;
    };
    for (const std::string& path : untracked_) {
      if (is_deleted(path) && state_of(root() / path)) kept_->delete_again(path);
    }
    std::set<std::string> staying;
    kept_->put_back([&](const std::string& path) {
      const bool by_tests = !is_deleted(path) && was_written_by_tests(path);
      if (!by_tests && !is_deleted(path)) staying.insert(path);
      return by_tests;
    });
    if (!staying.empty())
      log::info(fmt::format("Written during the re-runs and kept, since it may be your work: {}.",
                            join_some({staying.begin(), staying.end()}, 5, ", ")));
  } catch (const std::runtime_error& error) {
    log::warn(fmt::format("The next run here will put back the files that were set aside. {}",
                          error.what()));
  }
}

void SameStart::recover_after_kill(const fs::path& root, const Environment& environment) {
  const FolderLock lock{starting::lock_for(root), FolderLock::Start::unlocked};
  if (lock.take(FolderLock::Mode::alone, Seconds{5})) KeptFiles::recover(root, environment, true);
}

void SameStart::know_as_outputs(const std::vector<fs::path>& files) {
  for (const fs::path& file : files)
    outputs_.insert(file.lexically_normal().lexically_relative(root()).string());
}

Area SameStart::area_of(const std::string& path, const FileState& state, Area parent) const {
  static const RE2 kept{
      R"(\.(git|hg|svn|jj|hypothesis|jqwik-database|gradle|ccache|m2|npm|pnpm-store)|proptest-regressions|go-build)"};
  static const RE2 installed{
      R"(node_modules|bower_components|site-packages|\.(tox|nox|pixi|yarn))"};
  static const RE2 compiled{
      R"((^|/)(target/(classes|test-classes|maven-status|generated-(test-)?sources)|build/(classes|tmp|kotlin|resources|generated))$)"};
  const std::string_view name = file_name_of(path);
  if (left_alone_.contains(path) || (name.starts_with('.') && RE2::FullMatch(name, kept)))
    return Area::left_alone;
  if (state.kind != Kind::folder) return parent;
  if (RE2::FullMatch(name, kept) || path.ends_with("testdata/rapid")) return Area::left_alone;
  // Tools keep their caches among the packages.
  if (parent == Area::dependencies)
    return starting::parent_of(path).ends_with("node_modules") &&
                   (name == ".cache" || name.starts_with(".vite"))
               ? Area::compiled
               : parent;
  const auto has = [&](const char* file) { return state_of(root() / path / file).has_value(); };
  if ((name == "debug" || name == "release") && has(".fingerprint")) return Area::left_alone;
  if (RE2::FullMatch(name, installed) || path.ends_with("vendor/bundle") || has("pyvenv.cfg") ||
      (name == "vendor" && has("autoload.php")))
    return Area::dependencies;
  return name == "__pycache__" || RE2::PartialMatch(path, compiled) ? Area::compiled : parent;
}

SameStart::Tree SameStart::walk(bool exact) const {
  Tree tree;
  tree.reserve(exact ? start_.size() : 0);
  // The folders above the current path, each as the length of its path and its area.
  std::vector<std::pair<std::size_t, Area>> above;
  std::vector<std::string> closed =
      walk_tree(root(), [&](const std::string& path, const FileState& state) {
        const std::size_t parent = path.rfind('/') + 1;
        while (!above.empty() && above.back().first >= parent) above.pop_back();
        const Area area = area_of(path, state, above.empty() ? Area::project : above.back().second);
        tree.emplace(path, Entry{state, area});
        if (state.kind == Kind::folder) above.emplace_back(path.size(), area);
        return area == Area::project || (exact && area != Area::left_alone);
      });
  for (const std::string& path : closed)
    tree[path] = {.state = {.kind = Kind::folder}, .area = Area::left_alone};

  return tree;
}

void SameStart::copy_files() {
  std::vector<std::pair<std::uint64_t, const std::string*>> wanted;
  for (const auto& [path, entry] : start_) {
    if (entry.area > Area::compiled) continue;
    std::error_code gone;
    if (entry.state.kind == Kind::link) links_[path] = fs::read_symlink(root() / path, gone);
    const auto blob = tracked_.find(path);
    if (entry.state.kind == Kind::file && (blob == tracked_.end() || blob->second.empty()) &&
        (entry.area == Area::project ? !starting::is_object_file(path) : !path.ends_with(".pyc")))
      wanted.emplace_back(entry.state.size, &path);
  }
  std::ranges::sort(wanted);
  wanted.resize(std::min(wanted.size(), starting::kMostCopiedFiles));
  std::ofstream copies{settings_.scratch / "start", std::ios::binary};
  std::uint64_t offset = 0;
  for (const auto& [size, path] : wanted) {
    if (offset + size > starting::kMostCopiedBytes) break;
    try {
      const std::string content = read_file(root() / *path);
      if (content.size() != size) continue;
      copies << content;
      copied_.emplace(*path, std::exchange(offset, offset + size));
    } catch (const Error&) {
      continue;  // The missing copy matters only if the tests change the file.
    }
  }
  // If the copies filled the disk, remove them, or the tests would fail.
  if (copies.flush()) return;
  copied_.clear();
  fs::remove(settings_.scratch / "start");
}

std::optional<std::string> SameStart::old_content(const std::string& path) const {
  const std::uint64_t size = start_.at(path).state.size;
  std::optional<std::string> content;
  if (const auto copy = copied_.find(path); copy != copied_.end()) {
    std::ifstream copies{settings_.scratch / "start", std::ios::binary};
    content.emplace(size, '\0');
    if (!copies.seekg(static_cast<std::streamoff>(copy->second))
             .read(content->data(), static_cast<std::streamsize>(size)))
      return std::nullopt;
  } else if (const auto blob = tracked_.find(path);
             blob != tracked_.end() && !blob->second.empty()) {
    content = git_.checked_out_blob(blob->second, path);
  }
  return content && content->size() == size ? content : std::nullopt;
}

bool SameStart::write_copy(const std::string& path, const fs::path& to) const {
  const FileState& state = start_.at(path).state;
  if (state.kind == Kind::link && links_.contains(path)) {
    fs::create_symlink(links_.at(path), to);
  } else if (state.kind == Kind::folder) {
    fs::create_directory(to);
  } else if (const auto content = state.kind == Kind::file ? old_content(path) : std::nullopt) {
    if (!(std::ofstream{to, std::ios::binary} << *content << std::flush))
      throw Error{fmt::format("Cannot write {}. Is the disk full?", to.string())};
  } else {
    return false;
  }
  copy_attributes(state, to);
  return true;
}

std::vector<SameStart::Change> SameStart::find_changes(const Tree& now, bool exact) const {
  std::map<std::string_view, Change> changes;
  const auto counts = [&](const Entry& entry) {
    return entry.area == Area::project || (exact && entry.area != Area::left_alone);
  };
  for (const auto& [path, entry] : now) {
    const auto old = start_.find(path);
    const Entry* before = old == start_.end() ? nullptr : &old->second;
    if (!counts(entry) || (before != nullptr && before->area == Area::left_alone)) continue;
    const bool is_same =
        before != nullptr && before->state.kind == entry.state.kind &&
        (entry.state.kind == Kind::folder ||
         (before->state.has_same_content(entry.state) &&
          (before->state.touched == entry.state.touched || entry.area != Area::project)));
    if (!is_same) changes[path] = {path, before, &entry};
  }
  for (const auto& [path, entry] : start_) {
    if (!counts(entry) || now.contains(path)) continue;
    // A path in a folder that the walk skipped is not really deleted.
    const auto folder = now.find(std::string{nearest_folder(
        path, [&](std::string_view above) { return now.contains(std::string{above}); })});
    if (folder == now.end() || counts(folder->second)) changes[path] = {path, &entry};
  }

  // Leave a package folder alone if an installer changed it. The tests did not cause that, and
  // undoing only part of it would break the packages.
  std::set<std::string, std::less<>> installed;
  for (const auto& [path, change] : changes) {
    if ((change.now != nullptr ? change.now : change.before)->area != Area::dependencies ||
        !starting::is_installers_record(change.path))
      continue;
    std::string top;
    for (std::string above = change.path; !above.empty(); above = starting::parent_of(above)) {
      const auto old = start_.find(above);
      if (old != start_.end() && old->second.area == Area::dependencies) top = above;
    }
    if (!top.empty()) installed.insert(top);
  }
  std::vector<Change> found;
  for (auto& [path, change] : changes) {
    if (installed.empty() || nearest_folder(path, [&](std::string_view above) {
                               return installed.contains(above);
                             }).empty())
      found.push_back(std::move(change));
  }
  return found;
}

bool SameStart::take_the_checkout() {
  if (kept_ || settings_.disposable) return true;
  if (!lock_.take(FolderLock::Mode::alone, std::chrono::minutes{2})) return false;
  kept_ = std::make_unique<KeptFiles>(root(), settings_.environment);
  return true;
}

/// Notes the files that git tracks now, since the user may switch branches, add a file or edit a
/// submodule while the tests run.
void SameStart::find_users_files(const std::vector<Change>& changes) {
  std::set<std::string_view> repositories;
  for (const Change& change : changes) {
    if (settings_.in_ci || outputs_.contains(change.path) || is_test_output(change.path)) continue;
    repositories.insert(nearest_folder(change.path, [&](std::string_view above) {
      return start_.contains(std::string{above} + "/.git");
    }));
  }
  for (const fs::path folder : repositories) {
    for (const auto& [path, blob] :
         source::Git{root() / folder, settings_.environment}.tracked_blobs())
      tracked_since_.insert((folder / path).string());
  }
}

bool SameStart::is_users(const std::string& path) const {
  // Some projects commit Python's cache by accident. Nobody edits it, and a run rewrites it.
  return !settings_.in_ci && file_name_of(starting::parent_of(path)) != "__pycache__" &&
         (is_tracked(path) || tracked_since_.contains(path) ||
          (starting::is_source_file(path) && std::ranges::binary_search(untracked_, path)));
}

/// Whether only the file's times changed, as after a new hard link or a save without edits.
bool SameStart::is_only_touched(const Change& change) const {
  const auto& [path, before, now] = change;
  if (before == nullptr || now == nullptr || now->state.kind != Kind::file ||
      before->state.kind != Kind::file || before->state.size != now->state.size ||
      before->state.mode != now->state.mode ||
      (before->state.modified != now->state.modified && !is_users(path)))
    return false;
  const std::optional<std::string> old = old_content(path);
  return old ? old == read_file(root() / path) : before->state.has_same_content(now->state);
}

/// Returns why the change cannot be undone, or empty on success.
std::string SameStart::undo(const Change& change, bool by_first_run) {
  const auto& [path, before, now] = change;
  if (is_only_touched(change)) {
    start_.at(path).state = now->state;
    return {};
  }
  if (is_users(path))
    return fmt::format(
        "{} was changed during the run. Outside CI a tracked file or a source file is never "
        "rewound, since the edit may be yours",
        in_backticks(path));
  if (!take_the_checkout()) return "another run is using this checkout";

  const fs::path staging = kept_ ? kept_->staging() : settings_.scratch / "staging";
  remove_tree(staging);
  const bool has_copy = before != nullptr && write_copy(path, staging);
  // A .pyc file needs no copy, since Python recompiles the module as it did in the first run.
  if (before != nullptr && !has_copy && !path.ends_with(".pyc")) {
    if (starting::is_object_file(path) || before->state.kind == Kind::other) return {};
    return fmt::format("{} was changed during the run, and {}", in_backticks(path),
                       before->area == Area::dependencies
                           ? "installed packages are not copied"
                           : "was too large to copy, or could not be copied");
  }
  if (settings_.disposable) {
    if (!remove_tree(root() / path)) return fmt::format("{} is in use", in_backticks(path));
    if (has_copy) move_if_free(staging, root() / path);
  } else {
    if (now == nullptr && by_first_run) kept_->note_deleted_by_first_run(path);
    if (now == nullptr && !by_first_run) ++later_deletions_[path];
    if (now != nullptr)
      kept_->set_aside(path, by_first_run, now->area != Area::project || outputs_.contains(path));
    if (has_copy && !kept_->restore(path))
      return fmt::format("{} is being written", in_backticks(path));
  }
  if (has_copy) start_.at(path).state = state_of(root() / path).value_or(FileState{});
  return {};
}

std::vector<LeftState> SameStart::written() const {
  const Tree now = walk(false);
  std::vector<LeftState> files;
  for (const Change& change : find_changes(now, false)) {
    if (!files.empty() && is_within(change.path, files.back().name)) continue;
    files.push_back({.kind = LeftState::Kind::file,
                     .name = change.path,
                     .is_new = change.before == nullptr,
                     .is_folder = change.now != nullptr && change.now->state.kind == Kind::folder});
  }
  return files;
}

std::string SameStart::rewind(bool exact, const std::optional<std::vector<std::string>>& only) {
  if (!refusal_.empty()) return refusal_;

  const bool by_first_run = !std::exchange(has_rewound_, true);
  const Tree now = walk(exact);
  std::vector<Change> changes = find_changes(now, exact);
  std::erase_if(changes, [&](const Change& change) {
    return only && std::ranges::none_of(*only, [&](const std::string& path) {
             return is_within(change.path, path);
           });
  });
  std::string obstacle;
  const auto note_obstacle = [&](std::string why) {
    if (obstacle.empty()) obstacle = std::move(why);
  };

  // A new folder is moved in one piece, unless it holds something that must stay.
  std::set<std::string, std::less<>> staying;
  const auto stay = [&](std::string path) {
    for (; !path.empty() && staying.insert(path).second; path = starting::parent_of(path)) continue;
  };
  if (!changes.empty()) {
    const std::string prefix = (root() / "").string();
    std::vector<std::string> changed;
    changed.reserve(changes.size());
    for (const Change& change : changes) changed.push_back(change.path);
    for (const std::string& file : files_in_use(root(), changed)) {
      if (file.starts_with(prefix)) stay(file.substr(prefix.size()));
    }
  }
  find_users_files(changes);
  for (const Change& change : changes) {
    if (change.before == nullptr && is_users(change.path)) stay(starting::parent_of(change.path));
  }
  for (const auto& [path, entry] : now) {
    if (entry.area == Area::project || (exact && entry.area != Area::left_alone)) continue;
    stay(path);
    if (file_name_of(path) != ".git" || start_.contains(path)) continue;
    note_obstacle(fmt::format(
        "{} is a repository that appeared during the run, and no repository is ever moved",
        in_backticks(starting::parent_of(path))));
    const std::string repository = starting::parent_of(path);
    std::erase_if(changes, [&](const Change& one) {
      return one.before == nullptr && is_within(one.path, repository);
    });
  }

  count_writes(changes, by_first_run);
  last_was_whole_ = false;
  std::set<std::string, std::less<>> moved;
  for (const Change& change : changes) {
    const bool went_with_its_folder =
        change.before == nullptr && !nearest_folder(change.path, [&](std::string_view above) {
                                       return moved.contains(above);
                                     }).empty();
    if (went_with_its_folder) continue;
    if (change.now != nullptr && staying.contains(change.path)) {
      if (by_first_run) still_first_runs_.insert(change.path);
      continue;
    }
    // Only an exact rewind moves compiled or installed files, so the first such rewind counts them
    // as the first run's.
    const Area area = (change.now != nullptr ? change.now : change.before)->area;
    const bool is_first_runs = by_first_run || (area != Area::project && !has_rewound_exactly_) ||
                               still_first_runs_.erase(change.path) > 0;
    std::string why;
    try {
      why = undo(change, is_first_runs);
    } catch (const std::runtime_error& error) {
      why = fmt::format("{} could not be restored ({})", in_backticks(change.path), error.what());
    }
    if (why.empty()) moved.insert(change.path);
    if (!why.empty() && is_first_runs) still_first_runs_.insert(change.path);
    note_obstacle(std::move(why));
  }
  has_rewound_exactly_ = has_rewound_exactly_ || exact;
  return obstacle;
}

void SameStart::count_writes(const std::vector<Change>& changes, bool by_first_run) {
  if (settings_.disposable) return;
  std::set<std::string> patterns;
  for (const Change& change : changes) {
    if (change.now != nullptr && change.now->area == Area::project)
      patterns.insert(starting::pattern_of(change.path));
  }
  if (!by_first_run) {
    const auto count = [&](Writes& writes) {
      ++writes.rounds;
      writes.whole_rounds += last_was_whole_ ? 1 : 0;
    };
    count(rounds_);
    for (const std::string& pattern : patterns) count(later_writes_[pattern]);
    return;
  }
  if (changes.empty()) return;
  const std::vector<std::string> ignored =
      settings_.in_ci ? std::vector<std::string>{} : git_.ignored_paths();
  const auto is_ignored = [&](std::string_view path) {
    return std::ranges::binary_search(ignored, path);
  };
  for (const Change& change : changes) {
    if (change.now == nullptr) continue;
    // The user may edit ignored files too, such as `.env`.
    const bool may_be_kept = change.before != nullptr && starting::is_for_people(change.path);
    const bool is_output =
        settings_.in_ci || outputs_.contains(change.path) || is_test_output(change.path) ||
        (!may_be_kept &&
         (is_ignored(change.path) || !nearest_folder(change.path, is_ignored).empty()));
    const bool may_be_report =
        !starting::is_for_people(change.path) &&
        (change.before == nullptr || contains(settings_.command, file_name_of(change.path)));
    first_writes_[starting::pattern_of(change.path)] = is_output || may_be_report;
    if (is_output && (settings_.in_ci || change.before == nullptr)) outputs_.insert(change.path);
  }
}

/// We cannot see who wrote a file, so guess: the tests write the same files in every round, and the
/// user does not.
bool SameStart::was_written_by_tests(const std::string& path) const {
  const auto first = first_writes_.find(starting::pattern_of(path));
  const auto later = later_writes_.find(starting::pattern_of(path));
  if (later == later_writes_.end() || contains(path, "__pycache__") ||
      contains(path, ".pytest_cache/"))
    return true;
  if (first == first_writes_.end()) return false;
  const Writes& writes = later->second;
  return settings_.in_ci || (writes.rounds >= 2 && writes.rounds == rounds_.rounds) ||
         (first->second && (writes.rounds >= 2 || (writes.whole_rounds > 0 &&
                                                   writes.whole_rounds == rounds_.whole_rounds)));
}

}  // namespace flaky::workspace
