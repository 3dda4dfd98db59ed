add_library(track_daemon STATIC
  connection.c endpoint.c jobs.c log.c retention.c server.c service.c settings.c users.c worker.c
  ingest/enrol.c ingest/ingest.c ingest/rows.c ingest/snapshot.c ingest/timeline.c
  ingest/validate.c
  metrics/address.c metrics/exposition.c metrics/http.c metrics/tally.c
  query/answer.c query/attempt_cells.c query/autotune.c query/bundle.c query/compile_totals.c
  query/builds.c query/changes.c query/detective.c query/holdings.c query/identity.c
  query/compiles.c query/definitions.c query/differences.c query/groups.c query/history.c
  query/json.c query/launcher_calls.c query/launches.c query/nearest.c query/operators.c
  query/query.c query/ranks.c query/selection.c query/session.c query/sessions.c query/show.c
  query/status.c query/ties.c query/totals.c query/walk.c query/why.c query/work.c query/workers.c
  query/compare/compare.c query/compare/noise.c query/compare/pairing.c query/compare/sides.c
  query/feed/attempts.c query/feed/label_changes.c query/feed/processes.c query/feed/rows.c
  query/feed/texts.c query/feed/timeline.c
  store/keys.c store/removal.c store/store.c store/texts.c)
target_link_libraries(track_daemon PUBLIC track_proto ${LIBRARY_event_extra} ${LIBRARY_event}
  ${LIBRARY_lmdb} ${LIBRARY_zstd} ${LIBRARY_jansson} ${LIBRARY_iberty} Threads::Threads m)

add_executable(trackd main.c)
target_link_libraries(trackd PRIVATE track_daemon)
install(TARGETS trackd RUNTIME DESTINATION bin)
