#include "source/git.hpp"

#include <algorithm>
#include <utility>

#include "source/source_tree.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace flaky::source {

Git::Git(fs::path folder, Environment environment)
    : folder_{std::move(folder)}, environment_{std::move(environment)} {
  environment_.variables["GIT_TERMINAL_PROMPT"] = "0";
  environment_.variables["GIT_OPTIONAL_LOCKS"] = "0";  // The tests may be using git too.
}

std::optional<std::string> Git::output(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {"git", "-C", folder_.string()});
  return program_output(std::move(arguments), environment_, std::chrono::minutes{5});
}

std::string Git::line(std::vector<std::string> arguments) const {
  return std::string{trim(output(std::move(arguments)).value_or(""))};
}

bool Git::has_folder() const { return exists(LocalTree{folder_}.repository_root() / ".git"); }

std::string Git::problem() const {
  if (!program_output({"git", "--version"}, environment_))
    return "git is not installed, or not on the PATH.";
  if (!has_folder()) return "This folder is not in a git clone.";
  if (output({"rev-parse", "--git-dir"})) return "The clone has no commit yet.";
  return "git refuses to read this clone; `git status` says why. If another user owns it, add it "
         "to git's safe.directory.";
}

std::string Git::commit_of(const std::string& revision) const {
  return line({"rev-parse", "--quiet", "--verify", "--end-of-options", revision + "^{commit}"});
}

std::string Git::branch() const { return line({"branch", "--show-current"}); }

std::string Git::default_branch() const {
  constexpr std::string_view kRemote = "refs/remotes/origin/";
  const std::string head = line({"symbolic-ref", "--quiet", std::string{kRemote} + "HEAD"});
  if (head.starts_with(kRemote)) return head.substr(kRemote.size());
  for (const char* name : {"main", "master"}) {
    if (!commit_of(name).empty() || !commit_of(std::string{"origin/"} + name).empty()) return name;
  }
  return {};
}

std::string Git::fetch_default_branch() const {
  constexpr std::string_view kStart = "ref: refs/heads/";
  const std::string head = line({"ls-remote", "--symref", "origin", "HEAD"});
  if (!head.starts_with(kStart)) return {};
  return head.substr(kStart.size(), head.find('\t') - kStart.size());
}

std::vector<std::string> Git::parents() const {
  constexpr std::string_view kParent = "parent ";
  const std::string commit = line({"cat-file", "commit", "HEAD"});
  std::vector<std::string> found;
  for (const std::string_view header :
       split(std::string_view{commit}.substr(0, commit.find("\n\n")), '\n')) {
    if (header.starts_with(kParent)) found.emplace_back(header.substr(kParent.size()));
  }
  return found;
}

std::vector<LoggedCommit> Git::first_parents(const std::string& newest, const std::string& other,
                                             std::size_t most) const {
  std::vector<std::string> command{"log",
                                   "--first-parent",
                                   "--no-show-signature",
                                   "--no-renames",
                                   "--name-only",
                                   "--relative",
                                   "-z",
                                   "--format=%x01%H%x00%P%x00%aN%x00%s",
                                   "--max-count=" + std::to_string(most),
                                   "--end-of-options",
                                   newest};
  if (!other.empty()) command.push_back("^" + other);
  command.emplace_back("--");
  const std::string log = output(std::move(command)).value_or("");
  std::vector<LoggedCommit> commits;
  for (const std::string_view entry : split(log, '\x01')) {
    const std::vector<std::string_view> fields = split(entry, '\0');
    if (fields.size() < 4) continue;
    LoggedCommit& commit = commits.emplace_back(LoggedCommit{.id = std::string{fields[0]},
                                                             .author = clean_line(fields[2]),
                                                             .subject = clean_line(fields[3])});
    for (const std::string_view parent : split(fields[1], ' ')) commit.parents.emplace_back(parent);
    for (auto path = fields.begin() + 4; path != fields.end(); ++path)
      commit.paths.emplace_back(trim(*path));
  }
  std::ranges::reverse(commits);
  return commits;
}

