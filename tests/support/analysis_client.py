"""A client for the JSON analysis protocol."""

import json
import subprocess


class AnalysisClient:
    def __init__(self, command):
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def send(self, *requests):
        lines = (request if isinstance(request, str) else json.dumps(request) for request in requests)
        self.process.stdin.write("".join(line + "\n" for line in lines))
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def run_query(self, request):
        """Return the replies to one request: any warnings, and then an error or each turn's final reply."""
        self.send(request)
        turns = request.get("analyzeTurns") if isinstance(request, dict) else None
        remaining_count, replies = len(set(turns)) if isinstance(turns, list) else 1, []
        while remaining_count:
            replies.append(reply := self.receive())
            if "error" in reply:
                break
            remaining_count -= "warning" not in reply and not reply.get("isDuringSearch")
        return replies
