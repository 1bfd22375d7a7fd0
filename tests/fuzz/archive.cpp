#include "checks.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  flaky::fuzz::check_artifact(flaky::fuzz::as_text(data, size), "artifact.zip");
  return 0;
}
