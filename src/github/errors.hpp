#pragma once

#include <string>
#include <utility>

#include "support/error.hpp"

namespace flaky::github {

/// GitHub answered, and not with success. No answer at all is a `net::TransportError`.
class ApiError : public Error {
 public:
  ApiError(const std::string& what, int http_status, std::string github_message)
      : Error{what}, status{http_status}, message{std::move(github_message)} {}

  int status;
  /// GitHub's own words: its `message`, then those in `errors`.
  std::string message;
};

/// The token may not do this. `what()` names the line to add under `permissions:`.
class PermissionError : public ApiError {
 public:
  using ApiError::ApiError;
};

/// A rate limit that would take too long to wait out. Later requests fail at once, in the same way.
class QuotaError : public ApiError {
 public:
  using ApiError::ApiError;
};

/// A write was asked of a client that only reads.
class DryRunError : public Error {
 public:
  using Error::Error;
};

}  // namespace flaky::github
