#pragma once

#include <string_view>
#include <vector>

#include "source/syntax.hpp"

namespace flaky::source::python {

/// Of a function or class, outermost first.
std::vector<Node> decorators_of(Node definition);
/// "pytest.mark.flaky" of `@pytest.mark.flaky(reruns=2)`.
std::string_view decorator_name(Node decorator);

}  // namespace flaky::source::python
