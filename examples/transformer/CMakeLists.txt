# A project of its own, which finds an installed Tawa. See docs/transformer.md.
cmake_minimum_required(VERSION 3.25)
project(Transformer C)
option(SIMULATED "Capture the graph in Tawa's simulator, with no CUDA Toolkit" OFF)

find_package(Tawa 0.1 REQUIRED)

add_library(plain_block OBJECT block.c)
target_compile_definitions(plain_block PRIVATE block=plain_block)

add_executable(transformer main.c block.c)
target_link_libraries(transformer PRIVATE plain_block Tawa::Tawa m)

if(SIMULATED)
  target_link_libraries(transformer PRIVATE Tawa::SimulatedCuda)
else()
  find_package(CUDAToolkit 12 REQUIRED)
  target_link_libraries(transformer PRIVATE CUDA::cudart_static)
endif()
