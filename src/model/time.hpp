#pragma once

#include <chrono>

namespace flaky {

using Timestamp = std::chrono::sys_time<std::chrono::milliseconds>;
using Days = std::chrono::days;

}  // namespace flaky
