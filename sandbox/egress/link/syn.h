/*
 * The first packet of each connection that code opens. The second namespace cannot answer it, since
 * only TCP with a mark has a route back. So the client waits until the proxy either refuses it, or
 * repeats it with the mark, which the connection then inherits.
 */
#pragma once

#include "sandbox/egress/link/addresses.h"

struct syn {
    struct host_address source;
    struct host_address destination;
    uint16_t port;
    unsigned char segment[60]; /* its TCP header, without any data */
    size_t length;
};

/* A raw socket in the thread's present namespace, for the SYNs from the sandbox; or -1. */
int syn_watch(int family);

/* False once none is waiting. */
MUST_CHECK bool syn_receive(int raw_fd, struct syn *syn);

/* The client's connect() fails with ECONNREFUSED. */
void syn_refuse(int raw_fd, const struct syn *syn);

/* Lets it through to the listener on its port. */
void syn_repeat(int raw_fd, const struct syn *syn);
