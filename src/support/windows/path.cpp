// The purely lexical operations of `fs::path`.

#include <algorithm>

#include "support/filesystem.hpp"
#include "support/text.hpp"

namespace flaky::fs {
namespace {

bool starts_with_drive(std::string_view text) {
  const int letter = text.empty() ? 0 : text[0] | 0x20;
  return letter >= 'a' && letter <= 'z' && text.substr(1).starts_with(":/");
}

std::size_t start_of_extension(const std::string& name) {
  const auto dot = name.rfind('.');
  return dot == 0 || dot == std::string::npos || name == ".." ? name.size() : dot;
}

}  // namespace

path::path(std::string_view text) {
  text_.reserve(text.size());
  for (const char letter : text) {
    const bool is_slash = letter == '/' || letter == '\\';
    // Two slashes at the start name a server.
    if (!is_slash || text_.size() < 2 || text_.back() != '/') text_ += is_slash ? '/' : letter;
  }
  if (text_.starts_with("//?/UNC/")) text_.erase(2, 6);
  if (text_.starts_with("//?/") && starts_with_drive(text_.substr(4))) text_.erase(0, 4);
  if (starts_with_drive(text_)) text_[0] &= ~0x20;
}

std::size_t path::root_length() const {
  if (starts_with_drive(text_)) return 3;
  if (!text_.starts_with("//")) return text_.starts_with('/') ? 1 : 0;
  const auto share = text_.find('/', 2);
  const auto end = share == std::string::npos ? share : text_.find('/', share + 1);
  return end == std::string::npos ? text_.size() : end + 1;
}

path path::parent_path() const {
  const auto slash = text_.rfind('/');
  return text_.substr(0, std::max(root_length(), slash == std::string::npos ? 0 : slash));
}

path path::filename() const { return text_.substr(std::max(root_length(), text_.rfind('/') + 1)); }

path path::stem() const {
  const std::string name = filename();
  return name.substr(0, start_of_extension(name));
}

path path::extension() const {
  const std::string name = filename();
  return name.substr(start_of_extension(name));
}

path& path::operator/=(const path& more) {
  if (more.is_absolute() || empty()) return *this = more;
  if (more.text_.starts_with('/')) {
    return *this = is_absolute() ? root_path().text_ + more.text_ : more.text_;
  }
  if (!text_.ends_with('/')) text_ += '/';
  text_ += more.text_;
  return *this;
}

std::strong_ordering path::compare(const path& other) const {
  const auto [own, others] = std::ranges::mismatch(text_, other.text_);
  if (own == text_.end() || others == other.text_.end()) return text_.size() <=> other.text_.size();
  const auto rank = [](unsigned char letter) { return letter == '/' ? 0 : letter; };
  return rank(*own) <=> rank(*others);
}

std::vector<path> path::parts() const {
  std::vector<path> all;
  if (root_length() > 0) all.push_back(root_path());
  if (!has_relative_path()) return all;
  for (const std::string_view name : split(std::string_view{text_}.substr(root_length()), '/'))
    all.emplace_back(name);
  return all;
}

path::iterator path::begin() const { return iterator{parts()}; }

path path::lexically_normal() const {
  if (!has_relative_path()) return *this;
  std::vector<std::string> names;
  bool ends_in_slash = false;
  for (const std::string_view name : split(std::string_view{text_}.substr(root_length()), '/')) {
    ends_in_slash = name.empty() || name == "." || name == "..";
    if (name == ".." && !names.empty() && names.back() != "..") {
      names.pop_back();
    } else if (!ends_in_slash || (name == ".." && root_length() == 0)) {
      names.emplace_back(name);
    }
  }
  if (ends_in_slash && !names.empty() && names.back() != "..") names.emplace_back();
  const path normal = root_path() / join(names, "/");
  return normal.empty() ? "." : normal;
}

path path::lexically_relative(const path& base) const {
  const auto is_same = [](const path& a, const path& b) {
    return lowercase(a.text_) == lowercase(b.text_);
  };
  if (!is_same(root_path(), base.root_path())) return {};
  const std::vector<path> own = parts();
  const std::vector<path> others = base.parts();
  auto [rest, above] = std::ranges::mismatch(own, others, is_same);
  int steps = 0;
  for (; above != others.end(); ++above)
    steps += *above == ".." ? -1 : (above->empty() || *above == "." ? 0 : 1);
  if (steps < 0) return {};
  path relative;
  for (; steps > 0; --steps) relative /= "..";
  for (; rest != own.end(); ++rest) relative /= *rest;
  return relative.empty() ? "." : relative;
}

path path::lexically_proximate(const path& base) const {
  const path relative = lexically_relative(base);
  return relative.empty() ? *this : relative;
}

}  // namespace flaky::fs
