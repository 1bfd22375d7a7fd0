import os
import socket
import threading

import pytest


@pytest.fixture
def backend():
    listener = socket.create_server(("127.0.0.1", 0))

    def serve():
        peer, _ = listener.accept()
        with peer:
            peer.recv(4096)
            kind = os.urandom(1)[0]
            if kind > 100:
                peer.sendall(b"HTTP/1.0 200 OK\r\n\r\nok")

    threading.Thread(target=serve, daemon=True).start()
    yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
    listener.close()
