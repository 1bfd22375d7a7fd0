#include "workspace/other_commit.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <set>

#include "model/test.hpp"
#include "source/source_tree.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/limits.hpp"
#include "support/process.hpp"
#include "support/text.hpp"
#include "workspace/embedded.hpp"

namespace flaky::workspace {
namespace {
namespace beside {

constexpr std::uint64_t kMostBorrowedBytes = 512 * kMegabyte;
constexpr std::size_t kMostFilesAskedFor = 100;
constexpr std::string_view kPythonHelper = "own_environment.py";

/// Replaces the folder `from` with `to` in every path in `text`, except in paths under `spared`.
std::string with_folder(std::string_view text, std::string_view from, std::string_view to,
                        std::string_view spared = {}) {
  const auto is_in_a_name = [&](std::size_t at) {
    return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 ||
                                contains("-_.", text.substr(at, 1)));
  };
  const std::string folded = folded_paths(text);
  const std::string wanted = folded_paths(from);
  std::string changed;
  std::size_t done = 0;
  for (auto at = folded.find(wanted); !from.empty() && at != std::string_view::npos;
       at = folded.find(wanted, at + from.size())) {
    if ((at > 0 && is_in_a_name(at - 1)) || is_in_a_name(at + from.size()) ||
        (!spared.empty() && std::string_view{folded}.substr(at).starts_with(folded_paths(spared))))
      continue;
    const bool is_native = contains(text.substr(at, from.size()), "\\");
    changed.append(text.substr(done, at - done)).append(is_native ? native_text(to) : to);
    done = at + from.size();
  }
  return changed.append(text.substr(done));
}

/// Whether this is a build folder of .NET, Maven, Cargo or Gradle. They build everything from
/// source, and would treat a copy of the user's build as up to date.
bool is_rebuilt(const SameStart::Tree& tree, std::string_view folder) {
  const std::string_view name = file_name_of(folder);
  const std::string above{folder.substr(0, folder.size() - name.size())};
  if (name == "bin" || name == "obj") return tree.contains(above + "obj/project.assets.json");
  if (name != "target" && name != "build") return false;
  return std::ranges::any_of(
      std::array{"pom.xml", "Cargo.toml", "build.gradle", "build.gradle.kts"},
      [&](const char* file) { return tree.contains(above + file); });
}

/// Returns the file's text, or empty if there is no such file.
std::string manifest_in(const fs::path& file) {
  std::error_code absent;
  return is_regular_file(file, absent) ? read_file(file) : "";
}

/// Links Maven's downloads, but copies locally built artifacts, which `setup` may overwrite.
void borrow_maven_repository(const fs::path& users, const fs::path& own) {
  fs::create_directories(own);
  walk_tree(users, [&](const std::string& path, const FileState& state) {
    const fs::path from = users / path;
    if (state.kind == FileState::Kind::folder) return fs::create_directory(own / path);
    if (path.ends_with(".jar") && !contains(path, "SNAPSHOT") &&
        !state_of(from.parent_path().parent_path() / "maven-metadata-local.xml")) {
      link_or_copy(from, own / path);
    } else {
      fs::copy(from, own / path, fs::copy_options::copy_symlinks);
    }
    return false;
  });
}

}  // namespace beside
}  // namespace

OtherCommit::OtherCommit(const SameStart& users, const Revision& revision, Settings settings)
    : users_{users},
      settings_{std::move(settings)},
      root_{settings_.folder / "checkout" / users.root().filename()} {
  clear_last_commit(revision);
  fs::create_directories(root_);
  write_file(settings_.folder / beside::kPythonHelper, embedded_files().at(beside::kPythonHelper));
  for (const auto& [name, value] : settings_.environment.variables)
    environment_.variables[name] = placed(value);
  if (!revision.commit.empty()) check_out(revision);
  find_own_packages();
  borrow_files(revision);
  source::LocalTree tree{root_};
  for (const auto& [path, text] : revision.edits) {
    if (const auto before = tree.read(path); before != text) tree.apply({{path, before, text}});
  }
  if (!settings_.python.empty() && !is_within(settings_.python.string(), users.root().string())) {
    const fs::path own = settings_.folder / "python";
    make_python(settings_.python, own);
    programs_ = {settings_.python.parent_path().string(),
                 (own / kSystem.python_program).parent_path().string()};
    environment_.variables["PATH"] =
        programs_.second + kSystem.list_separator + environment_.get("PATH");
    environment_.variables["VIRTUAL_ENV"] = own.string();
  }
  borrow_neighbours();
  keep_installs_apart();
}

