#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <iosfwd>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

/// The subset of `std::filesystem` that this program uses. It differs in that a path is UTF-8 with
/// single forward slashes and may exceed MAX_PATH, and a junction counts as a link.
namespace flaky::fs {

class path {
 public:
  /// Iterates over the root, if any, and then each name. A trailing slash gives an empty name.
  class iterator;

  path() = default;
  path(std::string_view text);
  path(const std::string& text) : path{std::string_view{text}} {}
  path(const char* text) : path{std::string_view{text}} {}

  operator std::string() const { return text_; }
  [[nodiscard]] std::string string() const { return text_; }
  [[nodiscard]] std::string generic_string() const { return text_; }
  [[nodiscard]] const std::string& native() const { return text_; }
  [[nodiscard]] const char* c_str() const { return text_.c_str(); }

  [[nodiscard]] bool empty() const { return text_.empty(); }
  /// `/a` is not absolute, since it lacks a drive.
  [[nodiscard]] bool is_absolute() const { return root_length() > 1; }
  [[nodiscard]] bool is_relative() const { return !is_absolute(); }
  [[nodiscard]] bool has_relative_path() const { return text_.size() > root_length(); }
  [[nodiscard]] bool has_filename() const { return !filename().empty(); }
  [[nodiscard]] bool has_parent_path() const { return !parent_path().empty(); }
  [[nodiscard]] path root_path() const { return text_.substr(0, root_length()); }
  [[nodiscard]] path parent_path() const;
  [[nodiscard]] path filename() const;
  [[nodiscard]] path stem() const;
  [[nodiscard]] path extension() const;
  [[nodiscard]] path lexically_normal() const;
  [[nodiscard]] path lexically_relative(const path& base) const;
  [[nodiscard]] path lexically_proximate(const path& base) const;
  [[nodiscard]] iterator begin() const;
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }

  path& operator/=(const path& more);
  friend path operator/(path start, const path& more) { return std::move(start /= more); }
  friend bool operator==(const path& a, const path& b) { return a.text_ == b.text_; }
  friend std::strong_ordering operator<=>(const path& a, const path& b) { return a.compare(b); }

 private:
  /// The length of the leading `C:/`, `//server/share/` or `/`.
  [[nodiscard]] std::size_t root_length() const;
  /// Compares name by name, so that `a/b` sorts before `a.txt`.
  [[nodiscard]] std::strong_ordering compare(const path& other) const;
  [[nodiscard]] std::vector<path> parts() const;

  std::string text_;
};

class path::iterator {
 public:
  explicit iterator(std::vector<path> parts) : parts_{std::move(parts)} {}
  const path& operator*() const { return at_ < parts_.size() ? parts_[at_] : past_the_end_; }
  void operator++() { ++at_; }
  bool operator==(std::default_sentinel_t) const { return at_ == parts_.size(); }

 private:
  std::vector<path> parts_;
  path past_the_end_;
  std::size_t at_ = 0;
};

class filesystem_error : public std::system_error {
 public:
  filesystem_error(std::string_view verb, path file, std::error_code code)
      : std::system_error{code, "Cannot " + std::string{verb} + " " + file.native()},
        file_{std::move(file)} {}
  [[nodiscard]] const path& path1() const { return file_; }

 private:
  path file_;
};

/// The last argument of each call: stores a failure in an `error_code` if given one, or else
/// throws.
class OnError {
 public:
  OnError() = default;
  OnError(std::error_code& code) : code_{&code} { code.clear(); }
  /// Reports the Windows error code `number`. Returns false.
  bool fail(std::string_view verb, const path& file, unsigned long number) const;
  [[nodiscard]] bool has_failed() const { return code_ != nullptr && *code_; }

 private:
  std::error_code* code_ = nullptr;
};

using file_time_type = std::chrono::time_point<std::chrono::system_clock, std::chrono::nanoseconds>;

enum class file_type : std::uint8_t { none, not_found, regular, directory, symlink, unknown };

struct file_status {
  file_type kind = file_type::none;
  [[nodiscard]] file_type type() const { return kind; }
};

