#include "github/comments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "github/pull_lookup.hpp"
#include "github/token_user.hpp"
#include "publish/tally_block.hpp"

namespace flaky::github {
namespace {

constexpr std::string_view kWorkflowBot = "github-actions[bot]";

std::string comment_path(std::int64_t id) { return fmt::format("issues/comments/{}", id); }
json::value comment_fields(const std::string& body) { return json::object{{"body", body}}; }

template <class Request>
auto reporting_refusal(const Request& request) {
  try {
    return request();
  } catch (const PermissionError& error) {
    throw publish::CommentRefused{error.what(), error.message};
  }
}

}  // namespace

OwnComments::OwnComments(Client& client, std::int64_t pull_request)
    : client_{client},
      pull_request_{pull_request},
      path_{fmt::format("issues/{}/comments", pull_request)} {}

std::string OwnComments::own_name(const std::vector<Authored>& marked) {
  const auto wrote_one = [&](std::string_view name) {
    return std::ranges::find(marked, name, &Authored::author) != marked.end();
  };
  if (wrote_one(kWorkflowBot)) return std::string{kWorkflowBot};
  if (!std::ranges::all_of(marked, &Authored::by_a_bot)) {
    if (!token_user_) token_user_ = token_user(client_);
    if (wrote_one(*token_user_)) return *token_user_;
  }
  // An App's token cannot ask for its own name, so a bot's comment with whole results is ours.
  const auto by_an_app = std::ranges::find_if(marked, [](const Authored& comment) {
    return comment.by_a_bot() && publish::read_tally_block(comment.body).has_value();
  });
  return by_an_app == marked.end() ? "" : by_an_app->author;
}

std::vector<publish::Comment> OwnComments::list() {
  std::vector<Authored> marked;
  for (const json::value& item : reporting_refusal([&] { return client_.list(path_); })) {
    Authored comment{{json_integer(item, "id").value_or(0), json_text(item, "body")},
                     json_text(item, "user/login")};
    // A deleted account has no name.
    if (comment.body.starts_with(publish::kCommentMarker) && !comment.author.empty()) {
      marked.push_back(std::move(comment));
    }
  }
  const std::string name = own_name(marked);
  std::erase_if(marked, [&](const Authored& comment) { return comment.author != name; });
  std::ranges::sort(marked, {}, &Authored::id);
  // A deletion between two pages shifts them, and a comment must never be its own duplicate.
  return {marked.begin(), std::ranges::unique(marked, {}, &Authored::id).begin()};
}

void OwnComments::create(const std::string& body) {
  const auto recover = [&]() -> std::optional<json::value> {
    if (list().empty()) return std::nullopt;
    return json::value{};
  };
  reporting_refusal([&] { client_.create(path_, comment_fields(body), recover); });
}

void OwnComments::update(std::int64_t id, const std::string& body,
                         const std::function<std::string()>& rewrite) {
  reporting_refusal([&] {
    try {
      client_.revise(comment_path(id), comment_fields(body),
                     [&] { return comment_fields(rewrite()); });
    } catch (const ApiError& error) {
      if (error.status != 404) throw;
    }
  });
}

void OwnComments::remove(std::int64_t id) {
  reporting_refusal([&] { client_.remove(comment_path(id)); });
}

std::string OwnComments::head_commit() {
  try {
    return pull_head_commit(client_, pull_request_);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace flaky::github