/// Finds installed copies of the project's own packages. Yarn and pnpm install a `file:` dependency
/// as a copy with an identical `package.json`.
void OtherCommit::find_own_packages() {
  const SameStart::Tree& tree = users_.tree();
  for (const auto& [path, entry] : tree) {
    if (file_name_of(path) != "package.json" || !users_.is_tracked(path)) continue;
    if (std::string text = beside::manifest_in(users_.root() / path); contains(text, "\"name\""))
      own_packages_.emplace(std::move(text), fs::path{path}.parent_path());
  }
  std::set<std::uint64_t> sizes;
  for (const auto& [text, folder] : own_packages_) sizes.insert(text.size());
  for (const auto& [path, entry] : tree) {
    if (entry.area == Area::dependencies && path.ends_with("/package.json") &&
        sizes.contains(entry.state.size) &&
        own_packages_.contains(beside::manifest_in(users_.root() / path)))
      copies_.insert(path.substr(0, path.rfind('/')));
  }
}

bool OtherCommit::is_in_copy_of_project(const std::string& path) const {
  const auto is_copy = [this](std::string_view above) { return copies_.contains(above); };
  return !copies_.empty() && !nearest_folder(path, is_copy).empty();
}

/// Links sibling projects, which this one may refer to, as in Go's `replace lib => ../lib`.
void OtherCommit::borrow_neighbours() const {
  std::error_code unreadable;
  for (const fs::path& folder : fs::directory_iterator{users_.root().parent_path(), unreadable}) {
    const auto has = [&](const char* file) { return state_of(folder / file).has_value(); };
    const fs::path link = root_.parent_path() / folder.filename();
    if ((folder / kSystem.python_program).parent_path() == programs_.first) {
      fs::create_symlink(fs::path{programs_.second}.parent_path(), link, unreadable);
    } else if (std::ranges::any_of(std::array{".git", "go.mod", "Cargo.toml", "package.json"},
                                   has)) {
      fs::create_symlink(folder, link, unreadable);
    }
  }
}

/// A bisection checks out many commits in one folder. To save time, keep the tracked files and
/// Python environments, unless `setup` may have changed them.
void OtherCommit::clear_last_commit(const Revision& revision) const {
  if (!state_of(root_)) return;
  std::vector<std::string> environments;
  for (const auto& [path, entry] : users_.tree()) {
    if (path.ends_with("/pyvenv.cfg")) environments.push_back(path.substr(0, path.rfind('/')));
  }
  // Some releases of Git for Windows follow junctions when cleaning, and would delete the user's
  // packages.
  if (!kSystem.is_posix || settings_.has_setup || revision.commit.empty() ||
      state_of(root_ / ".gitmodules") ||
      !source::Git{root_, settings_.environment}.remove_untracked_files(environments)) {
    if (!remove_tree(root_.parent_path())) throw Error{"the last commit's files are still in use"};
    remove_tree(settings_.folder / "python");
  }
}

