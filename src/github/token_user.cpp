#include "github/token_user.hpp"

namespace flaky::github {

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

}  // namespace flaky::github
