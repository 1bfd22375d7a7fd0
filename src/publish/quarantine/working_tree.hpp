#pragma once

#include <filesystem>

#include "publish/quarantine/job.hpp"
#include "publish/quarantine/result.hpp"
#include "source/source_tree.hpp"

namespace flaky::publish {

/// `--dry-run-pr`: writes nothing.
QuarantineResult preview_quarantine(const QuarantineJob& job, source::SourceTree& tree);

/// `--apply`: edits the working tree, with no cap.
QuarantineResult apply_quarantine(const QuarantineJob& job, const std::filesystem::path& repo_root);

}  // namespace flaky::publish
