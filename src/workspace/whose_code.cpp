#include "workspace/whose_code.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <fstream>
#include <limits>

#include "model/test.hpp"
#include "support/filesystem.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace flaky::workspace {
namespace {
namespace watching {

/// Whether the file configures the job, machine or database that the change and the base share.
bool is_shared_config(const std::string& path) {
  static const RE2 surrounding{
      R"(^\.(github/(workflows|actions)|circleci|buildkite|gitlab|devcontainer)/|(^|/)(migrations?|migrate|alembic|requirements|reqs|deps)/|)"
      R"((^|/)(\.gitlab-ci\.yml|Jenkinsfile.*|azure-pipelines.*|.*(Docker|Container)file.*|(docker-)?compose.*\.ya?ml|)"
      R"(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-.*\.yaml|.*\.lockb?|pyproject\.toml|setup\.(py|cfg)|.*(requirements|constraints).*\.(txt|in)|)"
      R"(Pipfile|environment\.ya?ml|go\.(mod|sum|work)|Cargo\.toml|pom\.xml|.*\.gradle(\.kts)?|libs\.versions\.toml|Gemfile|.*\.gemspec|composer\.json|)"
      R"(\.(tool-versions|nvmrc|\w+-version|envrc|env.*)|\.?mise\.toml|rust-toolchain.*|(schema|structure)\.(rb|sql|prisma))$)"};
  return RE2::PartialMatch(path, surrounding);
}

/// Whether this is a document or a tool's settings, from which no step builds anything.
bool is_note(const ChangedFile& file) {
  static const RE2 note{
      R"(^([^/]*\.(md|rst|adoc)|\.github/.*|(?i:readme|change|history|news|licen[cs]e|copying|notice|authors|contribut|security|codeowners)\w*(\.txt)?)$|)"
      R"((^|/)(README[^/]*|CHANGELOG[^/]*|\.(git\w*|mailmap|editorconfig|pre-commit-.*|readthedocs.*|(eslint|prettier|golangci|markdownlint|codecov|rubocop|flake8)[^/]*))$)"};
  return !file.is_script && RE2::PartialMatch(file.path, note);
}

bool is_test_or_example(const std::string& path) {
  static const RE2 named{
      R"((^|/)(docs?|examples?|bench(marks?)?)/|(^|/)(test_[^/]*|conftest\.py)$|[._](test|spec)\.\w+$)"};
  return RE2::PartialMatch(path, named);
}

/// Whether the file can affect a test only if the run reads it, or something built from it. A
/// script among the tests does not qualify: it may have run earlier, say to fill a database.
bool acts_only_when_read(const ChangedFile& file) {
  static const RE2 passive{
      R"((^|/)(tests?|testdata|spec|__tests__|changelog\.d|\.changeset)/|\.(md|rst|adoc|txt|png|jpe?g|gif|svg|pyi)$)"};
  if (is_note(file) || is_test_or_example(file.path)) return true;
  return !file.is_script && !file.path.ends_with("CMakeLists.txt") &&
         (file.is_untracked || RE2::PartialMatch(file.path, passive));
}

bool looks_like_script(const fs::path& file) {
  static const RE2 has_main{R"(__name__ *== *.__main__|require\.main *===? *module)", RE2::Latin1};
  if (file.extension() == ".sh" || file.extension() == ".sql") return true;
  std::error_code absent;
  const bool is_code = file.extension() == ".py" || is_script_file(file.string());
  if (!is_regular_file(file, absent)) return false;
  std::string text(100'000, '\0');
  std::ifstream{file, std::ios::binary}.read(text.data(), std::ssize(text));
  return text.starts_with("#!") || (is_code && RE2::PartialMatch(text, has_main));
}

/// Whether the file is written by hand, or by an installer from the project's manifest alone.
bool is_no_build_product(const std::string& path) {
  static const RE2 plain{
      R"(\.(egg|dist)-info/|(^|/)(_?_?version_?_?\.py|\.env[^/]*|go\.work(\.sum)?|\.npmrc|\.\w+-versions?)$|[.-]lock(\.json|\.yaml)?$)"};
  return RE2::PartialMatch(path, plain);
}

/// Maps bytecode to its source file, since Python opens only the bytecode of a compiled module.
fs::path source_of(const fs::path& file) {
  if (file.parent_path().filename() != "__pycache__") return file;
  const std::string name = file.filename().string();
  return file.parent_path().parent_path() / (name.substr(0, name.find('.')) + ".py");
}

/// Whether the tests loaded a file of the same type from the same folder. If so, that folder's code
/// comes from this checkout, and `file` was simply not needed.
bool has_loaded_sibling(const ChangedFile& file, const std::set<std::string>& read) {
  const fs::path kind = fs::path{file.path}.extension();
  return !file.is_script && !kind.empty() && std::ranges::any_of(read, [&](const fs::path& other) {
    return other.extension() == kind && other.parent_path() == file.folder &&
           !is_test_or_example(other);
  });
}

}  // namespace watching
}  // namespace

BaseStatus judge_reads(const std::vector<ChangedFile>& changed_files, const Reads& reads) {
  using namespace watching;
  const auto doubt = [](std::string why, bool is_seen = false) {
    return BaseStatus{Control::may_run_change, std::move(why), is_seen};
  };
  if (!reads.complete) return doubt("the system could not tell which files its tests read");
  for (const ChangedFile& file : changed_files) {
    if (reads.users.contains(file.path))
      return doubt(fmt::format("its tests read this change's {}", in_backticks(file.path)), true);
  }
  const auto product = std::ranges::find_if_not(reads.products, is_no_build_product);
  if (product != reads.products.end() && !std::ranges::all_of(changed_files, is_note)) {
    return doubt(fmt::format("its tests read {}, which may be built from this change. {}",
                             in_backticks(*product),
                             reads.has_run_setup ? "`setup` must build what they read there"
                                                 : "A `setup` command can build it there"),
                 true);
  }
  if (reads.has_users_server && !std::ranges::all_of(changed_files, acts_only_when_read))
    return doubt("a server is running from this change's checkout, and its tests may use it");
  for (const ChangedFile& file : changed_files) {
    if (is_shared_config(file.path) || acts_only_when_read(file) || reads.own.contains(file.path) ||
        has_loaded_sibling(file, reads.own))
      continue;
    if (!reads.has_run_whole) return {Control::unconfirmed};
    return doubt(
        fmt::format("nothing there read {}, so this change's version may have been installed or "
                    "run by an earlier step{}",
                    in_backticks(file.path),
                    reads.has_run_setup ? "" : ". A `setup` command can do that step there"));
  }
  if (const auto shared = std::ranges::find_if(changed_files, is_shared_config, &ChangedFile::path);
      shared != changed_files.end()) {
    return {
        Control::other_surroundings,
        fmt::format("this change edits {}, which may shape both runs", in_backticks(shared->path))};
  }
  return {};
}

CodeWatch::CodeWatch(const SameStart& users, const OtherCommit& other,
                     const std::vector<std::string>& changed_files,
                     const OutsideCode::Settings& outside)
    : users_{users}, other_{other}, outside_{outside} {
  const auto watch_both = [&](const fs::path& folder) {
    for (const fs::path& root : {users.root(), other.root()})
      folders_.insert({root / folder, root / folder / "__pycache__"});
  };
  for (const std::string& path : changed_files) {
    const auto entry = users.tree().find(path);
    const bool is_untracked = entry != users.tree().end() && !users.is_tracked(path);
    // Skip installed files, which show up as changes if the clone does not ignore them.
    if (is_untracked && (entry->second.area != Area::project || contains(path, "-info/"))) continue;
    const auto is_in_other = [&](std::string_view above) {
      return state_of(other.root() / above).has_value();
    };
    changed_files_.push_back({path, std::string{nearest_folder(path, is_in_other)},
                              watching::looks_like_script(users.root() / path), is_untracked});
    changed_paths_.insert(path);
    changed_names_.emplace(file_name_of(path));
    watch_both(fs::path{path}.parent_path());
    watch_both(changed_files_.back().folder);
  }
  for (const auto& [path, entry] : users.tree()) {
    if (entry.state.kind != FileState::Kind::file) continue;
    const bool is_of_changed_submodule = path_of(path, "") != path;
    const bool is_product =
        entry.area == Area::dependencies
            ? other.is_in_copy_of_project(path)
            : entry.area != Area::left_alone && !users.is_tracked(path) && !is_test_output(path);
    if (is_product || is_of_changed_submodule) watch_both(fs::path{path}.parent_path());
    if (is_product) products_.insert(users.root() / path);
  }
  for (const std::string& path : other.borrowed()) add_product(other.root() / path);
  if (kSystem.sees_reads) add_outside_products();
}

void CodeWatch::add_product(const fs::path& file) {
  products_.insert(file);
  folders_.insert({file.parent_path(), file.parent_path() / "__pycache__"});
}

/// Watches the outside files that may come from the change: builds that are newer than the change,
/// and copies with a changed file's name and size.
void CodeWatch::add_outside_products() {
  std::int64_t oldest = std::numeric_limits<std::int64_t>::max();
  std::set<std::pair<std::string_view, std::uint64_t>> sources;
  for (const ChangedFile& file : changed_files_) {
    // For a deleted file use its folder's time, which the deletion updated.
    auto state = state_of(users_.root() / file.path);
    if (state && state->size > 0) sources.emplace(file_name_of(file.path), state->size);
    if (!state) state = state_of((users_.root() / file.path).parent_path());
    if (state) oldest = std::min(oldest, state->modified);
  }
  outside_files_ = outside_.find(changed_names_);
  for (const auto& [file, state] : outside_files_) {
    const std::string_view name = file_name_of(file);
    const bool is_built = !changed_names_.contains(name) || (state.mode & 0111U) != 0;
    if (sources.contains({name, state.size}) || (is_built && state.modified >= oldest))
      add_product(file);
  }
}

void CodeWatch::start() {
  watch_ = std::make_unique<ReadWatch>();
  for (const fs::path& folder : folders_) watch_->add(folder);
}

std::set<fs::path> CodeWatch::opened_files() {
  const auto opened = watch_->finish();
  reads.complete = reads.complete && opened;
  std::set<fs::path> files;
  for (const fs::path file : opened.value_or(std::set<std::string>{}))
    files.insert(watching::source_of(file.lexically_normal()));
  return files;
}

std::string CodeWatch::path_of(const fs::path& file, const fs::path& root) const {
  const std::string path = (root.empty() ? file : file.lexically_relative(root)).string();
  const std::string_view submodule =
      nearest_folder(path, [&](std::string_view above) { return changed_paths_.contains(above); });
  return submodule.empty() ? path : std::string{submodule};
}

void CodeWatch::finish_setup() {
  finish_on_other();
  reads.has_run_setup = true;
  if (!kSystem.sees_reads) return;
  for (const auto& [file, state] : outside_.find(changed_names_)) {
    const auto before = outside_files_.find(file);
    if (before != outside_files_.end() && before->second.has_same_content(state)) continue;
    if (written_by_setup_.empty()) {
      log::warn(
          fmt::format("`setup` has written {}, which is outside the base's checkout. If your own "
                      "tests or later "
                      "steps use it, they now get the base's.",
                      file));
    }
    add_product(file);
    products_.erase(file);
    reads.products.erase(file);
    written_by_setup_.insert(file);
  }
}

void CodeWatch::finish_on_other() {
  for (const fs::path& file : opened_files()) {
    const bool is_own = is_within(file.string(), other_.root().string());
    const bool is_users = is_within(file.string(), users_.root().string());
    const std::string path =
        is_own || is_users ? path_of(file, is_own ? other_.root() : users_.root()) : file.string();
    if (is_own || is_users) (is_own ? reads.own : reads.users).insert(path);
    if (!products_.contains(file)) continue;
    // A borrowed file that was rebuilt there no longer holds the user's code.
    const auto now = state_of(file);
    const auto lent = users_.tree().find(path);
    if (!is_own || lent == users_.tree().end() ||
        (now && now->modified == lent->second.state.modified))
      reads.products.insert(path);
  }
}

std::string CodeWatch::finish_on_users() {
  std::string taken;
  for (const fs::path& file : opened_files()) {
    if (written_by_setup_.contains(file)) taken = file.string();
    if (is_within(file.string(), other_.root().string())) taken = path_of(file, other_.root());
    const std::string path = path_of(file, users_.root());
    if (changed_paths_.contains(path) && !state_of(other_.root() / path)) reads.own.insert(path);
  }
  return taken;
}

}  // namespace flaky::workspace
