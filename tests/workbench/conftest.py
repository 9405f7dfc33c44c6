import html
import http.client
import json
import re
from contextlib import ExitStack, closing
from urllib.parse import urlencode, urlsplit

import attrs
import pytest
from werkzeug.test import encode_multipart

import evidence_core as ec
from browsing import serving


@attrs.frozen
class Answer:
    status: int
    headers: object
    data: bytes

    @property
    def text(self):
        return html.unescape(self.data.decode())

    @property
    def json(self):
        assert self.status == 200, self.data
        return json.loads(self.data)


@attrs.frozen
class Client:
    """Asks one workbench of the test's own what its pages would ask."""

    address: str

    def ask(self, path, body=None, *, form=None, method=None, headers=(), **query):
        parts, headers = urlsplit(self.address), dict(headers)
        if form is not None:
            boundary, body = encode_multipart(form)
            headers["Content-Type"] = f"multipart/form-data; boundary={boundary}"
        elif isinstance(body, dict):
            body = json.dumps(body)
        path = (path if path.startswith("/") else parts.path + path) + "?" + urlencode(query)
        with closing(http.client.HTTPConnection(parts.netloc, timeout=90)) as connection:
            connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def revision(self, case="case.toml"):
        return re.search(r'data-revision="(\w+)"', self.ask("case/text", case=case).text)[1]

    def draft(self, path, changes=(), case="case.toml", **query):
        """`changes` maps a place to a way and its texts, or to None for a blank field."""
        listed = [
            {"place": place, "parts": [{"way": given[0], "texts": given[1:]}] if given else []}
            for place, given in dict(changes).items()
        ]
        return self.ask(
            path, {"revision": self.revision(case), "changes": listed}, case=case, **query
        )

    def press(self, path, case="case.toml", form=(), **query):
        return self.ask(
            path, form={"revision": self.revision(case), **dict(form)}, case=case, **query
        )

    def outcome(self, started):
        """The last answer about a job."""
        while (answer := self.ask(started.json["job"])).status == 200 and "html" not in answer.json:
            pass
        return answer


@pytest.fixture
def folder(tmp_path):
    """The served folder, with Seheult's example as its case.toml."""
    return ec.new_case("glass.seheult", tmp_path / "cases").parent


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *arguments: Client(stack.enter_context(serving(*arguments)))


@pytest.fixture
def client(serve, folder):
    return serve(folder)
