#include "github/git_repository.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "crypto/crypto.hpp"
#include "net/url.hpp"
#include "support/ranges.hpp"
#include "support/text.hpp"
#include "support/timestamps.hpp"

namespace flaky::github {
namespace {

std::string object_id(const json::value& reply) {
  std::string sha = json_text(reply, "sha");
  if (sha.empty()) throw Error{"GitHub's reply names no Git object."};
  return sha;
}

std::string branch_path(std::string_view branch) {
  return "git/refs/heads/" + net::url_encode_path(branch);
}

std::string create_blob(Client& client, std::string_view bytes) {
  return object_id(client.post(
      "git/blobs", json::object{{"content", base64_encode(bytes)}, {"encoding", "base64"}}));
}

/// Whether the bytes can travel as a JSON string.
bool survives_json(std::string_view bytes) {
  return !contains(bytes, {"\0", 1}) &&
         json_or_null(json::serialize(json::string{bytes})).is_string();
}

json::object tree_item(Client& client, const source::TreeChange& change) {
  const char* const type = change.mode == "160000"   ? "commit"
                           : change.mode == "040000" ? "tree"
                                                     : "blob";
  json::object item{{"path", change.path}, {"mode", change.mode}, {"type", type}};
  if (change.content && survives_json(*change.content)) {
    item["content"] = *change.content;
  } else if (change.content) {
    item["sha"] = create_blob(client, *change.content);
  } else if (change.sha.empty()) {
    item["sha"] = nullptr;
  } else {
    item["sha"] = change.sha;
  }
  return item;
}

bool says(const ApiError& error, std::string_view words) {
  return contains(lowercase(error.message), words);
}

json::value get_object(Client& client, const std::string& path) {
  try {
    return client.get(path);
  } catch (const ApiError& error) {
    if (error.status != 404 && error.status != 422) throw;
    throw source::MissingObject{error.what()};
  }
}

std::vector<std::string> parents_of(const json::value& commit) {
  return transformed(json_array(commit, "parents"), object_id);
}

}  // namespace

std::string GitRepository::default_branch() { return json_text(client_.get(""), "default_branch"); }

std::optional<std::string> GitRepository::branch_head(std::string_view branch) {
  // An empty repository answers 409.
  const auto ref = client_.find("git/ref/heads/" + net::url_encode_path(branch), {404, 409});
  return ref ? std::optional{object_id(json_at(*ref, "object"))} : std::nullopt;
}

std::string GitRepository::required_branch_head(std::string_view branch) {
  if (const auto head = branch_head(branch)) return *head;
  throw Error{fmt::format("{} has no branch {}, or the token lacks `contents: read`.",
                          client_.repository(), branch)};
}

source::Commit GitRepository::read_commit(const std::string& sha) {
  const json::value reply = get_object(client_, "git/commits/" + net::url_encode(sha));
  return {
      .sha = sha,
      .tree = object_id(json_at(reply, "tree")),
      .parents = parents_of(reply),
      .message = json_text(reply, "message"),
      .committed_at = parse_timestamp(json_text(reply, "committer/date")).value_or(Timestamp{})};
}

std::vector<source::TreeEntry> GitRepository::read_tree(const std::string& sha) {
  std::vector<source::TreeEntry> entries;
  std::vector<source::TreeEntry> folders{{.sha = std::string{sha}}};
  while (!folders.empty()) {
    const source::TreeEntry folder = std::move(folders.back());
    folders.pop_back();
    const std::string path = "git/trees/" + net::url_encode(folder.sha);
    json::value reply = get_object(client_, path + "?recursive=1");
    const bool whole = !json_flag(reply, "truncated");
    if (!whole) reply = get_object(client_, path);
    for (const json::value& item : json_array(reply, "tree")) {
      source::TreeEntry entry{.path = folder.path + json_text(item, "path"),
                              .mode = json_text(item, "mode"),
                              .sha = json_text(item, "sha")};
      if (json_text(item, "type") != "tree") {
        entries.push_back(std::move(entry));
      } else if (!whole) {
        folders.push_back({.path = entry.path + "/", .sha = entry.sha});
      }
    }
  }
  std::ranges::sort(entries, {}, &source::TreeEntry::path);
  return entries;
}

std::string GitRepository::read_blob(const std::string& sha) {
  const json::value blob = get_object(client_, "git/blobs/" + net::url_encode(sha));
  const std::string content = json_text(blob, "content");
  return json_text(blob, "encoding") == "utf-8" ? content : base64_decode(content);
}

std::optional<std::string> GitRepository::read_file(std::string_view path, std::string_view ref,
                                                    std::string_view fallback_ref) {
  std::optional<json::value> file;
  for (const std::string_view tried : {ref, fallback_ref}) {
    try {
      file = client_.get(
          fmt::format("contents/{}?ref={}", net::url_encode_path(path), net::url_encode(tried)));
    } catch (const ApiError& error) {
      if (error.status != 404) throw;
      if (error.message.starts_with("No commit found") && !fallback_ref.empty()) continue;
    }
    break;
  }
  if (!file || !file->is_object()) return std::nullopt;
  const std::string type = json_text(*file, "type");
  if (!type.empty() && type != "file") return std::nullopt;
  // Above 1 MB, the reply leaves the content out.
  if (json_text(*file, "encoding") == "none") return read_blob(object_id(*file));
  return base64_decode(json_text(*file, "content"));
}

source::Comparison GitRepository::compare(const std::string& base, const std::string& head) {
  const std::string path =
      fmt::format("compare/{}...{}", net::url_encode(base), net::url_encode(head));
  json::value reply;
  try {
    reply = client_.get(path);
  } catch (const ApiError& error) {
    if (error.status != 404) throw;
    return {.unrelated = error.message.starts_with("No common ancestor")};
  }
  source::Comparison compared{json_text(reply, "merge_base_commit/sha")};
  for (const json::value& commit : json_array(reply, "commits")) {
    compared.commits.push_back({.sha = json_text(commit, "sha"),
                                .parents = parents_of(commit),
                                .message = json_text(commit, "commit/message")});
  }
  return compared;
}

std::string GitRepository::create_tree(const std::string& base_tree,
                                       const std::vector<source::TreeChange>& changes) {
  json::object body;
  body["tree"] = json_list(changes, [&](const auto& change) { return tree_item(client_, change); });
  if (!base_tree.empty()) body["base_tree"] = base_tree;
  return object_id(client_.post("git/trees", body));
}

std::string GitRepository::create_commit(const std::string& message, const std::string& tree,
                                         const std::vector<std::string>& parents) {
  return object_id(client_.post(
      "git/commits",
      json::object{{"message", message}, {"tree", tree}, {"parents", json::value_from(parents)}}));
}

bool GitRepository::create_branch(std::string_view branch, const std::string& sha) {
  try {
    client_.post("git/refs",
                 json::object{{"ref", "refs/heads/" + std::string{branch}}, {"sha", sha}});
    return true;
  } catch (const ApiError& error) {
    if (error.status != 422 || !says(error, "already exists")) throw;
    // Our own first attempt may have created the branch, and its reply was lost.
    return branch_head(branch) == sha;
  }
}

bool GitRepository::advance_branch(std::string_view branch, const std::string& sha) {
  try {
    client_.patch(branch_path(branch), json::object{{"sha", sha}, {"force", false}});
    return true;
  } catch (const ApiError& error) {
    const bool lost_race = says(error, "fast forward") || says(error, "fast-forward") ||
                           says(error, "does not exist") || says(error, "cannot be updated") ||
                           says(error, "cannot lock");
    if ((error.status != 422 && error.status != 409) || !lost_race) throw;
    return false;
  }
}

void GitRepository::reset_branch(std::string_view branch, const std::string& sha) {
  client_.patch(branch_path(branch), json::object{{"sha", sha}, {"force", true}});
}

std::string GitRepository::line_url(std::string_view branch, std::string_view path,
                                    std::uint32_t line) const {
  return fmt::format("{}/blob/{}/{}#L{}", page_, net::url_encode_path(branch),
                     net::url_encode_path(path), line);
}

std::string GitRepository::runs_url() const { return page_ + "/actions"; }

}  // namespace flaky::github
