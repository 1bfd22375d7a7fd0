#include "support/socket_wait.hpp"

#include <poll.h>

namespace flaky {

bool wait_for_socket(int socket, SocketUse use, std::chrono::milliseconds wait) {
  pollfd watched{.fd = socket, .events = use == SocketUse::read ? short{POLLIN} : short{POLLOUT}};
  return ::poll(&watched, 1, static_cast<int>(wait.count())) != 0;
}

}  // namespace flaky
