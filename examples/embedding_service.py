"""Serves embeddings for many tenants from one process, each under its own LoRA adapter.

    POST /embed  {"tenant": "acme", "text": "..."}  ->  {"embedding": [...], "version": 3}

Requests of different tenants share a batch. A tenant's adapter is TENANT.section in a folder, with
a signature beside it; a newer version takes over while requests go on. docs/fleet.md has the steps.
"""

import argparse
import contextlib
import json
import sys
import threading
import time
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer

import inlay


class Tenants:
    """The newest section of each tenant that a trusted key has signed."""

    def __init__(self, session: inlay.InferenceSession, folder: Path) -> None:
        self._session, self._folder = session, folder
        self._seen: dict[Path, object] = {}
        self.sections: dict[str, inlay.Section] = {}

    def scan(self) -> None:
        """A file that is refused, as one that is still arriving, is tried again when it changes."""
        for path in self._folder.glob("*.section"):
            with contextlib.suppress(OSError):
                files = (path.stat(), Path(f"{path}.minisig").stat())
                stamp = [(file.st_ino, file.st_size, file.st_ctime_ns) for file in files]
                if self._seen.get(path) != stamp:
                    self._seen[path] = stamp
                    self._open(path)

    def _open(self, path: Path) -> None:
        old = self.sections.get(path.stem)
        try:
            new = self._session.open_section(path, minimum_version=old.version + 1 if old else 0)
        except inlay.Error as error:
            print(f"refused: {error}", file=sys.stderr, flush=True)
        else:
            self.sections[path.stem] = new

    def watch(self, seconds: float) -> None:
        while True:
            time.sleep(seconds)
            self.scan()


class Request(NamedTuple):
    tokens: list[int]
    section: inlay.Section
    answer: Future[Any]


class Batcher:
    """Runs together the requests that arrive while a batch is being computed."""

    def __init__(self, session: inlay.InferenceSession, most_rows: int, workers: int) -> None:
        self._session, self._most_rows = session, most_rows
        self._inputs = [tensor.name for tensor in session.get_inputs()]
        self._waiting: list[Request] = []
        self._arrival = threading.Condition()
        for _ in range(workers):
            threading.Thread(target=self._serve, daemon=True).start()

    def embed(self, tokens: list[int], section: inlay.Section) -> Any:
        request = Request(tokens, section, Future())
        with self._arrival:
            self._waiting.append(request)
            self._arrival.notify()
        return request.answer.result()

    def _take(self) -> list[Request]:
        """The oldest request, and others of about its length: padding costs as much as text."""
        with self._arrival:
            self._arrival.wait_for(lambda: self._waiting)
            lengths = [len(request.tokens) for request in self._waiting]
            near = [at for at, n in enumerate(lengths) if abs(n - lengths[0]) <= lengths[0] / 8]
            return [self._waiting.pop(at) for at in reversed(near[: self._most_rows])]

    def _serve(self) -> None:
        while True:
            self._answer(sorted(self._take(), key=lambda request: len(request.tokens)))

    def _answer(self, batch: list[Request]) -> None:
        try:
            for request, embedding in zip(batch, self._run(batch), strict=True):
                request.answer.set_result(embedding)
        except inlay.Error as error:
            if len(batch) == 1:
                return batch[0].answer.set_exception(error)
            # One bad request, or a section with more than an adapter, must not fail the others.
            for request in batch:
                self._answer([request])

    def _run(self, batch: list[Request]) -> Any:
        ids, mask = np.zeros((2, len(batch), len(batch[-1].tokens)), np.int64)
        for row, (tokens, _, _) in enumerate(batch):
            ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
        known = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        feeds = {name: value for name, value in known.items() if name in self._inputs}
        hidden = self._session.run(None, feeds, row_sections=[r.section for r in batch])[0]
        sums = np.einsum("bsd,bs->bd", hidden, mask.astype(np.float32))
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


class Server(ThreadingHTTPServer):
    request_queue_size = 1024
    tenants: Tenants
    batcher: Batcher
    tokenizer: Tokenizer


class Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def _embed(self) -> tuple[int, dict[str, Any]]:
        length = int(self.headers.get("Content-Length", 0))
        if not 0 < length <= 1 << 20:
            return 400, {"error": "the body must have from 1 byte to 1 MiB"}
        request = json.loads(self.rfile.read(length))
        section = self.server.tenants.sections.get(request["tenant"])
        if self.path != "/embed" or section is None:
            return 404, {"error": "there is no such path or tenant"}
        tokens = self.server.tokenizer.encode(request["text"]).ids
        embedding = self.server.batcher.embed(tokens, section)
        return 200, {"embedding": embedding.tolist(), "version": section.version}

    def do_POST(self) -> None:
        try:
            status, answer = self._embed()
        except inlay.Error as error:
            status, answer = 422, {"error": str(error)}
        except (ValueError, KeyError, TypeError, RecursionError):
            status, answer = 400, {"error": "the body must be JSON with a tenant and a text"}
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: Any) -> None:
        """Requests are not logged."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="a signed encoder that was compiled with --lora")
    parser.add_argument("tokenizer", help="the model's tokenizer.json")
    parser.add_argument("folder", type=Path, help="where the tenants' sections arrive")
    parser.add_argument("--trust", action="append", required=True, metavar="KEY.pub")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000, help="0 takes a free one")
    parser.add_argument("--batch", type=int, default=16, help="the bound of the binary's batch")
    parser.add_argument("--tokens", type=int, default=128, help="that of its sequence")
    parser.add_argument("--workers", type=int, default=1, help="batches that run at a time")
    parser.add_argument("--threads", type=int, default=0, help="of a batch; 0 for all CPUs")
    parser.add_argument("--poll", type=float, default=1, help="seconds between looks at the folder")
    args = parser.parse_args()
    if not args.folder.is_dir() or min(args.batch, args.workers) < 1:
        parser.error("it needs a folder that exists, and a batch and workers of 1 or more")

    try:
        options = inlay.SessionOptions()
        options.intra_op_num_threads = args.threads
        session = inlay.InferenceSession(args.binary, options, trust=inlay.Trust(args.trust))
        tokenizer = Tokenizer.from_file(args.tokenizer)
        server = Server((args.host, args.port), Handler)
    except Exception as error:  # The tokenizer has no class of its own for errors.
        sys.exit(f"cannot start: {error}")
    tokenizer.no_padding()
    tokenizer.enable_truncation(args.tokens)
    server.tokenizer, server.batcher = tokenizer, Batcher(session, args.batch, args.workers)
    server.tenants = Tenants(session, args.folder)
    server.tenants.scan()
    threading.Thread(target=server.tenants.watch, args=[args.poll], daemon=True).start()
    count = len(server.tenants.sections)
    print(f"serving {count} tenants on http://{args.host}:{server.server_port}", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main()
