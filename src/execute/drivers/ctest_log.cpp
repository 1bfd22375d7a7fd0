#include "execute/drivers/ctest_log.hpp"

#include <re2/re2.h>

#include <array>
#include <fstream>
#include <limits>
#include <set>

#include "support/text.hpp"

namespace flaky::execute {
namespace {

/// Keeps only the start of a long line.
bool next_log_line(std::ifstream& file, std::string& line) {
  std::array<char, 8192> buffer{};
  file.getline(buffer.data(), std::ssize(buffer));
  if (file.gcount() == 0) return false;
  if (file.fail() && !file.eof()) {
    file.clear();
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  line = buffer.data();
  return true;
}

}  // namespace

CtestLog read_ctest_log(const std::filesystem::path& path) {
  using enum objection::RoundFault::Kind;
  static const RE2 start{R"( *Start +\d+: (.*))", RE2::Latin1};
  static const RE2 count{R"(^\s*\d+/(\d+) Test +#)", RE2::Latin1};
  static const RE2 result{R"(^\s*(?:\d+/\d+ +)?Test +#\d+: (.*?) \.)", RE2::Latin1};
  constexpr std::string_view kProject = "Test project ";
  CtestLog log;
  const auto fail = [&](objection::RoundFault::Kind kind, const std::string& detail) {
    if (!log.fault) log.fault = {kind, detail};
  };
  std::set<std::string> seen;
  // A status may stand on a later line than its test's name.
  std::string awaiting_status;
  std::ifstream file{path, std::ios::binary};
  for (std::string line; next_log_line(file, line);) {
    if (log.build_folder.empty() && line.starts_with(kProject))
      log.build_folder = line.substr(kProject.size());
    if (std::string name; RE2::FullMatch(line, start, &name) && seen.insert(name).second)
      log.started.push_back(name);
    if (log.planned == 0) RE2::PartialMatch(line, count, &log.planned);
    RE2::PartialMatch(line, result, &awaiting_status);
    if (!awaiting_status.empty() && contains(line, "***Exception")) fail(crash, awaiting_status);
    if (line.ends_with(" sec")) awaiting_status.clear();
    if (line.starts_with("Problem executing p")) fail(outside_error, line);
    if (line.starts_with("The stop time has been passed")) fail(timeout, line);
  }
  return log;
}

}  // namespace flaky::execute