bool Git::has_text(const std::string& commit, const std::string& text,
                   const std::string& pattern) const {
  return output({"grep", "--quiet", "--fixed-strings", "-e", text, commit, "--", ":/" + pattern})
      .has_value();
}

bool Git::is_shallow() const { return line({"rev-parse", "--is-shallow-repository"}) == "true"; }

void Git::deepen(std::size_t commits) const {
  if (is_shallow())
    std::ignore = output({"fetch", "--quiet", "--no-tags", "--no-recurse-submodules",
                          "--deepen=" + std::to_string(commits), "origin", commit_of("HEAD")});
}

std::string Git::merge_base(const std::string& revision, bool fetch) const {
  for (const std::string& name : {revision, "origin/" + revision}) {
    std::string found = line({"merge-base", "--end-of-options", "HEAD", name});
    if (!found.empty()) return found;
  }
  return fetch ? fetch_merge_base(revision) : "";
}

std::string Git::fetch_merge_base(const std::string& revision) const {
  const std::string remote_name = revision.starts_with("origin/") ? revision.substr(7) : revision;
  const bool shallow = is_shallow();
  for (const char* depth : {"--deepen=50", "--deepen=1000", "--unshallow"}) {
    std::vector<std::string> command{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules"};
    if (shallow) command.emplace_back(depth);
    command.insert(command.end(), {"--end-of-options", "origin", remote_name});
    // Try with HEAD first, since a pull request's merge commit is on no branch. That fails if HEAD
    // is a local commit, so then try without.
    std::vector<std::string> with_head = command;
    with_head.push_back(commit_of("HEAD"));
    if (!output(with_head) && !output(command)) break;
    if (std::string found = line({"merge-base", "HEAD", "FETCH_HEAD"}); !found.empty() || !shallow)
      return found;
  }
  return {};
}

std::optional<std::string> Git::diff(const std::vector<std::string>& commits) const {
  std::vector<std::string> command{"diff",          "--no-color",      "--no-ext-diff",
                                   "--no-textconv", "--relative",      "--find-renames",
                                   "--unified=0",   "--src-prefix=a/", "--dst-prefix=b/"};
  command.insert(command.end(), commits.begin(), commits.end());
  command.emplace_back("--");
  return output(std::move(command));
}

std::optional<std::string> Git::diff_since(const std::string& commit) const {
  return diff({commit});
}

std::optional<std::string> Git::diff_between(const std::string& before,
                                             const std::string& after) const {
  return diff({before, after});
}

std::vector<std::string> Git::listed_paths(std::vector<std::string> arguments) const {
  const std::string listed = output(std::move(arguments)).value_or("");
  std::vector<std::string> paths;
  for (const std::string_view path : split(listed, '\0')) {
    if (!path.empty()) paths.emplace_back(path);
  }
  std::ranges::sort(paths);
  return paths;
}

std::vector<std::string> Git::files_at(const std::string& commit) const {
  return listed_paths({"ls-tree", "-r", "--name-only", "-z", commit});
}

std::vector<std::string> Git::paths_changed_since(const std::string& commit) const {
  return listed_paths(
      {"-c", "diff.relative=false", "diff", "--name-only", "--no-renames", "-z", commit, "--"});
}

std::vector<std::string> Git::untracked_files() const {
  return listed_paths({"ls-files", "--others", "--exclude-standard", "-z"});
}

std::vector<std::string> Git::ignored_paths() const {
  std::vector<std::string> paths = listed_paths(
      {"ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"});
  for (std::string& path : paths) {
    if (path.ends_with('/')) path.pop_back();
  }
  std::ranges::sort(paths);
  return paths;
}

std::unordered_map<std::string, std::string> Git::tracked_blobs() const {
  std::unordered_map<std::string, std::string> blobs;
  // An entry is "H 100644 BLOB 0<tab>PATH". Any tag but H means that git may miss changes to the
  // file.
  const std::string listed = output({"ls-files", "--stage", "-v", "-z"}).value_or("");
  for (const std::string_view entry : split(listed, '\0')) {
    const auto tab = entry.find('\t');
    const auto fields = split(entry.substr(0, tab), ' ');
    if (fields.size() == 4)
      blobs.emplace(entry.substr(tab + 1),
                    fields[0] == "H" && fields[1].starts_with("100") ? fields[2] : "");
  }
  const auto modified =
      output({"diff-files", "--name-only", "--relative", "--ignore-submodules", "-z"});
  if (!modified) {
    for (auto& [path, blob] : blobs) blob.clear();
    return blobs;
  }
  for (const std::string_view path : split(*modified, '\0')) {
    if (!path.empty()) blobs[std::string{path}].clear();
  }
  return blobs;
}

std::optional<std::string> Git::checked_out_blob(const std::string& blob,
                                                 const std::string& path) const {
  return output({"cat-file", "--filters", "--path=" + path, blob});
}

bool Git::has_or_fetches(const std::string& commit) const {
  if (!commit_of(commit).empty()) return true;
  std::vector<std::string> command{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules"};
  if (line({"rev-parse", "--is-shallow-repository"}) == "true") command.emplace_back("--depth=1");
  command.insert(command.end(), {"--end-of-options", "origin", commit});
  return output(command) && !commit_of(commit).empty();
}

bool Git::check_out_to(const std::string& commit, const fs::path& folder) const {
  const std::string id = commit_of(commit);
  const fs::path own = folder / ".git";
  const fs::path shared = folder_ / line({"rev-parse", "--git-common-dir"});
  if (id.empty() || !output({"init", "--quiet", "--template=", folder.string()})) return false;
  write_file(own / "objects/info/alternates", (shared / "objects").string() + "\n");
  write_file(own / "HEAD", id + "\n");
  // A build may take its version from the tags.
  write_file(
      own / "packed-refs",
      output({"for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"}).value_or(""));
  if (exists(shared / "shallow")) write_file(own / "shallow", read_file(shared / "shallow"));
  // Check out through this clone, which has the filters and can fetch what a partial clone lacks.
  Git writer = *this;
  writer.environment_.variables["GIT_INDEX_FILE"] = (own / "index").string();
  if (!writer.output({"--work-tree=" + folder.string(), "-c", "core.splitIndex=false", "-c",
                      "core.fsmonitor=false", "read-tree", "--reset", "-u",
                      "--no-recurse-submodules", id}))
    return false;
  if (!exists(folder / ".gitmodules")) return true;
  for (const std::string& entry : listed_paths({"ls-tree", "-r", "-z", id})) {
    const auto tab = entry.find('\t');
    const std::string path = entry.substr(tab + 1);
    if (!entry.starts_with("160000 commit ") || !exists(folder_ / path / ".git")) continue;
    const Git submodule{folder_ / path, environment_};
    const std::string wanted{split(std::string_view{entry}.substr(0, tab), ' ').back()};
    if (!submodule.has_or_fetches(wanted) || !submodule.check_out_to(wanted, folder / path))
      return false;
  }
  return true;
}

bool Git::remove_untracked_files(const std::vector<std::string>& but) const {
  // Name both folders, so that git can never clean an enclosing repository by mistake.
  std::vector<std::string> arguments{"--git-dir=" + (folder_ / ".git").string(),
                                     "--work-tree=" + folder_.string(), "clean", "-ffdxq"};
  for (const std::string& folder : but) arguments.push_back("--exclude=/" + folder);
  return output(arguments).has_value();
}

std::optional<std::string> Git::file_at(const std::string& commit, std::string_view path) const {
  if (auto text = output({"cat-file", "blob", commit + ":./" + std::string{path}})) return text;
  // A partial or damaged clone can lack the content of a file that the commit has.
  if (output({"ls-tree", commit, "--", std::string{path}}) == "") return std::nullopt;
  throw Error{"git could not read " + std::string{path} + " of commit " + commit + "."};
}

}  // namespace flaky::source
