"""An OpenAI-compatible server on 127.0.0.1 that answers as it is told to, faults included."""

import json
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@dataclass
class Request:
    body: dict
    headers: dict

    @property
    def question(self):
        return self.body["messages"][-1]["content"]

    @property
    def log(self):
        return json.loads(self.question.split("\n")[0])

    @property
    def ids(self):
        return self.question.split("\n")[2].removeprefix("Grade ids: ").split(", ")


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(text, finish_reason="stop", **usage):
    choice = {"index": 0, "message": {"content": text}, "finish_reason": finish_reason}
    return Response({"choices": [choice], "usage": usage or None})


def scores_text(pairs):
    scores = [{"id": key, "explanation": f"about {key}", "score": score} for key, score in pairs]
    return json.dumps({"scores": scores})


def graded(request, score=0.75, **usage):
    return completion(scores_text((key, score) for key in request.ids), **usage)


def refusal(status, message="no", **headers):
    return Response({"error": {"message": message}}, status, headers)


def batch_line(custom_id, response):
    """The response as a line of a batch's output file."""
    answer = {"status_code": response.status, "body": response.body}
    return json.dumps({"custom_id": custom_id, "response": answer, "error": None})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(body, {name.lower(): value for name, value in self.headers.items()})
        self.server.requests.append(request)
        response = self.server.answer(request)
        data = response.body if type(response.body) is bytes else json.dumps(response.body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(data)}
        with suppress(ConnectionError):  # the client stopped waiting
            self.send_response(response.status)
            for name, value in (headers | response.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *args):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def fake_server(answer=graded):
    """Has `url`, the `requests` so far, and `answer`, which may be replaced."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.requests = answer, []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
