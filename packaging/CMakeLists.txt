# An installed tree has the layout of the build folder, and its parts find one another by relative paths.
include(CMakePackageConfigHelpers)
include(target.cmake)

foreach(header cuda.h cuda_runtime_api.h)
  configure_file(../runtime/sim/cuda/${header} ${PROJECT_BINARY_DIR}/include/tawa_sim/${header} COPYONLY)
endforeach()
# What a pass in another plugin includes, by the paths that ours use.
file(GLOB pass_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ../passes/support/*.h ../passes/tile/*.h)
foreach(header ${pass_headers} passes/kernel.h plugin/pass.h plugin/shims/cfg.h intrinsics/target.h)
  configure_file(../${header} ${PROJECT_BINARY_DIR}/include/tawa_passes/${header} COPYONLY)
endforeach()
configure_file(tawa-cc.in ${PROJECT_BINARY_DIR}/bin/tawa-cc @ONLY)
configure_file(tawa.pc.in tawa.pc @ONLY)
configure_file(TawaConfig.cmake.in TawaConfig.cmake @ONLY)
write_basic_package_version_file(TawaConfigVersion.cmake COMPATIBILITY SameMinorVersion)

# A project that fetches Tawa links the runtime, so it ships that, and needs none of the rest.
install(TARGETS tawa_rt EXPORT TawaTargets LIBRARY DESTINATION lib)
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

install(TARGETS tawa tawa_frontend LIBRARY DESTINATION lib)
install(TARGETS tawa_kernels tawa_simulated_cuda EXPORT TawaTargets)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ DESTINATION include)
install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/tawa-cc DESTINATION bin)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tawa.pc DESTINATION lib/pkgconfig)
install(EXPORT TawaTargets NAMESPACE Tawa:: DESTINATION lib/cmake/Tawa)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/TawaConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/TawaConfigVersion.cmake
              compiler_mismatch.cmake DESTINATION lib/cmake/Tawa)

include(debian.cmake)
