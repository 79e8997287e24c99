# Sets `result` to the reason why the project's C compiler cannot load the plugin, or to nothing.
function(tawa_compiler_mismatch llvm_major llvm_minor result)
  set(${result} "" PARENT_SCOPE)
  set(compiler "${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}")
  if(NOT CMAKE_C_COMPILER_LOADED)
    set(${result} "Tawa compiles C, so add C to the LANGUAGES of project()." PARENT_SCOPE)
  elseif(NOT compiler MATCHES "^Clang ${llvm_major}\\.${llvm_minor}\\.")
    set(${result} "Tawa is a plugin of Clang ${llvm_major}.${llvm_minor}, but the C compiler is ${compiler}. \
Configure a fresh build folder with -DCMAKE_C_COMPILER=clang-${llvm_major}." PARENT_SCOPE)
  endif()
endfunction()
