#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/findings.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

namespace flaky::render {

// Small pieces of the page's data, which data/page/data.d.ts describes.

inline constexpr std::size_t kMessageBytes = 800;

inline std::string excerpt(std::string_view text, std::size_t max_bytes = kMessageBytes) {
  return truncate(clean_text(text), max_bytes);
}

inline std::string web_address(std::string_view url) {
  return url.starts_with("https://") || url.starts_with("http://") ? clean_line(url) : "";
}

inline json::object link_data(const Link& link) {
  return {{"title", clean_line(link.title)}, {"url", web_address(link.url)}};
}

inline std::string place_of(std::string_view file, unsigned line) {
  return clean_line(file) + (line > 0 && !file.empty() ? ":" + std::to_string(line) : "");
}

/// One repository's part of the page's data. `findings` must outlive it.
class RepositoryData {
 public:
  /// `healthy_cells` limits healthy tests times runs, since a few outages make most of a suite
  /// flip.
  RepositoryData(const Findings& findings, std::size_t healthy_cells);

  [[nodiscard]] json::object whole() const;
  [[nodiscard]] bool shows(const Verdict& verdict) const { return rows_.contains(verdict.test); }
  [[nodiscard]] json::object test_data(const Verdict& verdict) const;

 private:
  struct Row {
    /// One outcome letter for each shown run.
    std::string letters;
    std::map<SignatureIndex, std::uint32_t> errors;
    /// `latest_error` includes errors that passed on a retry; `latest_failure` does not.
    SignatureIndex latest_error = kNoSignature;
    SignatureIndex latest_failure = kNoSignature;
  };

  void fill_rows();
  void number_flaky_runs();
  [[nodiscard]] json::array days() const;
  [[nodiscard]] json::array flaky_runs() const;
  [[nodiscard]] json::array flakes_of(const Verdict& verdict) const;
  [[nodiscard]] std::vector<SignatureCount> errors_of(const Verdict& verdict) const;
  [[nodiscard]] json::array variants_of(const Verdict& verdict) const;
  [[nodiscard]] json::object reason_data(const Reason& reason) const;
  [[nodiscard]] json::object signature_data(TestIndex test, SignatureCount seen,
                                            bool is_commonest) const;

  const Findings& findings_;
  const History& history_;
  /// The runs that the figures cover, and the newest of those, which are shown individually.
  std::span<const Run> counted_runs_;
  std::span<const Run> shown_runs_;
  std::size_t first_shown_;
  std::map<TestIndex, Row> rows_;
  /// Each run's position in `flaky_runs()`.
  std::map<RunIndex, std::size_t> flaky_runs_;
};

}  // namespace flaky::render
