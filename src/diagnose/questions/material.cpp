#include "diagnose/questions/material.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "llm/chat.hpp"
#include "support/redact.hpp"
#include "support/text.hpp"

namespace flaky::diagnose {
namespace {

/// With the indentation of its first line.
std::string source_of(const ContextPart& part) {
  const std::string_view file = part.file->syntax.text();
  source::Span span = part.unit->node.span();
  while (span.begin > 0 && (file[span.begin - 1] == ' ' || file[span.begin - 1] == '\t')) {
    --span.begin;
  }
  return std::string{span.of(file)};
}

/// One statement a line. A data set's own layout and comments can give its labels away.
std::string canonical_source_of(const ContextPart& part) {
  std::string text;
  for (const Statement& statement : part.unit->statements()) {
    text.append(std::min<std::size_t>(statement.depth, 20) * 2, ' ').append(statement.text) += '\n';
  }
  return std::string{trim(text)};
}

std::string masked_within(std::string_view text, std::size_t max_bytes) {
  return flaky::truncate(redact(clean_text(text)), std::max<std::size_t>(max_bytes, 16));
}

}  // namespace

std::string code_material(const CodeContext& code, std::size_t max_bytes) {
  constexpr std::size_t kTagBytes = 32;
  std::string material;
  for (const ContextPart& part : code) {
    const std::string& path = part.file->path;
    std::string text = path.empty() ? canonical_source_of(part)
                                    : fmt::format("file: {}\n{}", path, source_of(part));
    if (material.empty()) {
      material = llm::quoted_material("test-code", masked_within(text, max_bytes - kTagBytes));
    } else if (material.size() + text.size() + kTagBytes <= max_bytes) {
      material += llm::quoted_material("related-code", text);
    }
  }
  return material;
}

std::string failure_material(const Case& known, std::size_t max_bytes) {
  std::string material =
      known.test.empty() ? "" : llm::quoted_material("test-id", masked_within(known.test, 200));
  for (const HistorySign& sign : known.history) {
    if (material.size() + sign.detail.size() < max_bytes / 2) {
      material += llm::quoted_material("history", fmt::format("{}: {}", sign.signal, sign.detail));
    }
  }
  for (const Failure& failure : known.failures) {
    const std::size_t left = max_bytes - std::min(max_bytes, material.size());
    if (left < 80) break;
    const std::size_t allowed = &failure == &known.failures.back() ? left - 24 : left * 2 / 3;
    material += llm::quoted_material(
        "failure", masked_within(trim(failure.message + "\n" + failure.trace), allowed));
  }
  return material;
}

std::string lasting_identity(const Case& known) {
  std::vector<std::string> parts;
  for (const ContextPart& part : known.code) {
    std::string& text = parts.emplace_back();
    for (const Statement& statement : part.unit->statements()) text += statement.text + '\n';
  }
  // Closeness, and so the order, moves with the failing line.
  std::ranges::sort(parts);
  for (const Failure& failure : known.failures) {
    if (known.test.empty()) parts.push_back(failure.message + failure.trace);
  }
  const std::string_view message =
      known.failures.empty() ? std::string_view{} : known.failures[0].message;
  parts.emplace_back(message.substr(0, message.find_first_of(": \n")));
  return known.test + '\n' + join(parts, "\n");
}

}  // namespace flaky::diagnose
