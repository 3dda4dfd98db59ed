install(FILES trackd.service trackd.socket trackd-clickhouse.service trackd-clickhouse.timer
        DESTINATION lib/systemd/system)
install(PROGRAMS trackd-to-clickhouse DESTINATION bin)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME trackd.conf)
install(FILES tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME trackd.conf)
install(FILES trackd.conf DESTINATION share/trackd)
