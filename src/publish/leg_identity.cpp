#include "publish/leg_identity.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <vector>

#include "crypto/sha256.hpp"
#include "support/text.hpp"

namespace flaky::publish {

std::string LegIdentity::key() const {
  constexpr std::size_t kDigits = 10;
  const std::string lasting =
      sha256(join({workflow, job, step, variant, shard, matrix}, "\n")).substr(0, kDigits);
  return job_id == 0 ? lasting : fmt::format("{}_{}", lasting, job_id);
}

std::string_view lasting_part(std::string_view key) { return key.substr(0, key.find('_')); }

std::string LegIdentity::label() const {
  std::string name = std::filesystem::path{workflow}.stem().string();
  if (!relayed) name += (name.empty() ? "" : " / ") + (caller.empty() ? "" : caller + " / ") + job;
  std::vector<std::string> details{variant, shard.empty() ? "" : "shard " + shard};
  std::erase(details, "");
  return details.empty() ? name : fmt::format("{} ({})", name, join(details, ", "));
}

}  // namespace flaky::publish
