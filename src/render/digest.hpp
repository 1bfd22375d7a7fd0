#pragma once

#include <string>
#include <vector>

#include "model/digest.hpp"
#include "render/ink.hpp"
#include "support/json.hpp"

namespace flaky::render {

/// A digest in plain text, for each format to lay out.
struct DigestWords {
  struct Line {
    /// `test` and `whose` (its repository and owners) are users' text, and need escaping.
    std::string test;
    std::string whose;
    std::string detail;
  };
  struct Section {
    std::string title;
    std::vector<Line> lines;
  };

  std::string title;
  /// "2 newly flaky, 1 fixed." Like `totals`, it holds no users' text.
  std::string headline;
  std::string totals;
  std::vector<Section> sections;
};

DigestWords words_of(const Digest& digest);

std::string console_digest(const Digest& digest, Ink ink);
std::string markdown_digest(const Digest& digest, std::size_t max_bytes = 100'000);
json::object digest_json(const Digest& digest);

// A digest for an incoming webhook. Users' text goes only where the service reads no markup.

json::object slack_message(const Digest& digest);
json::object teams_message(const Digest& digest);

}  // namespace flaky::render
