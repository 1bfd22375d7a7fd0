#include "github/git_repository.hpp"

#include <fmt/format.h>

#include "github/errors.hpp"
#include "github/git_data.hpp"
#include "net/url.hpp"

namespace flaky::github {
namespace {

template <class Read>
auto reporting_missing_object(const Read& read) {
  try {
    return read();
  } catch (const ApiError& error) {
    if (error.status != 404 && error.status != 422) throw;
    throw publish::MissingObject{error.what()};
  }
}

}  // namespace

std::string GitRepository::default_branch() { return json_text(client_.get(""), "default_branch"); }

std::optional<std::string> GitRepository::branch_head(std::string_view branch) {
  return github::branch_head(client_, branch);
}

std::string GitRepository::required_branch_head(std::string_view branch) {
  if (const auto head = branch_head(branch)) return *head;
  throw Error{fmt::format("{} has no branch {}, or the token lacks `contents: read`.",
                          client_.repository(), branch)};
}

Commit GitRepository::read_commit(const std::string& sha) {
  return reporting_missing_object([&] { return github::read_commit(client_, sha); });
}

std::vector<TreeEntry> GitRepository::read_tree(const std::string& sha) {
  return reporting_missing_object([&] { return github::read_tree(client_, sha); });
}

std::string GitRepository::read_blob(const std::string& sha) {
  return reporting_missing_object([&] { return github::read_blob(client_, sha); });
}

publish::Comparison GitRepository::compare(const std::string& base, const std::string& head) {
  const std::string path =
      fmt::format("compare/{}...{}", net::url_encode(base), net::url_encode(head));
  json::value reply;
  try {
    reply = client_.get(path);
  } catch (const ApiError& error) {
    if (error.status != 404) throw;
    return {.unrelated = error.message.starts_with("No common ancestor")};
  }
  publish::Comparison compared{json_text(reply, "merge_base_commit/sha")};
  for (const json::value& commit : json_array(reply, "commits")) {
    publish::Commit listed{.sha = json_text(commit, "sha"),
                           .message = json_text(commit, "commit/message")};
    for (const json::value& parent : json_array(commit, "parents"))
      listed.parents.push_back(json_text(parent, "sha"));
    compared.commits.push_back(std::move(listed));
  }
  return compared;
}

std::string GitRepository::create_tree(const std::string& base_tree,
                                       const std::vector<TreeChange>& changes) {
  return github::create_tree(client_, base_tree, changes);
}

std::string GitRepository::create_commit(const std::string& message, const std::string& tree,
                                         const std::vector<std::string>& parents) {
  return github::create_commit(client_, message, tree, parents);
}

bool GitRepository::create_branch(std::string_view branch, const std::string& sha) {
  return github::create_branch(client_, branch, sha);
}

bool GitRepository::advance_branch(std::string_view branch, const std::string& sha) {
  return github::advance_branch(client_, branch, sha);
}

void GitRepository::reset_branch(std::string_view branch, const std::string& sha) {
  github::reset_branch(client_, branch, sha);
}

std::string GitRepository::line_url(std::string_view branch, std::string_view path,
                                    std::uint32_t line) const {
  return fmt::format("{}/blob/{}/{}#L{}", page_, net::url_encode_path(branch),
                     net::url_encode_path(path), line);
}

std::string GitRepository::runs_url() const { return page_ + "/actions"; }

}  // namespace flaky::github
