require_library(cmocka libcmocka.so libcmocka-dev)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/testing)

function(add_unit_test name library)
  add_executable(${name} ${name}.c ${ARGN})
  target_link_libraries(${name} PRIVATE ${library} ${LIBRARY_cmocka} m)
  target_compile_options(${name} PRIVATE -Wno-missing-field-initializers)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_unit_test(test_proto track_proto)
add_unit_test(test_sketch track_proto)
add_unit_test(test_ingest track_daemon)
add_unit_test(test_client track_client)
set(sampler_sources ${PROJECT_SOURCE_DIR}/shim/record/sampling/sampler.c
                    ${PROJECT_SOURCE_DIR}/shim/record/sampling/benchmark_calls.c)
add_unit_test(test_sampler track_proto ${sampler_sources})
target_link_options(test_sampler PRIVATE LINKER:--wrap=monotonic_ns)
add_unit_test(test_estimates track_daemon simulated_job.c ${sampler_sources})
target_link_options(test_estimates PRIVATE LINKER:--wrap=monotonic_ns)
add_unit_test(test_timeline track_proto ${PROJECT_SOURCE_DIR}/shim/record/timeline.c)
add_unit_test(test_steps track_daemon)
add_unit_test(test_stalls track_daemon)
add_unit_test(test_ir_diff track_client)
add_unit_test(test_selection track_daemon)
add_unit_test(test_retention track_daemon)
set(outbox_sources send/outbox.c send/channel.c send/downgrade.c send/spooler.c
                   send/spool_room.c send/thinning.c record/pending.c host/debug.c
                   host/fork_guard.c host/lock.c host/problems.c)
list(TRANSFORM outbox_sources PREPEND ${PROJECT_SOURCE_DIR}/shim/)
add_library(outbox_alone STATIC ${outbox_sources})
target_link_libraries(outbox_alone PUBLIC track_proto)
# clang-tidy 14 misreads va_list in a file that it is given twice.
set_target_properties(outbox_alone PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_unit_test(test_outbox outbox_alone)
target_link_options(test_outbox PRIVATE LINKER:--wrap=monotonic_ns)
add_unit_test(test_thinning outbox_alone)
add_unit_test(test_damage track_daemon)
add_unit_test(test_references track_proto ${PROJECT_SOURCE_DIR}/shim/gpu/cuda/stamps/references.c
              ${PROJECT_SOURCE_DIR}/shim/gpu/cuda/calibration.c)
# The linker drops the functions that need a driver.
target_compile_options(test_references PRIVATE -ffunction-sections -fdata-sections)
target_link_options(test_references PRIVATE LINKER:--gc-sections)
