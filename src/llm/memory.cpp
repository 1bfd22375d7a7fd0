#include "llm/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "crypto/sha256.hpp"
#include "support/error.hpp"

namespace flaky::llm {
namespace {

constexpr std::size_t kMostAnswersKept = 20'000;

}  // namespace

AnswerMemory::AnswerMemory(std::string_view text, std::string_view source) {
  const json::value stored = parse_json(text, source);
  const auto* answers = json_at(stored, "answers").if_object();
  if (json_integer(stored, "schema") != 1 || answers == nullptr) {
    throw Error{fmt::format("{}: not a file of remembered answers.", source)};
  }
  for (const auto& entry : *answers) {
    if (entry.value().is_object()) answers_[entry.key()] = entry.value();
  }
  session_ = json_integer(stored, "session").value_or(0) % 1'000'000'000 + 1;
}

const json::value* AnswerMemory::recall(std::string_view question) {
  json::value* entry = answers_.if_contains(sha256(question));
  if (entry == nullptr) return nullptr;
  entry->as_object()["used"] = session_;
  return &json_at(*entry, "answer");
}

void AnswerMemory::remember(std::string_view question, json::value answer) {
  answers_[sha256(question)] = {{"answer", std::move(answer)}, {"used", session_}};
  changed_ = true;
}

std::string AnswerMemory::stored() const {
  std::vector<const json::key_value_pair*> entries;
  for (const auto& entry : answers_) entries.push_back(&entry);
  std::ranges::stable_sort(entries, std::greater{},
                           [](const auto* entry) { return json_integer(entry->value(), "used"); });
  entries.resize(std::min(entries.size(), kMostAnswersKept));
  json::object kept;
  for (const auto* entry : entries) kept.insert(*entry);
  return pretty_json({{"schema", 1}, {"session", session_}, {"answers", std::move(kept)}});
}

}  // namespace flaky::llm
