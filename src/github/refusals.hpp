#pragma once

#include <string_view>

#include "github/errors.hpp"
#include "net/http.hpp"

/// Reads replies that are no success. `path` is as `Client` takes it.
namespace flaky::github {

bool is_rate_limit(const net::Response& response);
QuotaError quota_error(const net::Response& response);

/// Throws the fitting error of errors.hpp, with a message that says what to do.
[[noreturn]] void throw_refusal(std::string_view method, std::string_view path,
                                const net::Response& response);

}  // namespace flaky::github
