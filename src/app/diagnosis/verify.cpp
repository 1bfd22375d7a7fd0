#include "app/diagnosis/verify.hpp"

#include <fmt/format.h>

#include "source/local_tree.hpp"
#include "support/error.hpp"
#include "support/process.hpp"
#include "support/progress.hpp"
#include "support/scratch_folder.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

void copy_working_tree(const std::filesystem::path& from, const std::filesystem::path& to) {
  namespace fs = std::filesystem;
  try {
    const fs::path root = fs::canonical(from);
    for (fs::recursive_directory_iterator entry{root}, end; entry != end; ++entry) {
      const fs::path target = to / entry->path().lexically_relative(root);
      if (entry->path().filename() == ".git" || entry->path() == to) {
        entry.disable_recursion_pending();
      } else if (entry->is_symlink()) {
        fs::copy_symlink(entry->path(), target);
      } else if (entry->is_directory()) {
        fs::create_directory(target);
      } else if (entry->is_regular_file()) {
        fs::copy_file(entry->path(), target);
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw Error{fmt::format("Cannot copy {} to a scratch folder: {}.", error.path1().string(),
                            error.code().message())};
  }
}

}  // namespace

int count_failing_runs(const VerifySettings& settings, const Test& test, const std::string& file,
                       const std::vector<source::FileEdit>& edits) {
  const ScratchFolder scratch{settings.environment};
  copy_working_tree(settings.repository, scratch.path());
  source::LocalTree{scratch.path()}.apply(edits);

  // Names reach the shell as variables, so nothing in them is ever run.
  Environment environment = settings.environment;
  environment.variables.erase("OPENAI_API_KEY");
  environment.variables["FLAKY_TEST_ID"] = test.id;
  environment.variables["FLAKY_TEST_NAME"] = test.name();
  environment.variables["FLAKY_TEST_FILE"] = file;
  const std::string script = R"(cd "$1" && timeout -k 5 "$2" sh -c "$3" >/dev/null 2>&1; echo $?)";

  Progress progress{edits.empty() ? "Running the test as it is" : "Running the fixed test"};
  int failures = 0;
  for (int run = 0; run < settings.runs; ++run) {
    progress.show(static_cast<std::size_t>(run), static_cast<std::size_t>(settings.runs));
    const auto output = program_output({"sh", "-c", script, "sh", scratch.path().string(),
                                        std::to_string(settings.timeout_seconds), settings.command},
                                       environment);
    const auto status = output ? parse_integer(trim(*output)) : std::nullopt;
    if (!status || *status == 126 || *status == 127) {
      throw Error{fmt::format(
          "The --verify command could not be run: {}. It starts in a copy of the repository's "
          "root, and needs sh and timeout on the PATH.",
          clean_line(settings.command))};
    }
    if (*status != 0) ++failures;
  }
  return failures;
}

}  // namespace flaky::app