void OtherCommit::check_out(const Revision& revision) const {
  const source::Git git{users_.root(), settings_.environment};
  if (git.has_or_fetches(revision.commit)) {
    if (git.check_out_to(revision.commit, root_)) return;
    throw Error{"git could not check it out"};
  }
  // If the clone cannot fetch the commit, start from HEAD and download only the changed files.
  if (!revision.read_file || revision.changed_files.size() > beside::kMostFilesAskedFor ||
      !git.check_out_to("HEAD", root_))
    throw Error{"the clone lacks it, and git could not fetch it. Check out more history"};
  source::LocalTree tree{root_};
  std::vector<source::FileEdit> edits;
  for (const std::string& path : revision.changed_files) {
    source::FileEdit edit{
        .path = path, .before = tree.read(path), .after = revision.read_file(path)};
    if (edit.before != edit.after) edits.push_back(std::move(edit));
  }
  tree.apply(edits);
}

void OtherCommit::borrow_files(const Revision& revision) {
  const SameStart::Tree& tree = users_.tree();
  const std::set<std::string_view> changed{revision.changed_files.begin(),
                                           revision.changed_files.end()};
  std::uint64_t bytes = 0;
  for (const auto& [path, entry] : tree) {
    const auto above = tree.find(path.substr(0, path.rfind('/')));
    const bool is_inside =
        contains(path, "/") && above != tree.end() && above->second.area != Area::project;
    const bool is_environment = tree.contains(path + "/pyvenv.cfg");
    if (is_inside || (!is_environment && state_of(root_ / path))) continue;
    if (is_environment) {
      make_python(users_.root() / path / kSystem.python_program, root_ / path);
    } else if (entry.area == Area::dependencies || file_name_of(path) == "node_modules") {
      // tox and nox install the project itself, and make their own environments again.
      if (!path.ends_with(".tox") && !path.ends_with(".nox")) borrow_packages(path);
    } else if (file_name_of(path) == ".hypothesis") {
      fs::create_directories((root_ / path).parent_path());
      fs::copy(users_.root() / path, root_ / path, fs::copy_options::recursive);
    } else if (entry.area == Area::project && entry.state.kind == FileState::Kind::folder) {
      // git has no empty folders, but a test may need one.
      std::error_code unreadable;
      if (fs::is_empty(users_.root() / path, unreadable))
        fs::create_directories(root_ / path, unreadable);
    } else if (entry.area == Area::project && entry.state.kind != FileState::Kind::other &&
               !users_.is_tracked(path) && !changed.contains(path) && !is_test_output(path) &&
               (!settings_.has_setup || revision.commit.empty() ||
                file_name_of(path).starts_with(".env")) &&
               nearest_folder(
                   path, [&](std::string_view folder) { return beside::is_rebuilt(tree, folder); })
                   .empty() &&
               bytes + entry.state.size <= beside::kMostBorrowedBytes) {
      bytes += entry.state.size;
      std::error_code gone;
      fs::create_directories((root_ / path).parent_path(), gone);
      fs::copy(users_.root() / path, root_ / path, fs::copy_options::copy_symlinks, gone);
      copy_attributes(entry.state, root_ / path);
      borrowed_.push_back(path);
    }
  }
}

