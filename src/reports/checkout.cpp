#include "reports/checkout.hpp"

#include <algorithm>
#include <utility>

#include "reports/listing.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace flaky::reports {
namespace {

constexpr std::size_t kLongestClaim = 1024;
const std::initializer_list<std::string_view> kJvmEndings{".java", ".kt", ".groovy", ".scala"};

bool ends_in_any(std::string_view path, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [&](std::string_view one) { return path.ends_with(one); });
}

bool is_source(std::string_view path) {
  return ends_in_any(path, {".py", ".rb", ".php"}) || ends_in_any(path, kJvmEndings) ||
         is_script_file(path);
}

bool is_script_test(std::string_view path) {
  return is_script_file(path) && (contains(path, ".test.") || contains(path, ".spec.") ||
                                  contains(path, "__tests__/") || contains(path, "/test/"));
}

std::unordered_set<std::string> identifiers_in(std::string_view text) {
  std::unordered_set<std::string> words;
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* const end = std::find_if_not(at, text.end(), is_word_byte);
    words.emplace(at, end);
    at = std::find_if(end, text.end(), is_word_byte);
  }
  return words;
}

/// Appended to the fixed start of a title whose remainder is computed.
constexpr char kComputed = '\n';

/// The string literals used as a call's first argument, as test and group titles are.
std::unordered_set<std::string> titles_in(std::string_view text) {
  std::unordered_set<std::string> titles;
  for (auto open = text.find('('); open != std::string_view::npos;
       open = text.find('(', open + 1)) {
    std::size_t at = text.find_first_not_of(" \t\r\n", open + 1);
    if (at == std::string_view::npos || !contains("'\"`", text.substr(at, 1))) continue;
    const char quote = text[at];
    std::string title;
    while (++at < text.size() && text[at] != quote && text[at] != '\n') {
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
      title += text[at];
    }
    titles.emplace(trim(title));
    if (const auto part = title.find_first_of("%$"); part != std::string::npos) {
      const auto space = title.rfind(' ', part);
      titles.insert(title.substr(0, space == std::string::npos ? 0 : space) + kComputed);
    }
    open = at;
  }
  return titles;
}

std::string with_plain_separators(std::string_view name) {
  return replace_all(replace_all(trim(name), " > ", " "), " › ", " ") + " ";
}

/// Whether `reported` is a sequence of `titles`. With `computed`, whether it starts with such a
/// sequence and continues with a computed title.
bool is_made_of(std::string_view reported, const std::unordered_set<std::string>& titles,
                bool computed) {
  const std::string name = with_plain_separators(reported);
  std::vector<std::size_t> starts{0};
  for (auto end = name.find(' '); end != std::string::npos; end = name.find(' ', end + 1)) {
    bool ends_title = false;
    for (const std::size_t start : starts) {
      const std::string words = name.substr(start, end - start);
      ends_title = ends_title || titles.contains(words);
      if (computed && titles.contains(words + kComputed)) return true;
    }
    if (computed && ends_title && titles.contains({kComputed})) return true;
    if (ends_title) starts.push_back(end + 1);
  }
  return !computed && starts.back() == name.size();
}

/// The length of the paths' common suffix, counting only whole components.
std::size_t shared_tail(std::string_view a, std::string_view b) {
  const auto [in_a, in_b] = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend());
  const auto length = static_cast<std::size_t>(in_a - a.rbegin());
  if ((in_a == a.rend() || *in_a == '/') && (in_b == b.rend() || *in_b == '/')) return length;
  const std::size_t slash = a.substr(a.size() - length).find('/');
  return slash == std::string_view::npos ? 0 : length - slash - 1;
}

}  // namespace

Checkout::Checkout(const fs::path& root, std::function<std::vector<std::string>()> list)
    : root_{fs::weakly_canonical(root)}, list_{std::move(list)} {}

const Checkout::Index& Checkout::index() const {
  std::call_once(listed_, [&] {
    index_.paths = list_();
    for (const std::string_view path : index_.paths) {
      const std::string_view name = file_name_of(path);
      if (is_source(name)) index_.sources_by_name.emplace(name, path);
      if (name.size() < path.size() && is_manifest(name))
        index_.packages.emplace(path.substr(0, path.size() - name.size() - 1));
    }
  });
  return index_;
}

bool Checkout::has_sources() const {
  return !index().sources_by_name.empty() || !index().packages.empty();
}

const std::set<std::string, std::less<>>& Checkout::packages() const { return index().packages; }

std::optional<std::string> Checkout::relative(const fs::path& path) const {
  std::error_code failed;
  const std::string full = fs::weakly_canonical(fs::absolute(path), failed);
  if (failed || !is_within(full, root_.native())) return std::nullopt;
  return full.substr(std::min(full.size(), root_.native().size() + 1));
}

std::string_view Checkout::package_above(std::string_view path) const {
  return nearest_folder(path, [&](std::string_view folder) { return packages().contains(folder); });
}

