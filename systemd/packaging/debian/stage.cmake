# What only the .deb has: the tarball cannot reach outside its prefix.
if(CPACK_GENERATOR STREQUAL "DEB")
  set(root ${CPACK_TEMPORARY_DIRECTORY})
  file(COPY ${root}/usr/share/trackd/trackd.conf DESTINATION ${root}/etc)
  file(RENAME ${root}/usr/share/zsh/site-functions ${root}/usr/share/zsh/vendor-completions)
endif()
