#include "source/source_file.hpp"

#include <algorithm>

namespace flaky::source {

Entry& SourceFile::add(Node syntax, Span whole, std::uint32_t first_line, Node name) {
  Entry& entry = entries.emplace_back();
  entry.path = path;
  entry.language = tree.language();
  entry.line = name.line();
  entry.first_line = first_line;
  entry.last_line = syntax.last_line();
  entry.span = whole;
  entry.node = syntax.span();
  entry.syntax = syntax;
  return entry;
}

bool SourceFile::enter_class(Node syntax, std::vector<std::string> bases,
                             std::vector<ClassOutline>& open) {
  if (open.size() == kMaxScopeDepth) return false;
  auto titles = open.empty() ? std::vector<std::string>{} : open.back().titles;
  titles.emplace_back(syntax.field("name").text());
  open.push_back({std::move(titles), std::move(bases), syntax});
  classes.push_back(open.back());
  return true;
}

std::vector<const Entry*> SourceFile::entries_titled(const std::vector<std::string>& titles) const {
  std::vector<const Entry*> found;
  for (auto [at, end] = by_titles.equal_range(titles); at != end; ++at) {
    found.push_back(&entries[at->second]);
  }
  return found;
}

const ClassOutline* SourceFile::class_titled(const std::vector<std::string>& titles) const {
  const auto found = std::ranges::find(classes, titles, &ClassOutline::titles);
  return found == classes.end() ? nullptr : &*found;
}

std::vector<const ClassOutline*> SourceFile::lineage(const ClassOutline& outline) const {
  std::vector<const ClassOutline*> line{&outline};
  for (std::size_t next = 0; next < line.size(); ++next) {
    for (const std::string& base : line[next]->bases) {
      for (const ClassOutline& other : classes) {
        if (other.titles.back() == base && std::ranges::find(line, &other) == line.end()) {
          line.push_back(&other);
        }
      }
    }
  }
  return line;
}

const Entry* SourceFile::method_of(const ClassOutline& outline, const std::string& name) const {
  for (const ClassOutline* owner : lineage(outline)) {
    std::vector<std::string> titles = owner->titles;
    titles.push_back(name);
    if (const auto found = entries_titled(titles); !found.empty()) return found.front();
  }
  return nullptr;
}

}  // namespace flaky::source
