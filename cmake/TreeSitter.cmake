# The tree-sitter runtime and grammars, from their npm packages: Debian's runtime is too old for
# current grammars. npm names the registry, so a mirror works as it is.
set(FLAKY_DOWNLOADS ${PROJECT_BINARY_DIR}/downloads CACHE PATH "Where fetched sources are kept")

function(flaky_fetch package version sha256)
  set(folder ${FLAKY_DOWNLOADS}/${package}-${version})
  if(NOT EXISTS ${folder}/unpacked)
    execute_process(COMMAND npm config get registry OUTPUT_VARIABLE registry
      OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX REPLACE "/$" "" registry ${registry})
    file(DOWNLOAD ${registry}/${package}/-/${package}-${version}.tgz ${folder}.tgz
      EXPECTED_HASH SHA256=${sha256} TLS_VERIFY ON)
    file(ARCHIVE_EXTRACT INPUT ${folder}.tgz DESTINATION ${folder})
    file(TOUCH ${folder}/unpacked)
  endif()
  set(fetched ${folder}/package PARENT_SCOPE)
endfunction()

flaky_fetch(tree-sitter 0.25.1 07aeba8dd71630e7e72b2d4ca3bd2680c3471824100cc5ebff44e78a6ed0b6d3)
add_library(tree_sitter STATIC ${fetched}/vendor/tree-sitter/lib/src/lib.c)
target_include_directories(tree_sitter SYSTEM PUBLIC ${fetched}/vendor/tree-sitter/lib/include)
# Its copy of the ICU headers.
set_source_files_properties(${fetched}/vendor/tree-sitter/lib/src/lib.c PROPERTIES
  INCLUDE_DIRECTORIES ${fetched}/vendor/tree-sitter/lib/src)
set_target_properties(tree_sitter PROPERTIES UNITY_BUILD OFF)

# Further arguments are the package's grammar folders.
function(flaky_grammar language version sha256)
  flaky_fetch(tree-sitter-${language} ${version} ${sha256})
  foreach(folder IN LISTS ARGN)
    file(GLOB sources ${fetched}/${folder}/parser.c ${fetched}/${folder}/scanner.c)
    target_sources(tree_sitter PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES INCLUDE_DIRECTORIES ${fetched}/${folder})
  endforeach()
endfunction()

flaky_grammar(python 0.25.0 63b76b3fa8181fd79eaad4abcdb21e2babcb504dbfc7710a89934fa456d26096 src)
flaky_grammar(javascript 0.25.0 6214ce23d03aba525ba8edd6ca7caf365c969f2c2dbfc353e376ca54507ffb92 src)
flaky_grammar(typescript 0.23.2 0fdf63c35930a75885145d75ee63cb879da2d49db9bfe454bd8e60b08ba778a1
  typescript/src tsx/src)
flaky_grammar(java 0.23.5 6b6c1b62605f9d8bb80efd2ebe5951a87b182faafa3eeb67c460a667818551b6 src)
flaky_grammar(go 0.25.0 f7265544d6b297797dc3675c02b76fb182c177ce29fda10ac1f36e9ab33fd90e src)
flaky_grammar(ruby 0.23.1 1f0f0c100e31ddf650962ebb1f1fb8420bdbabccd49582f6e731ea7478db639d src)
flaky_grammar(rust 0.24.0 4248da0b9ea40fec13ef010822e7b92a9d1ebdf74f6f2733539b1dbbb086c5bb src)
