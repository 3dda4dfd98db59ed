file(GLOB page_files CONFIGURE_DEPENDS export/html/page/*)
set_source_files_properties(export/html/sources.S PROPERTIES OBJECT_DEPENDS "${page_files}")

add_library(track_client STATIC
  arguments.c installation.c options.c report.c table.c when.c
  commands/all.c commands/ipc.c commands/pin.c
  commands/autotune.c commands/compare.c commands/compiles.c commands/delete.c commands/env.c
  commands/export.c commands/import.c commands/listing.c commands/operators.c commands/query.c
  commands/ranks.c commands/run.c commands/sessions.c commands/show.c commands/status.c
  commands/stop.c commands/top.c commands/why.c
  compare/gate.c compare/tables.c
  export/bench_csv.c export/bundle.c export/clickhouse.c export/compression.c export/destination.c
  export/feed.c export/hatchet.c export/perfetto.c export/progress.c export/rows.c
  export/track_report.c export/triton_track.c export/tritonparse.c export/tritonparse_events.c
  export/html/activity.c export/html/embed.c export/html/page.c export/html/report.c
  export/html/sources.S
  ipc/cutracer_log.c ipc/histogram.c ipc/merge.c ipc/proton_trace.c ipc/text_file.c
  link/autostart.c link/daemon.c link/link.c
  output/aligned.c output/cells.c output/columns.c output/csv.c output/format.c output/json.c
  output/lines.c output/markdown.c output/object.c output/short_name.c output/units.c
  records/files.c records/handover.c records/upload.c
  run/cold_caches.c run/recording.c run/summary.c run/workload.c
  top/activity.c top/screen.c)
target_link_libraries(track_client PUBLIC track_proto ${LIBRARY_jansson} ${LIBRARY_smartcols}
                      ${LIBRARY_zstd} ${LIBRARY_z} ${LIBRARY_csv} m)

add_executable(trackctl main.c)
target_link_libraries(trackctl PRIVATE track_client)
install(TARGETS trackctl RUNTIME DESTINATION bin)

# trackctl run puts this directory on PYTHONPATH, so it holds nothing else.
foreach(file __init__.py py.typed)
  configure_file(python/trackd/${file} ${CMAKE_BINARY_DIR}/lib/trackd/python/trackd/${file} COPYONLY)
  install(FILES python/trackd/${file} DESTINATION lib/trackd/python/trackd)
endforeach()

# The manual page and the completions are written from the tables that the help is.
add_executable(write_manual manual/main.c manual/completions.c manual/man_page.c)
set_target_properties(write_manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(write_manual PRIVATE track_client)
add_custom_command(TARGET write_manual POST_BUILD COMMAND write_manual man > trackctl.1
                   COMMAND write_manual bash > trackctl.bash COMMAND write_manual zsh > _trackctl)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/trackctl.1 DESTINATION share/man/man1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/trackctl.bash RENAME trackctl
        DESTINATION share/bash-completion/completions)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_trackctl DESTINATION share/zsh/site-functions)
