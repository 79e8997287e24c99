target_link_libraries(unit_sim PRIVATE tawa_rt_objects)
target_link_options(unit_sim PRIVATE --rtlib=compiler-rt) # libgcc 12 cannot convert to __bf16

add_custom_command(
  OUTPUT expressions.ptx
  COMMAND ${CMAKE_C_COMPILER} --target=nvptx64-nvidia-cuda -march=sm_90a -Xclang -target-feature -Xclang +ptx87
          -ffreestanding -O2 -ffp-contract=off -fno-strict-aliasing -Xclang -mlink-builtin-bitcode -Xclang
          ${TAWA_LIBDEVICE} -S ${CMAKE_CURRENT_SOURCE_DIR}/device/expressions.c -o expressions.ptx
  DEPENDS device/expressions.c device/expressions.h
  VERBATIM)
add_custom_target(expressions_ptx DEPENDS expressions.ptx)
add_dependencies(unit_sim expressions_ptx)
target_compile_definitions(unit_sim PRIVATE EXPRESSIONS_PTX="${CMAKE_CURRENT_BINARY_DIR}/expressions.ptx")

# The calibration runs kernels that were written by hand and proven on an H100. Without them it is skipped.
set(TAWA_TARGET_KERNELS "$ENV{TAWA_TARGET_KERNELS}" CACHE PATH "Folder of gemm.cu, attention.cu and window.cu")
if(TAWA_TARGET_KERNELS)
  cmake_path(GET TAWA_PTXAS PARENT_PATH cuda_bin)
  foreach(kernel gemm attention window)
    add_custom_command(
      OUTPUT ${kernel}.ptx
      COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -O3 -gline-tables-only --cuda-device-only -S --cuda-gpu-arch=sm_90a
              --cuda-path=${cuda_bin}/.. -Wno-unknown-cuda-version ${TAWA_TARGET_KERNELS}/${kernel}.cu
              -o ${kernel}.ptx
      DEPENDS ${TAWA_TARGET_KERNELS}/${kernel}.cu
      VERBATIM)
    list(APPEND target_ptx ${kernel}.ptx)
  endforeach()
  add_custom_target(target_ptx DEPENDS ${target_ptx})
  add_dependencies(unit_sim target_ptx)
  target_compile_definitions(unit_sim PRIVATE TARGET_PTX_DIR="${CMAKE_CURRENT_BINARY_DIR}")
endif()
