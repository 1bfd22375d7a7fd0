#pragma once

#include <stdexcept>

namespace flaky {

/// The work could not be done: exit status 1. The message says where, what and what next.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong flag or input: exit status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace flaky
