"""Loopback ports for the servers that tests start."""

import socket
import time


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for_port(port, timeout_seconds=120):
    for _ in range(timeout_seconds * 5):
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.2)
    raise TimeoutError(f"Port {port} accepted no connection within {timeout_seconds} seconds.")
