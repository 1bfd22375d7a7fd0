#pragma once

#include "diagnose/findings.hpp"

namespace flaky::app {

using diagnose::add_diagnoses;
using diagnose::add_model_advice;

}  // namespace flaky::app
