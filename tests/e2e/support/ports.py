"""Keeps a loopback port for a server that is down, so that no other test run is given it."""

import socket


def claim_port(port=0):
    """Holds the port until the socket is closed. The server can still listen on it."""
    claim = socket.socket()
    claim.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    claim.bind(("127.0.0.1", port))
    return claim
