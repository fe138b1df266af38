"""A stand-in for the Hugging Face Hub, on loopback, that serves folders."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub(ThreadingHTTPServer):
    def __init__(self, revisions):
        """`revisions` maps each revision's name to its folder. Every id gets the same ones."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.commits = {name: hashlib.sha1(name.encode()).hexdigest() for name in revisions}
        self.folders = {self.commits[name]: folder for name, folder in revisions.items()}
        self.failing = set()
        self.requests = []

    def environment(self, cache):
        address = f"http://127.0.0.1:{self.server_port}"
        return {"HF_ENDPOINT": address, "HF_HOME": str(cache), "HF_HUB_CACHE": str(cache), "HF_HUB_DISABLE_XET": "1"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append((path, self.headers.get("Authorization")))
        file = re.fullmatch(r"/[^/]+/[^/]+/resolve/([^/]+)/(.+)", path)
        about = re.fullmatch(r"/api/models/[^/]+/[^/]+(?:/(revision|tree)/([^/]+))?", path)
        revision = file[1] if file else about and (about[2] or "main")
        commit = hub.commits.get(revision, revision)
        if commit not in hub.folders:
            return self._reply(404, {"X-Error-Code": "RevisionNotFound" if revision else "EntryNotFound"})
        folder, headers = hub.folders[commit], {"X-Repo-Commit": commit}
        if about:
            names = [entry.name for entry in folder.iterdir()]
            tree = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in names]
            info = {"id": "own/model", "sha": commit, "siblings": [{"rfilename": name} for name in names]}
            return self._reply(200, {}, json.dumps(tree if about[1] == "tree" else info).encode())
        if file[2] in hub.failing:
            return self._reply(403, {})
        if not (folder / file[2]).is_file():
            return self._reply(404, headers | {"X-Error-Code": "EntryNotFound"})
        data = (folder / file[2]).read_bytes()
        return self._reply(200, headers | {"ETag": f'"{hashlib.sha1(data).hexdigest()}"'}, data)

    do_HEAD = do_POST = do_GET

    def _reply(self, status, headers, data=b""):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(data)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@contextmanager
def stand_in(**revisions):
    with Hub(revisions) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
