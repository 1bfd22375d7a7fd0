#include "github/changed_files.hpp"

#include <fmt/format.h>

#include "net/url.hpp"

namespace flaky::github {
namespace {

constexpr std::size_t kMostPullRequestFiles = 3000;
constexpr std::size_t kMostComparedFiles = 300;

ChangeList change_list(const json::array& files, std::size_t cap) {
  ChangeList list{.complete = files.size() < cap};
  for (const json::value& file : files) {
    list.files.push_back({.path = json_text(file, "filename"),
                          .previous_path = json_text(file, "previous_filename"),
                          .patch = json_text(file, "patch"),
                          .deleted = json_text(file, "status") == "removed",
                          .only_moved = json_text(file, "status") == "renamed" &&
                                        json_integer(file, "changes") == 0});
  }
  return list;
}

}  // namespace

ChangeList pull_request_changes(Client& client, std::int64_t number) {
  return change_list(client.list(fmt::format("pulls/{}/files", number)), kMostPullRequestFiles);
}

ChangeList compared_changes(Client& client, std::string_view base, std::string_view head) {
  const json::value reply = client.get(
      fmt::format("compare/{}...{}", net::url_encode_path(base), net::url_encode_path(head)));
  return change_list(json_array(reply, "files"), kMostComparedFiles);
}

}  // namespace flaky::github
