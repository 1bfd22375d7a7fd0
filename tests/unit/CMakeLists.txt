find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS unit_test_framework)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit-tests ${sources})
target_link_libraries(unit-tests PRIVATE app Boost::unit_test_framework)
set_target_properties(unit-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_test(NAME unit-tests COMMAND unit-tests)
# Boost.Test's macros take minutes to optimise, and the code under test is in the libraries.
target_compile_options(unit-tests PRIVATE $<$<CONFIG:Release>:-O0>)
