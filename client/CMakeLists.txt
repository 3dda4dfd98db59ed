add_library(track_client STATIC
  arguments.c installation.c report.c table.c when.c
  commands/autotune.c commands/compiles.c commands/delete.c commands/env.c commands/export.c
  commands/listing.c commands/query.c commands/run.c commands/sessions.c commands/show.c
  commands/status.c commands/stop.c commands/why.c
  export/track_report.c export/triton_track.c
  link/autostart.c link/daemon.c link/handover.c link/link.c
  output/aligned.c output/cells.c output/csv.c output/format.c output/json.c output/lines.c
  output/short_name.c output/units.c
  run/cold_caches.c run/recording.c run/summary.c run/workload.c)
target_link_libraries(track_client PUBLIC track_proto ${LIBRARY_jansson} ${LIBRARY_smartcols})

add_executable(trackctl main.c)
target_link_libraries(trackctl PRIVATE track_client)
install(TARGETS trackctl RUNTIME DESTINATION bin)
