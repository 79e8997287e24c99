# Tawa::Tawa, which gives a target's C files the plugin and the header, and links it with the runtime.
add_library(tawa_kernels INTERFACE)
add_library(Tawa::Tawa ALIAS tawa_kernels)
set_target_properties(tawa_kernels PROPERTIES EXPORT_NAME Tawa)
set_target_properties(tawa_rt PROPERTIES EXPORT_NAME Runtime)
add_library(Tawa::Runtime ALIAS tawa_rt)
target_include_directories(tawa_rt INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
                           $<INSTALL_INTERFACE:include>)
target_link_libraries(tawa_kernels INTERFACE tawa_rt)

# Ninja knows a library that it builds by a relative path alone, and would not see that a depfile names it.
set(stamp ${CMAKE_CURRENT_BINARY_DIR}/plugin.stamp)
add_custom_command(OUTPUT ${stamp} COMMAND ${CMAKE_COMMAND} -E touch ${stamp} DEPENDS tawa tawa_frontend VERBATIM)
add_custom_target(tawa_stamp DEPENDS ${stamp})
add_dependencies(tawa_kernels tawa_stamp)

# Two flags are for ccache. It hashes the libraries of -fplugin, but not that of -fpass-plugin; and without -dD,
# the preprocessed text that it hashes lacks the value of a macro in a clause.
function(add_plugin_flags interface folder)
  list(TRANSFORM ARGN PREPEND -Xclang=-fdepfile-entry= OUTPUT_VARIABLE flags)
  foreach(flag -fpass-plugin=${folder}/libtawa.so -fplugin=${folder}/libtawa.so
               -fplugin=${folder}/libtawa_frontend.so -Xclang=-dD ${flags})
    target_compile_options(tawa_kernels INTERFACE "$<${interface}:$<$<COMPILE_LANGUAGE:C>:${flag}>>")
  endforeach()
endfunction()
add_plugin_flags(BUILD_INTERFACE $<TARGET_FILE_DIR:tawa> ${stamp})
add_plugin_flags(INSTALL_INTERFACE $<INSTALL_PREFIX>/lib $<INSTALL_PREFIX>/lib/libtawa.so
                 $<INSTALL_PREFIX>/lib/libtawa_frontend.so)

# Tawa::SimulatedCuda takes the place of CUDA::cudart, for a program that captures graphs in the simulator.
add_library(tawa_simulated_cuda INTERFACE)
add_library(Tawa::SimulatedCuda ALIAS tawa_simulated_cuda)
set_target_properties(tawa_simulated_cuda PROPERTIES EXPORT_NAME SimulatedCuda)
target_include_directories(tawa_simulated_cuda INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include/tawa_sim>
                           $<INSTALL_INTERFACE:include/tawa_sim>)
target_link_libraries(tawa_simulated_cuda INTERFACE tawa_rt)
