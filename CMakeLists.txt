cmake_minimum_required(VERSION 3.25)
set(CMAKE_C_COMPILER clang-22 CACHE STRING "C compiler")
set(CMAKE_CXX_COMPILER clang++-22 CACHE STRING "C++ compiler")
project(Tawa VERSION 0.1.0 LANGUAGES C CXX DESCRIPTION "Turns plain C loops into H100 kernels")

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/llvm)
include(packaging/compiler_mismatch.cmake)
tawa_compiler_mismatch(${LLVM_VERSION_MAJOR} ${LLVM_VERSION_MINOR} mismatch)
if(mismatch)
  message(FATAL_ERROR ${mismatch})
endif()
set(cuda_roots $ENV{CUDA_HOME} /usr/local/cuda ${PROJECT_SOURCE_DIR}/.toolchain/cuda)
find_program(TAWA_PTXAS ptxas HINTS ${cuda_roots} PATH_SUFFIXES bin REQUIRED)
find_file(TAWA_LIBDEVICE libdevice.10.bc HINTS ${cuda_roots} PATH_SUFFIXES nvvm/libdevice REQUIRED)

# Every target of ours links this. The assertions of our C stay on in all build types.
add_library(tawa_flags INTERFACE)
target_include_directories(tawa_flags INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(tawa_flags INTERFACE -Wall -Wextra $<$<BOOL:${PROJECT_IS_TOP_LEVEL}>:-Werror>
                       $<$<COMPILE_LANGUAGE:C>:-UNDEBUG> "$<$<AND:$<CONFIG:>,$<COMPILE_LANGUAGE:C>>:-O2;-g1>")

# Parsing its library's headers is most of the time that a C++ file takes, in the compiler and in clang-tidy.
function(precompile_cxx_headers target)
  foreach(header ${ARGN})
    target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
endfunction()

add_library(tawa_llvm INTERFACE)
target_include_directories(tawa_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
# Some classes of LLVM change their layout with NDEBUG, so the shims follow the library.
if(NOT LLVM_ENABLE_ASSERTIONS)
  target_compile_definitions(tawa_llvm INTERFACE $<$<COMPILE_LANGUAGE:CXX>:NDEBUG>)
endif()
target_link_libraries(tawa_llvm INTERFACE tawa_flags LLVM m)

# The whole compiler, as objects that the plugin and the unit tests both link.
file(GLOB_RECURSE compiler_sources CONFIGURE_DEPENDS plugin/*.c plugin/*.cpp passes/*.c intrinsics/*.c)
add_library(tawa_objects OBJECT ${compiler_sources})
target_link_libraries(tawa_objects PUBLIC tawa_llvm ${CMAKE_DL_LIBS})
set_target_properties(tawa_objects PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
target_compile_options(tawa_objects PRIVATE $<$<AND:$<CONFIG:>,$<COMPILE_LANGUAGE:CXX>>:-O1>)
precompile_cxx_headers(tawa_objects llvm/Analysis/ScalarEvolution.h llvm/IR/DebugInfo.h llvm/Passes/PassBuilder.h
                       llvm/Transforms/Utils/Cloning.h llvm/Transforms/Utils/LoopUtils.h)
set_property(SOURCE plugin/shims/options.cpp PROPERTY COMPILE_DEFINITIONS
             TAWA_PTXAS="${TAWA_PTXAS}" TAWA_LIBDEVICE="${TAWA_LIBDEVICE}")
set_property(SOURCE plugin/shims/entry.cpp PROPERTY COMPILE_DEFINITIONS TAWA_VERSION="${PROJECT_VERSION}")

# Other plugins' passes call these. Our own calls stay direct.
file(GLOB exported_sources CONFIGURE_DEPENDS passes/support/*.c passes/tile/*.c)
set_property(SOURCE ${exported_sources} intrinsics/target.c plugin/kernel.c plugin/pipeline.c
             PROPERTY COMPILE_OPTIONS -fvisibility=default)

add_library(tawa MODULE)
target_link_libraries(tawa PRIVATE tawa_objects)
target_link_options(tawa PRIVATE LINKER:--no-undefined,-Bsymbolic)

add_subdirectory(clang-frontend)
add_subdirectory(runtime)
add_subdirectory(packaging)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, which need googletest" ON)
endif()
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(test)
endif()
