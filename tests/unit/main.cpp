#define BOOST_TEST_MODULE flaky_detector
#include <boost/test/unit_test.hpp>
