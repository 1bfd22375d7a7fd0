#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.hpp"
#include "support/filesystem.hpp"
#include "support/json.hpp"

namespace flaky::mining {

/// An issue or a pull request. All of its text is untrusted and not yet sanitised.
struct Report {
  std::int64_t number = 0;
  std::string title;
  std::string body;
  std::vector<std::string> labels;
  std::string url;
  bool pull_request = false;
  bool open = false;
  /// A pull request that was closed without being merged.
  bool abandoned = false;
  /// As the tracker spells it; may be empty.
  std::string updated_at;
  /// The source says that there are no comments, so do not request them.
  bool uncommented = false;
  /// The comments read so far.
  std::vector<std::string> comments;
  /// The pull request that fixes it, if the source says; otherwise 0.
  std::int64_t closed_by = 0;
};

/// Which reports to list. They come in order of their last update.
struct ReportQuery {
  bool newest_first = false;
  bool open_only = false;
  /// A `Report::updated_at` to start at; may be empty.
  std::string since;
};

struct ReportPage {
  std::vector<Report> reports;
  /// Only a full page can have another after it.
  bool full = false;
};

/// A file that a pull request changes.
struct FileChange {
  std::string path;
  /// Its hunks; empty for a binary or very large file.
  std::string patch;
  /// The tracker's id for the file's content after the change. Empty if the file was removed.
  std::string content_id;
};

/// The tracker is down or out of quota, and so asking later may help.
class TrackerUnavailable : public Error {
 public:
  using Error::Error;
};

/// A repository's issues and pull requests. A failure throws an `Error`.
class IssueTracker {
 public:
  /// Returns whether to read the next page.
  using PageVisitor = std::function<bool(ReportPage page)>;

  virtual ~IssueTracker() = default;

  /// One request a page. May throw `TrackerUnavailable`.
  virtual void list(const ReportQuery& query, const PageVisitor& visit) = 0;
  /// The report's first comments, except those by bots.
  virtual std::vector<std::string> comments_on(std::int64_t report) = 0;
  /// Empty if there is no such pull request.
  virtual std::vector<FileChange> changes_of(std::int64_t pull_request) = 0;
  /// Empty if the tracker does not return the file.
  virtual std::string text_after(const FileChange& change) = 0;
  /// The number of requests sent so far.
  [[nodiscard]] virtual std::uint64_t requests() const = 0;
};

/// Reads an issue or pull request as the REST API or `gh --json` gives it. What is missing stays
/// empty.
Report report_from_json(const json::value& item);
/// In the API's shape, without the comments.
json::value report_to_json(const Report& report);

/// Reads JSON Lines, or the arrays that `gh` prints. If two items have the same number, the one
/// updated last wins. Throws an `Error` that names `source` and the line.
std::vector<Report> read_export(std::string_view text, std::string_view source);

struct TrackerReading {
  std::vector<Report> reports;
  /// Why some reports may be missing; empty where none is.
  std::string gap;
};

/// Updates the copy in `cache_file`, which may be empty. Stops after `max_requests`, and the next
/// call resumes from there.
TrackerReading read_tracker(IssueTracker& tracker, const fs::path& cache_file,
                            std::uint64_t max_requests);

/// Reads without a cache, in at most `max_requests`: the most recently updated reports and then, if
/// there are more, the open ones.
TrackerReading sample_tracker(IssueTracker& tracker, std::uint64_t max_requests);

}  // namespace flaky::mining
