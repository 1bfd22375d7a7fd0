#include "source/yaml.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <yaml.h>

#include <algorithm>
#include <memory>
#include <span>

#include "support/error.hpp"
#include "support/json.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace flaky::source {
namespace {

class YamlReader {
 public:
  YamlReader(yaml_document_t& document, std::string_view text, std::string_view source)
      : document_{document}, lines_{split(text, '\n')}, source_{source} {}

  Yaml read(int id, std::size_t depth) {
    constexpr std::size_t kDeepest = 64;
    const yaml_node_t* node = yaml_document_get_node(&document_, id);
    if (node == nullptr) return {};
    // Limit depth and size: an alias can contain itself, and nested aliases grow exponentially.
    bytes_ += sizeof(Yaml) + (node->type == YAML_SCALAR_NODE ? node->data.scalar.length : 0);
    if (depth > kDeepest || bytes_ > 32 * kMegabyte) {
      throw Error{fmt::format("{}:{}: It nests too deeply, or its aliases expand too far.", source_,
                              node->start_mark.line + 1)};
    }
    if (node->type == YAML_SCALAR_NODE) return scalar(*node);
    Yaml value{.kind = node->type == YAML_MAPPING_NODE ? Yaml::Kind::map : Yaml::Kind::list};
    if (value.kind == Yaml::Kind::list) {
      const auto& items = node->data.sequence.items;
      for (const int item : std::span{items.start, items.top})
        value.items.push_back(read(item, depth + 1));
      return value;
    }
    const auto& pairs = node->data.mapping.pairs;
    for (const yaml_node_pair_t& pair : std::span{pairs.start, pairs.top}) {
      value.items.push_back(read(pair.value, depth + 1));
      value.items.back().key = read(pair.key, depth + 1).text;
    }
    return value;
  }

 private:
  [[nodiscard]] Yaml scalar(const yaml_node_t& node) const {
    const auto& data = node.data.scalar;
    Yaml value{.text = {data.value, data.value + data.length},
               .is_plain = data.style == YAML_PLAIN_SCALAR_STYLE};
    const yaml_mark_t& end = node.end_mark;
    if (value.is_plain && end.line < lines_.size() && end.column < lines_[end.line].size()) {
      const std::string_view rest = trim(lines_[end.line].substr(end.column));
      if (rest.starts_with("# ")) value.comment = clean_line(rest);
    }
    return value;
  }

  yaml_document_t& document_;
  std::vector<std::string_view> lines_;
  std::string_view source_;
  std::uint64_t bytes_ = 0;
};

std::string in_yaml_quotes(const std::string& text) { return json::serialize(json::string{text}); }

/// A scalar on one line, quoted if YAML could read it as anything else.
std::string yaml_line(const Yaml& value) {
  static const RE2 plain{R"((?:[A-Za-z_$]|\./)(?:[!-9;-~]|:[!-9;-~]| +[!"$-9;-~])*)"};
  static const RE2 other_type{"(?i)y|n|yes|no|on|off|true|false|null"};
  const bool needs_no_quotes =
      value.is_plain ? !value.text.empty() && !contains(value.text, "\n")
                     : RE2::FullMatch(value.text, plain) && !RE2::FullMatch(value.text, other_type);
  if (needs_no_quotes) return value.text;
  return value.is_plain && value.text.empty() ? "null" : in_yaml_quotes(value.text);
}

/// What follows a key's colon, or a list's dash.
std::string yaml_after_key(const Yaml& value, std::size_t indent) {
  static const RE2 block{R"(\S.*(\n.*)*\n.*\S\n?|\S.*\S\n)"};
  static const RE2 word{R"("?[\w.][\w.*/+-]*"?)"};
  if (value.kind == Yaml::Kind::scalar) {
    if (!RE2::FullMatch(value.text, block) || clean_text(value.text) != value.text)
      return " " + join_present({yaml_line(value), value.comment}, " ") + "\n";
    std::string text = value.text.ends_with('\n') ? " |\n" : " |-\n";
    for (const std::string_view line : split(value.text, '\n'))
      text += (line.empty() ? "" : std::string(indent, ' ')) + std::string{line} + "\n";
    if (value.text.ends_with('\n')) text.pop_back();
    return text;
  }
  if (value.kind == Yaml::Kind::map)
    return value.empty() ? " {}\n" : "\n" + yaml_text(value, indent);
  std::vector<std::string> words;
  for (const Yaml& item : value.items) {
    words.push_back(yaml_line(item));
    if (!RE2::FullMatch(words.back(), word)) return "\n" + yaml_text(value, indent);
  }
  return " [" + join(words, ", ") + "]\n";
}

}  // namespace

const Yaml& Yaml::operator[](std::string_view name) const {
  static const Yaml missing;
  const auto found = std::ranges::find(items, name, &Yaml::key);
  return found == items.end() ? missing : *found;
}

bool Yaml::has(std::string_view name) const {
  return std::ranges::find(items, name, &Yaml::key) != items.end();
}

Yaml& Yaml::set(std::string name, Yaml value) {
  kind = Kind::map;
  value.key = std::move(name);
  const auto found = std::ranges::find(items, value.key, &Yaml::key);
  (found == items.end() ? items.emplace_back() : *found) = std::move(value);
  return *this;
}

Yaml& Yaml::merge(const Yaml& other) {
  for (const Yaml& item : other.items) set(item.key, item);
  return *this;
}

void Yaml::erase(std::string_view name) {
  std::erase_if(items, [&](const Yaml& item) { return item.key == name; });
}

Yaml parse_yaml(std::string_view text, std::string_view source) {
  const std::vector<unsigned char> bytes(text.begin(), text.end());
  if (bytes.empty()) return {};
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc{};
  const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> parsing{&parser,
                                                                         yaml_parser_delete};
  yaml_parser_set_input_string(&parser, bytes.data(), bytes.size());
  yaml_document_t document;
  if (yaml_parser_load(&parser, &document) == 0) {
    throw Error{fmt::format("{}:{}: It is not valid YAML: {}.", source,
                            parser.problem_mark.line + 1,
                            parser.problem != nullptr ? parser.problem : "out of memory")};
  }
  const std::unique_ptr<yaml_document_t, void (*)(yaml_document_t*)> loaded{&document,
                                                                            yaml_document_delete};
  return YamlReader{document, text, source}.read(1, 0);
}

std::string yaml_text(const Yaml& value, std::size_t indent) {
  static const RE2 plain_key{R"([A-Za-z_][\w.-]*)"};
  std::string text;
  for (const Yaml& item : value.items) {
    text += std::string(indent, ' ');
    const std::string rest = yaml_after_key(item, indent + 2);
    if (value.kind == Yaml::Kind::map) {
      text +=
          (RE2::FullMatch(item.key, plain_key) ? item.key : in_yaml_quotes(item.key)) + ":" + rest;
    } else {
      // A map's first key shares the dash's line.
      text += "-" + (rest.starts_with('\n') ? rest.substr(indent + 2) : rest);
    }
  }
  return text;
}

}  // namespace flaky::source
