file(GLOB probe_files CONFIGURE_DEPENDS triton/*.py triton/_track_probe/*.py)
set_source_files_properties(triton/sources.S PROPERTIES OBJECT_DEPENDS "${probe_files}")

add_library(track SHARED
  background.c binaries.c call_sites.c channel.c dlsym_entry.S exit_hooks.c fork_guard.c functions.c guest.c
  imports.c journal.c labels.c lifecycle.c outbox.c recorder.c replays.c rows.c sampler.c
  routes.c self_report.c sender.c settings.c symbols.c timeline.c
  cuda/calibration.c cuda/collector.c cuda/contexts.c cuda/driver.c cuda/gate.c cuda/graphs.c
  cuda/hooks.c cuda/launches.c cuda/lifetimes.c cuda/timing.c
  level_zero/builds.c level_zero/devices.c level_zero/handles.c level_zero/hooks.c
  level_zero/kernels.c level_zero/launches.c level_zero/loader.c level_zero/timing.c
  python/api.c python/places.c python/torch.c
  triton/pass_reports.c triton/probe.c triton/services.c triton/sources.S)
target_link_libraries(track PRIVATE track_proto)
# On the launch path, a vector load of what was just stored in pieces stalls.
target_compile_options(track PRIVATE -fno-tree-vectorize)
# Bound at load, because a lazy lookup is not safe after vfork; and never unloaded, because its
# threads and exit handlers would be left without their code.
target_link_options(track PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,now LINKER:-z,nodelete
                    LINKER:-Bsymbolic-functions)
# Every process of the job loads it, and each mapping less saves them time.
target_link_options(track PRIVATE LINKER:-z,noseparate-code)
if(NOT TRACKD_SANITIZE)
  include(${PROJECT_SOURCE_DIR}/cmake/old_glibc.cmake)
  link_for_old_glibc(track)
  target_link_options(track PRIVATE LINKER:--no-undefined)
endif()

install(TARGETS track LIBRARY DESTINATION lib)
install(FILES track.h DESTINATION include)
