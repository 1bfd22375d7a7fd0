"""A scripted OpenAI-compatible server on loopback."""

import json
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdefghijklmnop"


@dataclass
class Reply:
    """A whole HTTP answer. A status of 0 drops the connection instead."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(content, finish_reason="stop", refusal=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    return Reply({"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]})


def error(status, message, param=None):
    return Reply({"error": {"message": message, "param": param}}, status, {"Retry-After": "0"})


class FakeModel:
    """Use as a context manager, and give `env` to the binary.

    Replies in `script` go first, one for each request on any path. After them `chat(body)` and
    `embed(text)` answer. A chat reply is a `Reply`, or the dict that the model answers with.
    """

    def __init__(self):
        self.script = deque()
        self.chat = lambda body: error(400, "no chat reply is scripted")
        self.embed = None
        self.requests = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.env = {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": KEY}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def bodies(self, path="/v1/chat/completions"):
        return [body for asked, body in self.requests if asked == path]

    def answer(self, path, authorization, body):
        self.requests.append((path, body))
        if authorization != f"Bearer {KEY}":
            return error(401, f"Incorrect API key provided: {authorization}")
        if self.script:
            reply = self.script.popleft()
        elif path == "/v1/chat/completions":
            reply = self.chat(body)
        elif path == "/v1/embeddings" and self.embed:
            texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
            data = [{"index": i, "embedding": self.embed(text)} for i, text in enumerate(texts)]
            reply = Reply({"object": "list", "data": data})
        else:
            reply = error(404, "Not found")
        return reply if isinstance(reply, Reply) else completion(json.dumps(reply))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.model.answer(self.path, self.headers["Authorization"], body)
        if reply.status == 0:
            self.close_connection = True
            return
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
