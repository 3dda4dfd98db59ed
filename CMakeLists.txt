cmake_minimum_required(VERSION 3.22)
project(trackd VERSION 0.1.0 LANGUAGES C ASM)

option(TRACKD_STATIC_LIBRARIES "Link the libraries statically, for nodes that lack them" ON)
option(TRACKD_TESTS "Build the tests and the stand-in driver" OFF)
option(TRACKD_FUZZ "Build the fuzz targets, which needs clang" OFF)
option(TRACKD_WERROR "Treat warnings as errors" OFF)
set(TRACKD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the installed layout: trackctl finds the others from its own path.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE TRACKD_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla -ffunction-sections
                    -fdata-sections)
# Messages are cut on purpose. Only GCC has the first, and clang-tidy reads GCC's options.
add_compile_options(-Wno-format-truncation -Wno-unknown-warning-option)
add_link_options(LINKER:--gc-sections)
# Assertions guard against reading out of bounds, so every build type keeps them.
add_compile_options(-UNDEBUG)
if(TRACKD_TESTS)
  add_compile_definitions(TRACKD_TESTS)
endif()
if(TRACKD_WERROR)
  add_compile_options(-Werror)
endif()
if(TRACKD_SANITIZE)
  add_compile_options(-fsanitize=${TRACKD_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TRACKD_SANITIZE})
endif()

if(TRACKD_FUZZ)
  # glibc's obstack macros, and each walk over an empty buffer, add to a null pointer.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow)
endif()

include(systemd/packaging/libraries.cmake)
add_subdirectory(proto)
add_subdirectory(shim)
add_subdirectory(daemon)
add_subdirectory(client)
add_subdirectory(systemd)
install(FILES docs/trackd.8 DESTINATION share/man/man8)
install(DIRECTORY docs/ DESTINATION share/doc/trackd PATTERN *.8 EXCLUDE PATTERN __pycache__ EXCLUDE)
include(systemd/packaging/packages.cmake)
if(TRACKD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TRACKD_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
