#include "github/comments.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace flaky::github {
namespace {

constexpr std::string_view kWorkflowBot = "github-actions[bot]";

std::string comment_path(std::int64_t id) { return fmt::format("issues/comments/{}", id); }
json::value comment_fields(const std::string& body) { return json::object{{"body", body}}; }
bool by_a_bot(const Comment& comment) { return comment.author.ends_with("[bot]"); }

/// Empty for a workflow's or an App's token, which belongs to no user.
std::string token_user(Client& client) {
  try {
    return json_text(client.get("/user"), "login");
  } catch (const QuotaError&) {
    throw;
  } catch (const ApiError& error) {
    if (error.status >= 500) throw;
    return {};
  }
}

}  // namespace

OwnComments::OwnComments(Client& client, std::int64_t number, std::string_view marker,
                         std::function<bool(std::string_view)> intact)
    : client_{client},
      path_{fmt::format("issues/{}/comments", number)},
      marker_{marker},
      intact_{std::move(intact)} {}

std::string OwnComments::own_name(const std::vector<Comment>& marked) {
  const auto wrote_one = [&](std::string_view name) {
    return std::ranges::find(marked, name, &Comment::author) != marked.end();
  };
  if (wrote_one(kWorkflowBot)) return std::string{kWorkflowBot};
  if (!std::ranges::all_of(marked, by_a_bot)) {
    if (!token_user_) token_user_ = token_user(client_);
    if (wrote_one(*token_user_)) return *token_user_;
  }
  const auto by_an_app = std::ranges::find_if(
      marked, [&](const Comment& comment) { return by_a_bot(comment) && intact_(comment.body); });
  return by_an_app == marked.end() ? "" : by_an_app->author;
}

std::vector<Comment> OwnComments::read() {
  std::vector<Comment> marked;
  for (const json::value& item : client_.list(path_)) {
    Comment comment{.id = json_integer(item, "id").value_or(0),
                    .author = json_text(item, "user/login"),
                    .body = json_text(item, "body")};
    if (comment.body.starts_with(marker_) && !comment.author.empty()) {
      marked.push_back(std::move(comment));
    }
  }
  const std::string name = own_name(marked);
  std::erase_if(marked, [&](const Comment& comment) { return comment.author != name; });
  std::ranges::sort(marked, {}, &Comment::id);
  // A deletion between two pages shifts them, and a comment must never be its own duplicate.
  marked.erase(std::ranges::unique(marked, {}, &Comment::id).begin(), marked.end());
  return marked;
}

void OwnComments::create(const std::string& body) {
  client_.create(path_, comment_fields(body), [&]() -> std::optional<json::value> {
    if (read().empty()) return std::nullopt;
    return json::value{};
  });
}

void OwnComments::update(std::int64_t id, const std::string& body,
                         const std::function<std::string()>& rewrite) {
  try {
    client_.revise(comment_path(id), comment_fields(body),
                   [&] { return comment_fields(rewrite()); });
  } catch (const ApiError& error) {
    if (error.status != 404) throw;
  }
}

void OwnComments::remove(std::int64_t id) { client_.remove(comment_path(id)); }

}  // namespace flaky::github
