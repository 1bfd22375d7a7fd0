#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "model/findings.hpp"
#include "support/json.hpp"

namespace flaky::render::page {

/// One repository's part of the page's data. Keeps the reference.
class RepositoryData {
 public:
  /// `healthy_cells` bounds healthy tests times runs: a few outages make most of a suite flip.
  RepositoryData(const Findings& findings, std::size_t healthy_cells);

  [[nodiscard]] json::object whole() const;
  [[nodiscard]] bool shows(const Verdict& verdict) const { return rows_.contains(verdict.test); }
  [[nodiscard]] json::object test_data(const Verdict& verdict) const;

 private:
  struct Row {
    /// One for each shown run.
    std::string letters;
    std::map<SignatureIndex, std::uint32_t> errors;
    SignatureIndex latest_error = kNoSignature;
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
                                            bool with_trace) const;

  const Findings& findings_;
  const History& history_;
  /// Those that the figures cover, and the newest of them, which are shown one by one.
  std::span<const Run> counted_runs_;
  std::span<const Run> shown_runs_;
  std::size_t first_shown_;
  std::map<TestIndex, Row> rows_;
  /// Positions in `flaky_runs`.
  std::map<RunIndex, std::size_t> flaky_runs_;
};

}  // namespace flaky::render::page
