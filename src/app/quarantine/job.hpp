#pragma once

#include "app/quarantine/settings.hpp"