file_status status(const path& file, OnError error = {});
file_status symlink_status(const path& file, OnError error = {});
inline bool exists(file_status found) { return found.kind > file_type::not_found; }
inline bool is_directory(file_status found) { return found.kind == file_type::directory; }
inline bool is_regular_file(file_status found) { return found.kind == file_type::regular; }
inline bool exists(const path& file, OnError error = {}) { return exists(status(file, error)); }
inline bool is_directory(const path& file, OnError error = {}) {
  return is_directory(status(file, error));
}
inline bool is_regular_file(const path& file, OnError error = {}) {
  return is_regular_file(status(file, error));
}
inline bool is_symlink(const path& file, OnError error = {}) {
  return symlink_status(file, error).kind == file_type::symlink;
}
bool is_empty(const path& file, OnError error = {});
bool equivalent(const path& a, const path& b, OnError error = {});
std::uintmax_t file_size(const path& file, OnError error = {});
file_time_type last_write_time(const path& file, OnError error = {});

path current_path();
path absolute(const path& file);
/// Spells each name as it is on disk: in its real case, and never as an 8.3 short name.
path canonical(const path& file, OnError error = {});
path weakly_canonical(const path& file, OnError error = {});
path read_symlink(const path& link, OnError error = {});

class directory_entry {
 public:
  directory_entry(fs::path file, file_type own) : path_{std::move(file)}, own_{own} {}

  operator const fs::path&() const { return path_; }
  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] bool is_symlink(OnError = {}) const { return own_ == file_type::symlink; }
  [[nodiscard]] bool is_directory(OnError error = {}) const { return fs::is_directory(of(error)); }
  [[nodiscard]] bool is_regular_file(OnError error = {}) const {
    return fs::is_regular_file(of(error));
  }
  [[nodiscard]] std::uintmax_t file_size(OnError error = {}) const {
    return fs::file_size(path_, error);
  }
  [[nodiscard]] file_time_type last_write_time(OnError error = {}) const {
    return fs::last_write_time(path_, error);
  }

 private:
  [[nodiscard]] file_status of(OnError error) const {
    return is_symlink() ? status(path_, error) : file_status{own_};
  }

  fs::path path_;
  file_type own_;
};

/// The constructor reads the whole folder.
class directory_iterator {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = directory_entry;
  using difference_type = std::ptrdiff_t;
  using pointer = const directory_entry*;
  using reference = const directory_entry&;

  directory_iterator() = default;
  explicit directory_iterator(const path& folder, OnError error = {});

  reference operator*() const { return left_->back(); }
  pointer operator->() const { return &left_->back(); }
  directory_iterator& operator++();
  directory_iterator& increment(OnError) { return ++*this; }
  bool operator==(const directory_iterator&) const = default;
  friend directory_iterator begin(const directory_iterator& first) { return first; }
  friend directory_iterator end(const directory_iterator&) { return {}; }

 protected:
  /// The remaining entries, in reverse order. Null at the end.
  std::shared_ptr<std::vector<directory_entry>> left_;
};

class recursive_directory_iterator : public directory_iterator {
 public:
  using directory_iterator::directory_iterator;

  recursive_directory_iterator& operator++();
  void disable_recursion_pending() { enters_ = false; }
  friend recursive_directory_iterator begin(const recursive_directory_iterator& first) {
    return first;
  }
  friend recursive_directory_iterator end(const recursive_directory_iterator&) { return {}; }

 private:
  bool enters_ = true;
};

enum class copy_options : std::uint8_t {
  none = 0,
  overwrite_existing = 1,
  recursive = 2,
  copy_symlinks = 4
};
constexpr copy_options operator|(copy_options a, copy_options b) {
  return static_cast<copy_options>(static_cast<int>(a) | static_cast<int>(b));
}

bool create_directory(const path& folder, OnError error = {});
bool create_directories(const path& folder, OnError error = {});
/// A link to an absolute folder is a junction, which needs no privilege.
void create_symlink(const path& target, const path& link, OnError error = {});
void copy_symlink(const path& from, const path& to, OnError error = {});
bool copy_file(const path& from, const path& to, copy_options options, OnError error = {});
inline bool copy_file(const path& from, const path& to, OnError error = {}) {
  return copy_file(from, to, copy_options::none, error);
}
void copy(const path& from, const path& to, copy_options options, OnError error = {});
void rename(const path& from, const path& to, OnError error = {});
bool remove(const path& file, OnError error = {});
void remove_all(const path& file, OnError error = {});

enum class perms : std::uint8_t { owner_exec, owner_all };
enum class perm_options : std::uint8_t { add };
/// Windows has no modes: a new file gets the access list of its folder.
inline void permissions(const path&, perms, OnError = {}) {}
inline void permissions(const path&, perms, perm_options) {}

}  // namespace flaky::fs
