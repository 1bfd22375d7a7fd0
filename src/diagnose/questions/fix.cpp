#include "diagnose/questions/fix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "diagnose/questions/material.hpp"
#include "diagnose/questions/questions.hpp"
#include "support/text.hpp"

namespace flaky::diagnose {
namespace {

constexpr int kFixAttempts = 3;
constexpr std::size_t kMostFixEdits = 12;
constexpr std::size_t kMostFixBytes = 6000;

struct CheckedFix {
  std::vector<source::FileEdit> edits;
  std::string objection;
};

json::object fix_properties() {
  const json::object text{{"type", "string"}};
  const json::object edit{{"type", "object"},
                          {"properties", {{"file", text}, {"find", text}, {"replace", text}}},
                          {"required", json::array{"file", "find", "replace"}},
                          {"additionalProperties", false}};
  return {{"edits", {{"type", "array"}, {"items", edit}}}};
}

/// The start of the line after the last import at the top of the file.
std::size_t place_for_import(const CodeFile& file, std::string_view text) {
  std::string_view last;
  for (const source::Node node : file.syntax.root().children()) {
    const bool imports = contains(node.type(), "import") || node.type().starts_with("package") ||
                         node.text().starts_with("require");
    if (imports) last = node.text();
  }
  const std::size_t found = last.empty() ? std::string_view::npos : text.find(last);
  if (found == std::string_view::npos) return text.starts_with("\xef\xbb\xbf") ? 3 : 0;
  return std::min(text.find('\n', found + last.size()), text.size() - 1) + 1;
}

/// Returns an objection, or nothing once `text` holds the edit.
std::string apply_edit(const CodeFile& file, const json::value& edit, std::string& text) {
  const std::string line_end = contains(file.syntax.text(), "\r\n") ? "\r\n" : "\n";
  const auto as_in_file = [&](std::string_view key) {
    return replace_all(clean_text(json_text(edit, key)), "\n", line_end);
  };
  const std::string wanted = as_in_file("find");
  std::string replacement = as_in_file("replace");
  if (wanted.empty()) {
    if (!replacement.ends_with('\n')) replacement += line_end;
    text.insert(place_for_import(file, text), replacement);
    return {};
  }
  const std::size_t at = text.find(wanted);
  if (at == std::string::npos) return "a \"find\" does not occur in its file; copy it exactly";
  if (text.find(wanted, at + 1) != std::string::npos) {
    return "a \"find\" occurs more than once in its file; give more lines";
  }
  text.replace(at, wanted.size(), replacement);
  return {};
}

CheckedFix check_fix(const json::value& answer, const CodeContext& code) {
  const json::array& edits = json_array(answer, "edits");
  if (edits.size() > kMostFixEdits || json::serialize(edits).size() > kMostFixBytes) {
    return {.objection = "the change is too large"};
  }
  std::map<std::string, std::pair<const CodeFile*, std::string>> changed;
  for (const json::value& edit : edits) {
    const auto part = std::ranges::find(code, json_text(edit, "file"),
                                        [](const ContextPart& known) { return known.file->path; });
    if (part == code.end()) return {.objection = "an edit names a file that you were not shown"};
    const CodeFile& file = *part->file;
    auto& entry = changed.try_emplace(file.path, &file, file.syntax.text()).first->second;
    if (auto objection = apply_edit(file, edit, entry.second); !objection.empty()) {
      return {.objection = std::move(objection)};
    }
  }
  CheckedFix fix;
  for (const auto& [path, entry] : changed) {
    const auto& [file, after] = entry;
    if (after == file->syntax.text()) continue;
    if (auto objection = objection_to_fix(*file, after); !objection.empty()) {
      return {.objection = std::move(objection)};
    }
    fix.edits.push_back({path, file->syntax.text(), after});
  }
  if (fix.edits.empty()) fix.objection = "it changes nothing";
  return fix;
}

}  // namespace

std::vector<source::FileEdit> ask_for_fix(llm::Chat& chat, const FixRequest& request) {
  const Case& known = request.known;
  if (known.code.empty() || known.code[0].file->path.empty()) return {};
  std::string material = failure_material(known, request.max_bytes / 4);
  if (!request.earlier_fix.empty()) {
    material += llm::quoted_material("how-a-similar-flake-was-fixed",
                                     flaky::truncate(request.earlier_fix, request.max_bytes / 4));
  }
  material += code_material(known.code,
                            std::max(request.max_bytes, material.size() + 100) - material.size());
  material +=
      fmt::format("\nLikely cause: {}. {}", request.diagnosis.cause, request.diagnosis.advice);
  const llm::Question question{
      .messages = {{"system", prompt_named("fix.txt")}, {"user", material}},
      .properties = fix_properties(),
      .identity = request.diagnosis.cause + '\n' + lasting_identity(known)};
  const auto answer = chat.ask(question, kFixAttempts, [&](const json::value& proposed) {
    return check_fix(proposed, known.code).objection;
  });
  return answer ? check_fix(*answer, known.code).edits : std::vector<source::FileEdit>{};
}

}  // namespace flaky::diagnose
