set(TRACKD_CUDA_INCLUDE "" CACHE PATH "A directory with NVIDIA's cuda.h, such as Triton's")
if(NOT EXISTS ${TRACKD_CUDA_INCLUDE}/cuda.h)
  message(FATAL_ERROR "The tests need -DTRACKD_CUDA_INCLUDE=<directory of cuda.h>; ./dev sets it")
endif()

add_subdirectory(unit)

# These stand for other people's programs and libraries, so they export everything. They are built
# into a directory of their own, and never installed.
set(CMAKE_C_VISIBILITY_PRESET default)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/testing)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/testing)
set(CMAKE_SKIP_RPATH ON)
include_directories(SYSTEM ${TRACKD_CUDA_INCLUDE})

function(add_standin target directory)
  add_library(${target} SHARED standin/contexts.c standin/execs.c standin/for_triton.c
              standin/graphs.c standin/kernels.c standin/launches.c standin/lookup.c standin/memory.c
              standin/streams.c standin/waits.c)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/testing/${directory})
  target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
  # As in the real driver, its calls to its own functions cannot be interposed.
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic)
endfunction()
add_standin(standin standin)
add_standin(standin_old standin-old)
target_compile_definitions(standin_old PRIVATE STANDIN_BEFORE_12_3)
add_standin(standin_without_waits standin-without-waits)
target_compile_definitions(standin_without_waits PRIVATE STANDIN_WITHOUT_WAITS)

add_library(nvml_standin SHARED standin/nvml.c)
set_target_properties(nvml_standin PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/testing/standin)

# 12 is a version that the shim knows, and 99 is not.
foreach(major 12 99)
  add_library(cublas${major} SHARED standin/cublas.c)
  set_target_properties(cublas${major} PROPERTIES OUTPUT_NAME cublas SOVERSION ${major}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/testing/cublas${major})
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/cublas${major}.map
       "libcublasLt.so.${major} { cublasLt*; }; libcublas.so.${major} { *; };")
  target_link_options(cublas${major} PRIVATE
                      LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/cublas${major}.map)
  target_link_libraries(cublas${major} PRIVATE standin)
  add_library(gemm_caller${major} SHARED programs/gemm_caller.c)
  target_link_libraries(gemm_caller${major} PRIVATE cublas${major})
endforeach()

add_executable(workload programs/workload.c)
target_link_libraries(workload PRIVATE standin Threads::Threads)
add_executable(serve programs/serve.c)
target_link_libraries(serve PRIVATE standin Threads::Threads)
add_library(plugin SHARED programs/plugin.c)
target_link_libraries(plugin PRIVATE standin)
add_library(interposer SHARED programs/interposer.c)
add_library(unsafe_malloc SHARED programs/unsafe_malloc.c)
add_library(locking_library SHARED programs/locking_library.c)

require_library(ze_loader libze_loader.so libze-dev)
add_library(ze_standin SHARED standin/level_zero.c)
add_library(ze_caller SHARED programs/ze_caller.c)
add_executable(ze_launches programs/ze_caller.c)
target_link_libraries(ze_caller PRIVATE ${LIBRARY_ze_loader})
target_link_libraries(ze_launches PRIVATE ${LIBRARY_ze_loader})

# A further group of programs has its targets in a file beside them.
file(GLOB groups CONFIGURE_DEPENDS programs/*.cmake standin/*.cmake)
foreach(group ${groups})
  include(${group})
endforeach()
