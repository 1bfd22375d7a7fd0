#include "source/locate.hpp"

#include "source/finders/finder.hpp"
#include "source/project.hpp"
#include "support/text.hpp"

namespace flaky::source {

Test Definition::as_test() const {
  const std::string prefix = classname.empty() ? "" : clean_line(classname) + "::";
  return {.id = prefix + clean_line(name),
          .name_offset = static_cast<std::uint32_t>(prefix.size()),
          .runner = runner,
          .file = path,
          .line = line};
}

Locator::Locator(SourceTree& tree, std::string_view tests_root)
    : project_{std::make_unique<Project>(tree, tests_root)} {}
Locator::Locator(Locator&&) noexcept = default;
Locator& Locator::operator=(Locator&&) noexcept = default;
Locator::~Locator() = default;

Lookup Locator::find(const Test& test) { return find_test(*project_, test).as_lookup(); }

std::vector<Definition> Locator::tests_in(const std::string& path) {
  std::vector<Definition> tests;
  if (const FilePointer file = project_->file(path)) {
    for (const Entry& entry : file->entries) {
      if (entry.listed) tests.push_back(entry);
    }
  }
  return tests;
}

std::vector<std::string> Locator::test_files() {
  Paths paths;
  for (const std::string& path : project_->index().all()) {
    const std::optional<Language> language = language_of(path);
    if (language && finder_for(*language).is_test_file(path)) paths.push_back(path);
  }
  return paths;
}

const SyntaxTree* Locator::syntax(const std::string& path) {
  const FilePointer file = project_->file(path);
  return file ? &file->tree : nullptr;
}

}  // namespace flaky::source
