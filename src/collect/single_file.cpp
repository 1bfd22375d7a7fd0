#include "collect/single_file.hpp"

#include <algorithm>

#include "collect/artifact_list.hpp"
#include "collect/run_directory.hpp"
#include "collect/zip.hpp"

namespace flaky::collect {

std::optional<std::int64_t> upload_file(RunStore& store, std::string_view artifact_name,
                                        std::string_view file_name, std::string_view content,
                                        Days life) {
  if (!store.can_upload()) return std::nullopt;
  return store.upload(artifact_name, zip_of(file_name, content), life);
}

std::optional<std::string> download_trusted_file(RunStore& store, std::string_view artifact_name,
                                                 std::uint64_t max_bytes) {
  constexpr std::size_t kMostTried = 3;
  ArtifactList list{store.list_artifacts_named(artifact_name)};
  list.read_page();
  std::vector<Artifact> copies = list.items();
  std::erase_if(copies, [&](const Artifact& copy) {
    return copy.expired || copy.name != artifact_name || copy.fork == true ||
           (!copy.branch.empty() && copy.branch != store.default_branch());
  });
  std::ranges::sort(copies, newer);
  copies.resize(std::min(copies.size(), kMostTried));
  RunDirectory runs{store};
  for (const Artifact& copy : copies) {
    if (runs.trace({.artifact = copy}).trust != Trust::whole_history) continue;
    if (const auto bytes = store.download(copy.id, max_bytes))
      return first_file_in(*bytes, max_bytes);
  }
  return std::nullopt;
}

}  // namespace flaky::collect
