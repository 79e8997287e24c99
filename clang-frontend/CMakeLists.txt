# A library of its own, because one that links Clang cannot be loaded into opt.
find_library(TAWA_CLANG_LIBRARY NAMES clang-cpp PATHS ${LLVM_LIBRARY_DIR} NO_DEFAULT_PATH REQUIRED)
add_library(tawa_frontend MODULE pragmas.cpp ../intrinsics/target.c ../plugin/clauses.c ../passes/support/arena.c)
target_link_libraries(tawa_frontend PRIVATE tawa_llvm ${TAWA_CLANG_LIBRARY})
precompile_cxx_headers(tawa_frontend clang/Frontend/CompilerInstance.h clang/Sema/Sema.h)
target_link_options(tawa_frontend PRIVATE LINKER:--no-undefined)
set_target_properties(tawa_frontend PROPERTIES C_VISIBILITY_PRESET hidden)
add_dependencies(tawa tawa_frontend)
