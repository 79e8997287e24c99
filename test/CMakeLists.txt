# Each folder of unit/ is one googletest program. It links the compiler, unless a CMakeLists.txt in the
# folder links unit_FOLDER to something else.
find_package(GTest REQUIRED)
file(GLOB unit_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/*/*.cpp unit/*/*.c)
foreach(source ${unit_sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME area)
  if(NOT TARGET unit_${area})
    add_executable(unit_${area})
    target_link_libraries(unit_${area} PRIVATE tawa_flags GTest::gtest_main)
    precompile_cxx_headers(unit_${area} gtest/gtest.h)
    target_compile_definitions(unit_${area} PRIVATE TAWA_TEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
    add_test(NAME unit_${area} COMMAND unit_${area})
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
      add_subdirectory(${folder})
    else()
      target_link_libraries(unit_${area} PRIVATE tawa_objects)
    endif()
  endif()
  target_sources(unit_${area} PRIVATE ${source})
endforeach()

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND ${LLVM_TOOLS_BINARY_DIR}/lit -sv ${CMAKE_CURRENT_BINARY_DIR})

# A tool for the lit tests in raise/. It exports the hooks by which it watches the C's accesses.
add_executable(check_formulas raise/Inputs/check_formulas.c raise/Inputs/interpret.c)
target_link_libraries(check_formulas PRIVATE tawa_objects)
target_link_options(check_formulas PRIVATE --rtlib=compiler-rt)
set_target_properties(check_formulas PROPERTIES ENABLE_EXPORTS ON)

add_subdirectory(hardening EXCLUDE_FROM_ALL)
