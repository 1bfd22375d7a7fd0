#include "app/action/inputs.hpp"

#include <algorithm>
#include <cctype>

#include "app/action/advising.hpp"
#include "app/assess.hpp"
#include "app/collect_options.hpp"
#include "app/common_options.hpp"
#include "app/github_session.hpp"
#include "app/mining/issue_links.hpp"
#include "app/quarantine/job.hpp"
#include "support/text.hpp"

namespace flaky::app {
namespace {

/// With some that only the command line sets, since the runner tells them here.
OptionList action_settings() {
  const std::vector<std::string> when{"auto", "always", "never"};
  return concat({
      {{"token", "TOKEN", "", "The token for GitHub's API."},
       {.name = "reports",
        .value = "GLOB",
        .help = "This run's reports; by default, files with the usual names. With none on disk, "
                "this run's artifacts are read.",
        .repeatable = true},
       {"comment", "WHEN", "auto",
        "With auto, the comment is posted once there is something to say, and then kept current.",
        when},
       {"quarantine", "WHEN", "auto",
        "With auto, the default branch's schedule and workflow_dispatch runs keep the quarantine "
        "pull request.",
        when},
       {"dry-run", "", "false", "Read everything, and write nothing to GitHub."}},
      gate_options(),
      policy_options(),
      collect_options(),
      repository_options(),
      quarantine_options(),
      link_issues_options(),
      advice_inputs(),
      {{"output-dir", "DIR", "flaky-detector-results",
        "The folder in the workspace for the files that the outputs name."},
       {"upload-report", "", "true",
        "Upload the HTML report as an artifact, where it has a test to show."}},
      github_options(),
      limit_options(),
  });
}

}  // namespace

OptionList action_inputs() {
  OptionList inputs = action_settings();
  std::erase_if(inputs, [](const Option& option) {
    return option.name == "default-branch" || option.name == "repo-root";
  });
  return inputs;
}

Options read_action_inputs(const Environment& environment) {
  Options options{action_settings(), Options::Origin::action};
  for (const Option& input : action_inputs()) {
    std::string variable = "INPUT_" + input.name;
    std::ranges::transform(variable, variable.begin(),
                           [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
    const std::string value = environment.get(variable);
    if (!trim(value).empty()) options.set(input.name, trim(value));
  }
  return options;
}

}  // namespace flaky::app
