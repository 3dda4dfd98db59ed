add_library(track_client STATIC
  arguments.c installation.c options.c report.c table.c when.c
  commands/autotune.c commands/compare.c commands/compiles.c commands/delete.c commands/env.c
  commands/export.c commands/import.c commands/listing.c commands/operators.c commands/query.c
  commands/ranks.c commands/run.c commands/sessions.c commands/show.c commands/status.c
  commands/stop.c commands/top.c commands/why.c
  compare/gate.c compare/tables.c
  export/bench_csv.c export/bundle.c export/destination.c export/track_report.c
  export/triton_track.c
  link/autostart.c link/daemon.c link/link.c
  output/aligned.c output/cells.c output/columns.c output/csv.c output/format.c output/json.c
  output/lines.c output/markdown.c output/short_name.c output/units.c
  records/files.c records/handover.c records/upload.c
  run/cold_caches.c run/recording.c run/summary.c run/workload.c
  top/activity.c top/screen.c)
target_link_libraries(track_client PUBLIC track_proto ${LIBRARY_jansson} ${LIBRARY_smartcols}
                      ${LIBRARY_zstd})

add_executable(trackctl main.c)
target_link_libraries(trackctl PRIVATE track_client)
install(TARGETS trackctl RUNTIME DESTINATION bin)

# trackctl run puts this directory on PYTHONPATH, so it holds nothing else.
foreach(file __init__.py py.typed)
  configure_file(python/trackd/${file} ${CMAKE_BINARY_DIR}/lib/python/trackd/${file} COPYONLY)
  install(FILES python/trackd/${file} DESTINATION lib/python/trackd)
endforeach()
