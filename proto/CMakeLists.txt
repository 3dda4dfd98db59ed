find_program(PROTOC_C protoc-c REQUIRED)

set(schemas record.proto wire.proto stored.proto)
string(REPLACE ".proto" ".pb-c.c" generated_sources "${schemas}")
string(REPLACE ".proto" ".pb-c.h" generated_headers "${schemas}")
add_custom_command(
  OUTPUT ${generated_sources} ${generated_headers}
  COMMAND ${PROTOC_C} --c_out=${CMAKE_CURRENT_BINARY_DIR} ${schemas}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${schemas})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(track_proto STATIC ${generated_sources} ${sources})
target_include_directories(track_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(track_proto PUBLIC ${LIBRARY_protobuf-c})
