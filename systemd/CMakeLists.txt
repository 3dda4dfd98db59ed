install(FILES trackd.service trackd.socket DESTINATION lib/systemd/system)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME trackd.conf)
install(FILES tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME trackd.conf)
install(FILES trackd.conf DESTINATION share/trackd)
