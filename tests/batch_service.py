"""A stand-in on loopback for OpenAI's batch service, and for Azure's under /openai."""

import itertools
import json
from email.parser import BytesParser
from urllib.parse import parse_qs, urlsplit

from tests.loopback import Call, Completion, Failure, Handler, Server

PAGE = 2


class BatchServer(Server):
    """Batches stay in progress until `finish`. `after(method, path)` runs once a call has taken effect,
    and may return a Failure to send instead of the answer."""

    def __init__(self, answer):
        super().__init__(answer)
        self.RequestHandlerClass = BatchHandler
        self.files, self.batches = {}, {}
        self.submitted, self.billed, self.headers_seen = [], [], []
        self.after = lambda method, path: None
        self.numbers = itertools.count()

    def add_file(self, content, name="results.jsonl", status="processed"):
        file = f"file-{next(self.numbers)}"
        fields = {"object": "file", "bytes": len(content), "created_at": 1, "purpose": "batch"}
        self.files[file] = {"id": file, "filename": name, "status": status, **fields}, content
        return file

    def lines(self, batch):
        return [json.loads(line) for line in self.files[batch["input_file_id"]][1].splitlines()]

    def running(self):
        return [batch for batch in self.batches.values() if batch["status"] == "in_progress"]

    def reject(self, code, message):
        for batch in self.running():
            batch.update(status="failed", errors={"object": "list", "data": [{"code": code, "message": message}]})

    def finish(self, status="completed", reached=None):
        """Ends every running batch. Only its first `reached` lines are run, and results come in reverse."""
        for batch in self.running():
            results = [
                self._run(line) if reached is None or number < reached else self._expire(line)
                for number, line in enumerate(self.lines(batch))
            ]
            good = [r for r in results if r["response"] and r["response"]["status_code"] == 200]
            bad = [r for r in results if not r["response"] or r["response"]["status_code"] != 200]
            for field, rows in (("output_file_id", good), ("error_file_id", bad)):
                if rows:
                    batch[field] = self.add_file("".join(json.dumps(row) + "\n" for row in rows[::-1]).encode())
            counts = {"total": len(results), "completed": len(good), "failed": len(bad)}
            batch.update(status=status, request_counts=counts)

    def _expire(self, line):
        return {"custom_id": line["custom_id"], "response": None, "error": {"code": "batch_expired", "message": "Late"}}

    def _run(self, line):
        call = Call(line["body"], {})
        answer = self.answer(call)
        if isinstance(answer, Failure):
            response = {"status_code": answer.status, "body": {"error": {"message": answer.message}}}
        else:
            self.billed.append(call)
            if not isinstance(answer, Completion):
                answer = Completion(answer if isinstance(answer, str) else json.dumps(answer))
            message = {"role": "assistant", "content": answer.content}
            choice = {"index": 0, "message": message, "finish_reason": answer.finish_reason}
            usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
            body = {"id": "1", "object": "chat.completion", "created": 1, "model": call.model}
            response = {"status_code": 200, "body": {**body, "choices": [choice], "usage": usage}}
        return {"custom_id": line["custom_id"], "response": response, "error": None}


class BatchHandler(Handler):
    def route(self):
        address = urlsplit(self.path)
        self.azure, self.query = address.path.startswith("/openai/"), parse_qs(address.query)
        self.server.headers_seen.append({name.lower(): value for name, value in self.headers.items()})
        if address.path.endswith("/chat/completions") and not self.azure:
            return super().do_POST()
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        kind, *rest = address.path.split("/")[2:]
        if kind == "deployments":
            answer = Failure(400, "The chatCompletion operation does not work with the specified model.")
        elif self.azure and "api-version" not in self.query:
            answer = Failure(404)
        else:
            answer = getattr(self, kind)(*rest)
        answer = self.server.after(self.command, "/".join([kind, *rest])) or answer
        if isinstance(answer, Failure):
            return self.send(answer.status, {"error": {"message": answer.message}})
        if not isinstance(answer, bytes):
            return self.send(200, answer)
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        return self.wfile.write(answer)

    do_GET = do_POST = do_DELETE = route

    def files(self, file=None, content=None):
        files = self.server.files
        if self.command == "POST":
            form = BytesParser().parsebytes(
                f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + self.body
            )
            part = next(part for part in form.get_payload() if part.get_filename())
            status = "pending" if self.azure else "processed"
            return files[self.server.add_file(part.get_payload(decode=True), part.get_filename(), status)][0]
        if file is None:
            return {"object": "list", "data": [fields for fields, _ in files.values()], "has_more": False}
        if file not in files:
            return Failure(404, "No such file")
        if self.command == "DELETE":
            del files[file]
            return {"id": file, "object": "file", "deleted": True}
        files[file][0]["status"] = "processed"
        return files[file][1 if content else 0]

    def batches(self, name=None):
        batches = self.server.batches
        if self.command == "POST":
            return self.create(json.loads(self.body))
        if name:
            return batches.get(name) or Failure(404, "No such batch")
        names = list(batches)[::-1]
        start = names.index(self.query["after"][0]) + 1 if "after" in self.query else 0
        page = [batches[name] for name in names[start : start + PAGE]]
        return {"object": "list", "data": page, "has_more": start + PAGE < len(names)}

    def create(self, batch):
        server, url = self.server, "/chat/completions" if self.azure else "/v1/chat/completions"
        (file, content), lines = server.files[batch["input_file_id"]], server.lines(batch)
        rules = {
            "file not ready": file["status"] == "processed",
            "size": 0 < len(lines) <= 50_000 and len(content) <= 200_000_000,
            "url": {batch["endpoint"], *(line["url"] for line in lines)} == {url},
            "one model": len({line["body"]["model"] for line in lines}) == 1,
            "custom_id": len({line["custom_id"] for line in lines if len(line["custom_id"]) <= 64}) == len(lines),
        }
        if broken := [rule for rule, kept in rules.items() if not kept]:
            return Failure(400, f"Invalid batch: {broken}")
        name = f"batch-{next(server.numbers)}"
        server.submitted.append(len(lines))
        server.batches[name] = {**batch, "id": name, "object": "batch", "created_at": 1, "status": "in_progress"}
        return server.batches[name]