/// Links each installed package, which is quick. With a `setup`, copies them instead, since it
/// could write through a link.
void OtherCommit::borrow_packages(const std::string& folder) const {
  std::error_code unreadable;
  const fs::path from = fs::canonical(users_.root() / folder, unreadable);
  fs::create_directories(root_ / folder);
  for (const fs::directory_entry& entry : fs::directory_iterator{from, unreadable}) {
    const std::string name = entry.path().filename().string();
    const fs::path to = root_ / folder / name;
    if (name == ".cache" || name.starts_with(".vite")) continue;
    // Composer's loader and programs locate the project from their real path, so copy them.
    const bool finds_the_project =
        file_name_of(folder) == "vendor" && (name == "composer" || name == "bin");
    const auto own = own_packages_.find(beside::manifest_in(entry.path() / "package.json"));
    if (own != own_packages_.end()) {
      fs::create_symlink(root_ / own->second, to);
    } else if (entry.is_symlink()) {
      // A workspace package is a link into the user's checkout, so point it into this checkout.
      const fs::path target = (from / fs::read_symlink(entry.path())).lexically_normal();
      fs::create_symlink(placed(target.string()), to);
    } else if (entry.is_directory() && (name.starts_with('@') || name == ".bin")) {
      borrow_packages(fmt::format("{}/{}", folder, name));
    } else if (entry.is_directory() && !settings_.has_setup && !finds_the_project) {
      fs::create_symlink(entry.path(), to);
    } else {
      fs::copy(entry.path(), to, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    }
  }
}

void OtherCommit::make_python(const fs::path& python, const fs::path& folder) {
  const std::string helper = (settings_.folder / beside::kPythonHelper).string();
  if (state_of(folder / "pyvenv.cfg") ||
      program_output({python.string(), "-B", helper, "make", folder.string()},
                     settings_.environment)) {
    pythons_.push_back(folder / kSystem.python_program);
  } else if (python == settings_.python) {
    throw Error{fmt::format("{} could not make an environment for it", python.string())};
  }
}

void OtherCommit::point_packages_here() {
  for (const auto& entry : fs::directory_iterator{root_.parent_path()}) {
    if (!entry.is_symlink() && entry.path() != root_)
      built_beside_.push_back(entry.path().filename());
  }
  const std::string helper = (settings_.folder / beside::kPythonHelper).string();
  // A failure here is safe: `CodeWatch` notices if the tests load the user's code.
  for (const fs::path& python : pythons_)
    program_output({python.string(), "-B", helper, "point", users_.root().string(), root_.string()},
                   environment_);
}

/// What `setup` or the command builds and installs must not replace what the user's own tests load.
void OtherCommit::keep_installs_apart() {
  const std::string own = (settings_.folder / "installed").string();
  auto& variables = environment_.variables;
  variables["PATH"] = own + "/bin" + kSystem.list_separator + environment_.get("PATH");
  variables["GOBIN"] = own + "/bin";
  variables["CARGO_INSTALL_ROOT"] = variables["npm_config_prefix"] = own;
  // With a shared folder, Cargo would treat the other checkout's build as up to date.
  for (const char* name : {"CARGO_TARGET_DIR", "UV_PROJECT_ENVIRONMENT"}) {
    const std::string shared = environment_.get(name);
    if (fs::path{shared}.is_absolute() && !is_within(fs::path{shared}.string(), root_.string()))
      variables[name] = fmt::format("{}/{}", own, name);
  }
  const auto is_maven = [](const auto& file) { return file_name_of(file.first) == "pom.xml"; };
  std::string repository = environment_.home() + "/.m2/repository";
  RE2::PartialMatch(environment_.get("MAVEN_OPTS"), R"(-Dmaven\.repo\.local=(\S+))", &repository);
  if (std::ranges::none_of(users_.tree(), is_maven) ||
      !(settings_.has_setup || state_of(repository)))
    return;
  beside::borrow_maven_repository(repository, own + "/maven");
  variables["MAVEN_OPTS"] += fmt::format(" -Dmaven.repo.local={}/maven", own);
}

std::string OtherCommit::placed(std::string_view text) const {
  const std::string scratch = settings_.folder.parent_path().string();
  std::string changed = beside::with_folder(text, users_.root().string(), root_.string(), scratch);
  for (const fs::path& name : built_beside_) {
    changed = beside::with_folder(changed, (users_.root().parent_path() / name).string(),
                                  (root_.parent_path() / name).string(), scratch);
  }
  // Redirect only programs that our environment also has, since the user's folder may be /usr/bin.
  const auto& [users, own] = programs_;
  if (!own.empty() && folded_paths(changed).starts_with(folded_paths(users) + "/") &&
      state_of(own + changed.substr(users.size())))
    changed.replace(0, users.size(), own);
  return changed;
}

std::string OtherCommit::as_users(std::string_view text) const {
  return beside::with_folder(text, root_.string(), users_.root().string());
}

}  // namespace flaky::workspace
