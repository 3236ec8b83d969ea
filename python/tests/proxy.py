"""A TCP proxy that loses replies. The client makes one request on each connection."""

import contextlib
import selectors
import socket
import socketserver
import threading
from dataclasses import dataclass, field


@dataclass
class Fault:
    """Befalls the reply to a request whose first line has `request` in it."""

    request: bytes
    times: int
    after_bytes: int
    hold: bool
    happened: threading.Event = field(default_factory=threading.Event)


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, stack, tls=None):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.stack, self.tls, self.faults, self.requests = stack, tls, [], []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def cut(self, request, *, after_bytes=0, times=1, hold=False):
        """With `hold`, the client is left waiting, and otherwise its connection is closed."""
        self.faults.append(Fault(request.encode(), times, after_bytes, hold))
        return self.faults[-1].happened

    def count(self, request):
        return sum(request.encode() in line for line in self.requests)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        proxy = self.server
        host, port = proxy.stack.address.split(":")
        with contextlib.suppress(OSError), contextlib.ExitStack() as sockets:
            client = sockets.enter_context(proxy.tls.wrap_socket(self.request, server_side=True)) if proxy.tls else self.request
            first = client.recv(1 << 16)
            line = first.partition(b"\r\n")[0]
            proxy.requests.append(line)
            fault = next((fault for fault in proxy.faults if fault.times and fault.request in line), None)
            if fault:
                fault.times -= 1
            server = sockets.enter_context(socket.create_connection((host, port)))
            server.sendall(first)
            _relay(client, server, fault)


def _relay(client, server, fault):
    room = fault.after_bytes if fault else None
    with selectors.DefaultSelector() as selector:
        selector.register(client, selectors.EVENT_READ)
        selector.register(server, selectors.EVENT_READ)
        while True:
            for key, _ in selector.select():
                if not (data := key.fileobj.recv(1 << 16)):
                    return
                if key.fileobj is client:
                    server.sendall(data)
                    continue
                client.sendall(data[:room])
                if fault and (room := room - len(data)) < 0:
                    fault.happened.set()
                    if fault.hold:
                        client.recv(1)
                    return
