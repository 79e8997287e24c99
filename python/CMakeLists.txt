# The wheel: the extension module, beside a copy of the compiler and the runtime. pyproject.toml starts here.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_C_COMPILER clang-22 CACHE STRING "C compiler")
project(TawaPython LANGUAGES C)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
Python_add_library(_native MODULE native/array.c native/module.c)
set_target_properties(_native PROPERTIES SUFFIX .abi3.so INSTALL_RPATH $ORIGIN/lib C_VISIBILITY_PRESET hidden)
target_compile_definitions(_native PRIVATE Py_LIMITED_API=0x030b0000 PY_SSIZE_T_CLEAN)
target_compile_options(_native PRIVATE -O2 -Wall -Wextra)
target_include_directories(_native PRIVATE ..)

set(TAWA_BUILD "" CACHE PATH "A finished build of this checkout, to pack instead of compiling Tawa again")
if(NOT TAWA_BUILD)
  set(TAWA_BUILD ${PROJECT_BINARY_DIR}/tawa)
  add_subdirectory(.. ${TAWA_BUILD} EXCLUDE_FROM_ALL)
  add_dependencies(_native tawa tawa_rt)
endif()
target_link_libraries(_native PRIVATE ${TAWA_BUILD}/lib/libtawa_rt.so)

install(TARGETS _native DESTINATION tawa)
install(PROGRAMS ${TAWA_BUILD}/bin/tawa-cc DESTINATION tawa/bin)
install(DIRECTORY ${TAWA_BUILD}/include DESTINATION tawa)
install(FILES ${TAWA_BUILD}/lib/libtawa.so ${TAWA_BUILD}/lib/libtawa_frontend.so ${TAWA_BUILD}/lib/libtawa_rt.so
        DESTINATION tawa/lib)
