#pragma once

#include <string>
#include <string_view>

namespace flaky::reports {

/// What stays the same when one fault strikes twice: the first lines of a `failure_message`, with
/// numbers, addresses, ids, times and temporary paths masked, in at most 200 bytes. The test's own
/// name is masked too, so that tests which fall to one error share its signature.
std::string signature_of(std::string_view message, std::string_view test_name = {});

}  // namespace flaky::reports
