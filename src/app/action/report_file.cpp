#include "app/action/report_file.hpp"

#include "render/json.hpp"
#include "support/error.hpp"

namespace flaky::app {
namespace {

constexpr std::string_view kReportFile = "report.json";

}  // namespace

ReportFile::ReportFile(const github::RunnerFiles& files, const Verdicts& verdicts)
    : files_{files}, verdicts_{verdicts} {
  const std::filesystem::path path = files.path_for(kReportFile);
  // An earlier step's report may belong to another user.
  std::filesystem::remove(path);
  file_.open(path);
  start_ = std::async(std::launch::async,
                      [this] { render::write_report_start(file_, verdicts_.findings); });
}

void ReportFile::finish() {
  start_.get();
  render::write_report_end(file_, verdicts_.findings, verdicts_.more_json);
  file_.close();
  if (!file_) throw Error{"Cannot write " + files_.path_for(kReportFile).string() + "."};
  files_.hand_over("report", kReportFile);
}

}  // namespace flaky::app
