#include "daemon/config/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "proto/base/system.h"

socklen_t address_parse(const char *text, struct sockaddr_storage *address)
{
    const char *colon = strrchr(text, ':');
    size_t length = colon ? (size_t)(colon - text) : 0;
    char host[INET6_ADDRSTRLEN + sizeof "[]"];
    uint64_t port;
    if (!parse_unsigned(colon ? colon + 1 : text, UINT16_MAX, &port) || length >= sizeof host) {
        return 0;
    }
    snprintf(host, sizeof host, "%.*s", (int)length, text);
    memset(address, 0, sizeof *address);
    if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
        struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)};
        host[length - 1] = 0;
        bool is_valid = inet_pton(AF_INET6, host + 1, &six.sin6_addr) == 1;
        memcpy(address, &six, sizeof six);
        return is_valid ? sizeof six : 0;
    }
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    bool is_local = length == 0 || strcmp(host, "localhost") == 0;
    bool is_valid = inet_pton(AF_INET, is_local ? "127.0.0.1" : host, &four.sin_addr) == 1;
    memcpy(address, &four, sizeof four);
    return is_valid ? sizeof four : 0;
}
