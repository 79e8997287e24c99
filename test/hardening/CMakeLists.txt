# The target `sanitized`: the plugin, the runtime and the fuzz targets under ASan and UBSan, for scripts/sanitize.
# It must build quickly, so nothing is optimised, checks are calls or traps, and the C++ is not built again.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sanitized)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sanitized)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF) # or clang-tidy would check each file twice
set(root ${PROJECT_SOURCE_DIR})

add_library(sanitizers INTERFACE)
target_include_directories(sanitizers INTERFACE ${root})
target_include_directories(sanitizers SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_compile_definitions(sanitizers INTERFACE _GNU_SOURCE)
target_compile_options(sanitizers INTERFACE -O0 -g1 -UNDEBUG -fsanitize=address,undefined -fsanitize-trap=undefined
                       -fsanitize-address-outline-instrumentation -fsanitize-address-use-after-return=never)
target_link_options(sanitizers INTERFACE -fsanitize=address) # a library takes ASan from its program
target_link_libraries(sanitizers INTERFACE m)

file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS ${root}/runtime/*.c)
set(common_sources ${root}/intrinsics/target.c ${root}/plugin/clauses.c
                   ${root}/passes/support/arena.c ${root}/passes/support/map.c)
set(parser_sources ${runtime_sources})
list(FILTER parser_sources INCLUDE REGEX "/runtime/(plan/|tune/entries|sim/ptx/|sim/isa/)")
set_source_files_properties(${parser_sources} ${root}/plugin/clauses.c PROPERTIES COMPILE_OPTIONS
                            -fsanitize=fuzzer-no-link)

add_library(sanitized_common OBJECT ${common_sources})
add_library(sanitized_runtime OBJECT ${runtime_sources})
target_link_libraries(sanitized_common PUBLIC sanitizers)
target_link_libraries(sanitized_runtime PUBLIC sanitizers)

add_library(sanitized_tawa_rt SHARED)
target_link_libraries(sanitized_tawa_rt PRIVATE sanitized_common sanitized_runtime)
set_target_properties(sanitized_tawa_rt PROPERTIES OUTPUT_NAME tawa_rt)

# ASan sees what the three checks that are left out would, bar misalignment, and they are a quarter of the time.
list(FILTER compiler_sources INCLUDE REGEX "\\.c$")
list(REMOVE_ITEM compiler_sources ${common_sources})
add_library(sanitized_tawa MODULE ${compiler_sources} "$<FILTER:$<TARGET_OBJECTS:tawa_objects>,INCLUDE,\\.cpp\\.o$>")
target_link_libraries(sanitized_tawa PRIVATE sanitized_common LLVM)
set_source_files_properties(${compiler_sources} PROPERTIES COMPILE_OPTIONS -fno-sanitize=null,alignment,pointer-overflow)
target_precompile_headers(sanitized_tawa PRIVATE <llvm-c/Core.h> <stdio.h> <stdlib.h> <string.h>)
set_target_properties(sanitized_tawa PROPERTIES OUTPUT_NAME tawa)
add_dependencies(sanitized_tawa tawa)
add_custom_command(TARGET sanitized_tawa POST_BUILD VERBATIM COMMAND ${CMAKE_COMMAND} -E create_symlink
                   $<TARGET_FILE:tawa_frontend> $<TARGET_FILE_DIR:sanitized_tawa>/$<TARGET_FILE_NAME:tawa_frontend>)

add_custom_target(sanitized DEPENDS sanitized_tawa sanitized_tawa_rt)
foreach(parser clauses plan tuning ptx)
  add_executable(fuzz_${parser} parsers/${parser}.c)
  target_link_libraries(fuzz_${parser} PRIVATE sanitized_common sanitized_runtime)
  target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
  add_dependencies(sanitized fuzz_${parser})
endforeach()