std::vector<Checkout::File> Checkout::files_ending_in(std::string_view claimed) const {
  const bool absolute = is_absolute(claimed);
  std::vector<File> files;
  std::size_t longest = 1;
  for (auto [one, end] = index().sources_by_name.equal_range(file_name_of(claimed)); one != end;
       ++one) {
    const std::string_view path = one->second;
    const std::size_t shared = shared_tail(path, claimed);
    if (shared < longest || (shared < claimed.size() && shared < path.size() && !absolute))
      continue;
    if (std::exchange(longest, shared) < shared) files.clear();
    // With no manifest, the package is the folder that the report's paths start from.
    std::string_view start = path.substr(0, absolute ? 0 : path.size() - shared);
    if (ends_in_any(path, kJvmEndings)) start = start.substr(0, start.rfind("src/"));
    if (start.ends_with('/')) start.remove_suffix(1);
    const std::string_view above = package_above(path);
    const bool starts_lower =
        above.empty() || (path.ends_with(".py") && start.size() > above.size());
    files.push_back({path, starts_lower ? start : above});
  }
  return files;
}

std::vector<Checkout::File> Checkout::files_of_class(std::string_view classname) const {
  std::string stem = replace_all(classname.substr(0, classname.find('$')), ".", "/");
  // A class name may go on past its file (`module.Class`, `Outer.Inner`), so try each prefix.
  for (std::size_t end = stem.size(); end != std::string::npos && end > 0; end = stem.rfind('/')) {
    stem.resize(end);
    if (auto files = files_ending_in(stem + ".py"); !files.empty()) return files;
    for (const std::string_view ending : kJvmEndings) {
      if (auto files = files_ending_in(stem + std::string{ending}); !files.empty()) return files;
    }
  }
  return {};
}

const Checkout::Words& Checkout::words_in(std::string_view path) const {
  const auto [known, added] = cache_.words_by_path.try_emplace(path);
  if (!added) return known->second;
  // Treat an unreadable file as empty.
  std::ignore = reason_of_failure([&, &words = known->second] {
    const std::string text = read_file(root_ / path);
    words = is_script_file(path) ? titles_in(text) : identifiers_in(text);
  });
  return known->second;
}

std::vector<Checkout::File> Checkout::scripts_with_title_of(std::string_view name) const {
  if (!cache_.scripts_by_title) {
    std::vector<File> scripts;
    for (const std::string& path : index().paths) {
      if (is_script_test(path)) scripts.push_back({path, package_above(path)});
    }
    const auto is_elsewhere = [&](const File& file) { return file.package != scripts[0].package; };
    if (std::ranges::none_of(scripts, is_elsewhere)) scripts.clear();
    auto& by_title = cache_.scripts_by_title.emplace();
    for (const File& file : scripts) {
      for (const std::string& title : words_in(file.path)) by_title.emplace(title, file);
    }
  }
  std::vector<File> files;
  if (cache_.scripts_by_title->empty()) return files;
  const std::string words = with_plain_separators(name);
  for (auto space = words.find(' '); space != std::string::npos;
       space = words.find(' ', space + 1)) {
    const std::string first = words.substr(0, space);
    for (const std::string& title : {first, first + kComputed}) {
      for (auto [one, end] = cache_.scripts_by_title->equal_range(title); one != end; ++one)
        files.push_back(one->second);
    }
  }
  return files;
}

Checkout::Naming Checkout::naming_in(std::string_view path, const Case& test) const {
  const Words& words = words_in(path);
  const std::string_view name = test.name.substr(0, kLongestClaim);
  if (is_script_file(path)) {
    if (is_made_of(name, words, false)) return Naming::literal;
    return is_made_of(name, words, true) ? Naming::possible : Naming::none;
  }
  const std::string function{name.begin(), std::ranges::find_if_not(name, is_word_byte)};
  const std::string owner{test.classname.substr(test.classname.find_last_of(".$") + 1)};
  const bool is_function = !contains(trim(name.substr(0, name.find_first_of("[("))), " ");
  const bool is_class = words.contains(owner);
  if (is_function && words.contains(function) &&
      (is_class || file_name_of(path).starts_with(owner)))
    return Naming::literal;
  return is_class ? Naming::possible : Naming::none;
}

Checkout::Holders Checkout::holders_of(const Case& test, Runner runner) const {
  const std::lock_guard lock{cache_mutex_};
  const std::string_view claim = is_script_file(test.classname) && test.file.empty()
                                     ? test.classname
                                     : test.file.substr(0, kLongestClaim);
  const bool is_by_title = claim.empty() && (runner == Runner::jest || runner == Runner::mocha ||
                                             contains(test.classname, " "));
  std::vector<File> files;
  if (is_by_title) {
    files = scripts_with_title_of(test.name.substr(0, kLongestClaim));
  } else {
    const std::string_view owner = claim.empty() ? test.classname.substr(0, kLongestClaim) : "";
    const auto [known, added] =
        cache_.files_by_claim.try_emplace({std::string{claim}, std::string{owner}});
    if (added) {
      const std::string path =
          replace_all(claim.substr(claim.starts_with("./") ? 2 : 0), "\\", "/");
      known->second = claim.empty() ? files_of_class(owner) : files_ending_in(path);
    }
    files = known->second;
  }
  Holders holders{.same_for_class = files.size() < 2 && !is_by_title};
  for (const File& file : files) {
    const Naming naming = holders.same_for_class ? Naming::possible : naming_in(file.path, test);
    if (naming != Naming::none) holders.packages.push_back(file.package);
    if (naming == Naming::literal) holders.naming.push_back(file.package);
  }
  if (holders.packages.empty() && !is_by_title) {
    for (const File& file : files) holders.packages.push_back(file.package);
  }
  for (auto* packages : {&holders.packages, &holders.naming}) {
    std::ranges::sort(*packages);
    packages->erase(std::ranges::unique(*packages).begin(), packages->end());
  }
  return holders;
}

}  // namespace flaky::reports
