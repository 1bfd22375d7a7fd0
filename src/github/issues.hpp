#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "github/client.hpp"
#include "model/time.hpp"

namespace flaky::github {

struct Issue {
  std::int64_t number = 0;
  std::string url;
  std::string title;
  /// With line feeds only, whatever the browser that edited it sent.
  std::string body;
  bool open = true;
  std::optional<Timestamp> closed_at;
  std::string state_reason;
  std::string author;
  /// The author is an app, or belongs to the repository. Anybody else can open an issue too.
  bool by_insider = false;
};

Issue issue_from(const json::value& issue);

/// Tells what we may have written from what a passer-by has.
class Insiders {
 public:
  explicit Insiders(Client& client) : client_{client} {}
  bool wrote(const Issue& issue);

 private:
  Client& client_;
  /// The token's user; empty for an app's token.
  std::optional<std::string> login_;
};

/// Those with the label and, since labels can be lost, the newest hundred; oldest first. Pull
/// requests are left out.
std::vector<Issue> issues_to_track(Client& client, std::string_view label);
Issue open_issue(Client& client, std::string_view title, std::string_view body,
                 std::string_view label);
/// `fields` are any of `title`, `body`, `state` and `state_reason`.
void edit_issue(Client& client, std::int64_t number, const json::object& fields);
/// To an issue or a pull request.
void add_labels(Client& client, std::int64_t number, const std::vector<std::string>& labels);

}  // namespace flaky::github
