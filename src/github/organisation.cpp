#include "github/organisation.hpp"

#include <fmt/format.h>

#include "net/url.hpp"

namespace flaky::github {

std::vector<ListedRepository> list_repositories(Client& client, const std::string& owner) {
  constexpr int kNotFound = 404;
  for (const char* kind : {"orgs", "users"}) {
    try {
      std::vector<ListedRepository> listed;
      for (const json::value& item :
           client.list(fmt::format("/{}/{}/repos", kind, net::url_encode(owner)))) {
        if (!json_flag(item, "archived") && !json_flag(item, "disabled"))
          listed.push_back({json_text(item, "full_name"), json_text(item, "default_branch")});
      }
      return listed;
    } catch (const ApiError& error) {
      if (error.status != kNotFound) throw;
    }
  }
  throw Error{
      fmt::format("GitHub has no organisation or user '{}' that this token can see.", owner)};
}

}  // namespace flaky::github
