#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <set>
#include "publish/webhook.hpp"

namespace flaky::publish {

/// How far each webhook has been told. It holds hashes, and no address.
struct DigestLog {
  /// The CI run and attempt that wrote it.
  std::string run;
  std::uint32_t attempt = 0;
  std::map<std::string, Timestamp> told_until;
  /// The releases from quarantine that it has been told of, or was too late for.
  std::map<std::string, std::set<std::string>> releases;

  /// Blank text is an empty log. Other text that is no log throws an `Error` that names `source`.
  static DigestLog parse(std::string_view text, std::string_view source);
  [[nodiscard]] std::string text() const;
};

struct DigestSource {
  /// For a webhook that the log does not know.
  Timestamp usual_start{};
  Timestamp end{};
  /// What `kEachOwner` stands for.
  std::vector<std::string> owners;
  /// `owner` is empty for all tests.
  std::function<Digest(Timestamp start, const std::string& owner)> digest;
  /// Where it covers just one.
  std::string repository;
};

/// Tells each webhook what has changed since it was last told, if anything has, and notes that in
/// the log. A failure is a warning, and the next digest covers its period. Returns how many went.
std::size_t post_digests(const std::vector<Webhook>& webhooks, const DigestSource& source,
                         DigestLog& log, net::Transport& transport, Clock& clock,
                         std::vector<Warning>& warnings);

}  // namespace flaky::publish
