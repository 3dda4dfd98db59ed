#ifndef TRACK_DAEMON_CONFIG_ADDRESS_H
#define TRACK_DAEMON_CONFIG_ADDRESS_H

#include <sys/socket.h>

/* IPV4:PORT or [IPV6]:PORT. With localhost or no host, it is 127.0.0.1. No name is looked up.
 * Returns the address's size, or 0 if the text is none of these. */
socklen_t address_parse(const char *text, struct sockaddr_storage *address);

#endif
