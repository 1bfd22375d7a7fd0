#pragma once

#include "model/digest.hpp"
#include "support/json.hpp"

/// A digest for an incoming webhook. Users' text goes only where the service reads no markup.
namespace flaky::render {

json::object slack_message(const Digest& digest);
json::object teams_message(const Digest& digest);

}  // namespace flaky::render
