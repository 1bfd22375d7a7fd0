#include "app/collect/uploads.hpp"

#include <algorithm>

#include "app/collect/wrapping.hpp"

namespace flaky::app::collect {
namespace {

/// Every few days, one copy of the whole history is given a long life. That copy and the runs' own
/// artifacts since then add up to the newest history, so all the other copies can go soon.
constexpr Days kLastingCopyEvery{3};
constexpr Days kLongLife = kQuietSpell + kLastingCopyEvery;
/// Over a long weekend, so that pull requests still find the newest copy after it.
constexpr Days kShortLife{4};
/// Where the copies add up to much, the weekend is cheaper to bridge with requests.
constexpr Days kShortestLife{1};
constexpr std::uint64_t kMuchStorage = 100 * kMegabyte;
constexpr Days kBackedUpLife{7};

void settle_upload(Haul& haul, std::optional<std::int64_t> id, Timestamp now) {
  if (id > 0) haul.stored.ledger.settled[*id] = now;
}

bool needs_lasting_copy(const github::UploadService& service, const Haul& haul, Timestamp now) {
  const Timestamp far_enough = now + service.granted(kLongLife) - kLastingCopyEvery;
  const bool exists = std::ranges::any_of(
      haul.copies, [&](const github::Artifact& copy) { return copy.expires_at > far_enough; });
  // What was read from short-lived reports could not be read again after a quiet spell.
  return !exists || haul.met_bad_whole || haul.reports_expire < far_enough;
}

}  // namespace

void upload_own_run(const github::UploadService& service, const History& own,
                    const std::optional<std::string>& leg, bool backed_up, Haul& haul,
                    Timestamp now) {
  const std::string file = history::encode(own);
  const std::uint32_t attempt =
      std::ranges::max(own.runs, {}, [](const Run& run) { return run.info.attempt; }).info.attempt;
  settle_upload(haul,
                service.upload(run_artifact_name(attempt, leg, file), zip_of("run.fdh", file),
                               backed_up ? kBackedUpLife : kLongLife),
                now);
}

bool upload_whole(const github::UploadService& service, std::string_view file, Haul& haul,
                  Timestamp now) {
  std::uint64_t stored_bytes = 0;
  for (const github::Artifact& copy : haul.copies) stored_bytes += copy.size;
  const bool lasting = needs_lasting_copy(service, haul, now);
  const Days brief = stored_bytes > kMuchStorage ? kShortestLife : kShortLife;
  const auto id =
      service.upload(kHistoryName, zip_of("history.fdh", file), lasting ? kLongLife : brief);
  settle_upload(haul, id, now);
  return lasting && id.has_value();
}

}  // namespace flaky::app::collect
