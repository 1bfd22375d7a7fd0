#pragma once

#include "quarantine/evidence.hpp"

namespace flaky::quarantine {

RetryOutlook retry_outlook(const Evidence& evidence, TestIndex test);

}  // namespace flaky::quarantine
