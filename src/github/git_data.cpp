#include "github/git_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "crypto/base64.hpp"
#include "github/errors.hpp"
#include "net/url.hpp"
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

/// Whether the bytes can travel as a JSON string.
bool survives_json(std::string_view bytes) {
  boost::system::error_code invalid;
  const json::value copy = json::parse(json::serialize(json::string{bytes}), invalid);
  return !invalid && !contains(bytes, {"\0", 1});
}

json::object tree_item(Client& client, const TreeChange& change) {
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

}  // namespace

std::optional<std::string> branch_head(Client& client, std::string_view branch) {
  try {
    const auto ref = client.find("git/ref/heads/" + net::url_encode_path(branch));
    if (ref) return object_id(json_at(*ref, "object"));
  } catch (const ApiError& error) {
    if (error.status != 409) throw;
  }
  return std::nullopt;
}

Commit read_commit(Client& client, std::string_view sha) {
  const json::value reply = client.get("git/commits/" + net::url_encode(sha));
  Commit commit{
      .sha = std::string{sha},
      .tree = object_id(json_at(reply, "tree")),
      .message = json_text(reply, "message"),
      .committed_at = parse_timestamp(json_text(reply, "committer/date")).value_or(Timestamp{})};
  for (const json::value& parent : json_array(reply, "parents")) {
    commit.parents.push_back(object_id(parent));
  }
  return commit;
}

std::vector<TreeEntry> read_tree(Client& client, std::string_view sha) {
  std::vector<TreeEntry> entries;
  std::vector<TreeEntry> folders{{.sha = std::string{sha}}};
  while (!folders.empty()) {
    const TreeEntry folder = std::move(folders.back());
    folders.pop_back();
    const std::string path = "git/trees/" + net::url_encode(folder.sha);
    json::value reply = client.get(path + "?recursive=1");
    const bool whole = !json_flag(reply, "truncated");
    if (!whole) reply = client.get(path);
    for (const json::value& item : json_array(reply, "tree")) {
      TreeEntry entry{.path = folder.path + json_text(item, "path"),
                      .mode = json_text(item, "mode"),
                      .sha = json_text(item, "sha"),
                      .size = static_cast<std::uint64_t>(json_integer(item, "size").value_or(0))};
      if (json_text(item, "type") != "tree") {
        entries.push_back(std::move(entry));
      } else if (!whole) {
        folders.push_back({.path = entry.path + "/", .sha = entry.sha});
      }
    }
  }
  std::ranges::sort(entries, {}, &TreeEntry::path);
  return entries;
}

std::string read_blob(Client& client, std::string_view sha) {
  const json::value blob = client.get("git/blobs/" + net::url_encode(sha));
  const std::string content = json_text(blob, "content");
  return json_text(blob, "encoding") == "utf-8" ? content : base64_decode(content);
}

std::optional<std::string> read_file_at(Client& client, std::string_view path, std::string_view ref,
                                        std::string_view fallback_ref) {
  std::optional<json::value> file;
  for (const std::string_view tried : {ref, fallback_ref}) {
    try {
      file = client.get(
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
  if (json_text(*file, "encoding") == "none") return read_blob(client, object_id(*file));
  return base64_decode(json_text(*file, "content"));
}

std::string create_blob(Client& client, std::string_view bytes) {
  return object_id(client.post(
      "git/blobs", json::object{{"content", base64_encode(bytes)}, {"encoding", "base64"}}));
}

std::string create_tree(Client& client, std::string_view base_tree,
                        const std::vector<TreeChange>& changes) {
  json::array items;
  for (const TreeChange& change : changes) items.push_back(tree_item(client, change));
  json::object body;
  body["tree"] = std::move(items);
  if (!base_tree.empty()) body["base_tree"] = base_tree;
  return object_id(client.post("git/trees", body));
}

std::string create_commit(Client& client, std::string_view message, std::string_view tree,
                          const std::vector<std::string>& parents) {
  return object_id(client.post(
      "git/commits",
      json::object{{"message", message}, {"tree", tree}, {"parents", json::value_from(parents)}}));
}

bool create_branch(Client& client, std::string_view branch, std::string_view sha) {
  try {
    client.post("git/refs",
                json::object{{"ref", "refs/heads/" + std::string{branch}}, {"sha", sha}});
    return true;
  } catch (const ApiError& error) {
    if (error.status != 422 || !says(error, "already exists")) throw;
    // It may be our own first attempt, whose answer was lost.
    return branch_head(client, branch) == sha;
  }
}

bool advance_branch(Client& client, std::string_view branch, std::string_view sha) {
  try {
    client.patch(branch_path(branch), json::object{{"sha", sha}, {"force", false}});
    return true;
  } catch (const ApiError& error) {
    const bool lost_race = says(error, "fast forward") || says(error, "fast-forward") ||
                           says(error, "does not exist") || says(error, "cannot be updated") ||
                           says(error, "cannot lock");
    if ((error.status != 422 && error.status != 409) || !lost_race) throw;
    return false;
  }
}

void reset_branch(Client& client, std::string_view branch, std::string_view sha) {
  client.patch(branch_path(branch), json::object{{"sha", sha}, {"force", true}});
}

}  // namespace flaky::github
