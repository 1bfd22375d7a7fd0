#pragma once

#include <chrono>
#include <cstdint>

namespace flaky {

enum class SocketUse : std::uint8_t { read, write };

/// Waits until the socket can be used so, or has failed. False where the time ran out first.
bool wait_for_socket(int socket, SocketUse use, std::chrono::milliseconds wait);

}  // namespace flaky
