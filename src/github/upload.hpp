#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "github/client.hpp"
#include "model/time.hpp"
#include "support/environment.hpp"

namespace flaky::github {

/// The service behind actions/upload-artifact. The runner offers it to actions but not to `run:`
/// steps, and Enterprise Server has none.
class UploadService {
 public:
  /// Nothing where the environment does not offer it.
  static std::optional<UploadService> find(Client& client, const Environment& environment,
                                           Timestamp now);

  /// `life`, or the repository's retention period if that is shorter.
  [[nodiscard]] Days granted(Days life) const;

  /// Adds an artifact to this run and returns its id, which is 0 if the service tells none. Nothing
  /// where the run has an artifact of that name already.
  [[nodiscard]] std::optional<std::int64_t> upload(std::string_view name, std::string_view zip,
                                                   Days life) const;

 private:
  UploadService(Client& client, Timestamp now) : client_{&client}, now_{now} {}

  [[nodiscard]] std::optional<json::value> call(std::string_view method, json::object body) const;
  void put_blob(const std::string& url, std::string_view bytes) const;

  Client* client_;
  Timestamp now_;
  std::string origin_;
  std::string token_;
  std::string run_;
  std::string job_;
  std::optional<Days> retention_;
};

}  // namespace flaky::github
