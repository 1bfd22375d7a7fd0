#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "collect/run_store.hpp"

/// Artifacts that hold one file other than a history. Trouble is an `Error`.
namespace flaky::collect {

/// Uploads the file, zipped, and returns the id that `RunStore::upload` gives. Nothing where the
/// store takes no uploads, or the run has an artifact of that name already.
std::optional<std::int64_t> upload_file(RunStore& store, std::string_view artifact_name,
                                        std::string_view file_name, std::string_view content,
                                        Days life);

/// The file in the newest artifact of this name. Any run can upload one, so only those that are
/// trusted with the whole history are believed.
std::optional<std::string> download_trusted_file(RunStore& store, std::string_view artifact_name,
                                                 std::uint64_t max_bytes);

}  // namespace flaky::collect
