"""A scripted model on loopback, in the four wire formats that the hosts speak."""

import json
from collections import deque
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import ThreadingMixIn
from threading import Thread

from attrs import frozen


@frozen
class Call:
    tool: str
    arguments: dict | str
    tokens: int = 10
    """How full the model says its context is."""


def anthropic(reply, number):
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
        reason, tokens = "tool_use", reply.tokens
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
        reason, tokens = "end_turn", 10
    usage = {"input_tokens": tokens, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(reply, number):
    if not isinstance(reply, Call):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    elif isinstance(reply.arguments, str):
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": reply.tool, "input": reply.arguments}
    else:
        arguments = json.dumps(reply.arguments)
        item = {"type": "function_call", "call_id": f"call_{number}", "name": reply.tool, "arguments": arguments}
    response = {"id": f"resp_{number}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def google(reply, number):
    is_call = isinstance(reply, Call)
    part = {"functionCall": {"name": reply.tool, "args": reply.arguments}} if is_call else {"text": reply}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def chat_completions(reply, number):
    if isinstance(reply, Call):
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}]}
        reason, tokens = "tool_calls", reply.tokens
    else:
        delta, reason, tokens = {"content": reply}, "stop", 10
    chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "created": 0, "model": "mock"}
    usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
    return [
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
    ]


FORMATS = {
    "/v1/messages": anthropic,
    "/v1/responses": openai,
    "/v1/chat/completions": chat_completions,
    ":streamGenerateContent": google,
}


class Model(ThreadingMixIn, HTTPServer):
    """Answers each request with the script's next reply: a `Call`, a text, or a function that returns one."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = deque()
        self.requests = []

    def __enter__(self):
        Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def reply(self, request):
        last_message = json.dumps(request.get("messages", [])[-1:])
        if "<state_snapshot>" in last_message:  # Qwen Code wants a summary
            return "<state_snapshot>Zoo work</state_snapshot>"
        if not request.get("tools") or "history is being compacted" in last_message:  # a title or a summary
            return "Zoo work"
        self.requests.append(json.dumps(request))
        reply = self.script.popleft() if self.script else "The script has ended."
        return reply() if callable(reply) else reply


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path.partition("?")[0]
        encode = next((encode for ending, encode in FORMATS.items() if path.endswith(ending)), None)
        if not encode:
            self.send_error(404)
            return
        events = encode(self.server.reply(json.loads(body)), len(self.server.requests))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *arguments):
        pass
