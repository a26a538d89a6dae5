import hashlib
import io
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import pytest
import tomli_w

import mtpipe
from mtpipe.core.errors import InputError, MtpipeError
from mtpipe.core.manifests import content_of, load_manifest, shipped
from mtpipe.core.settings.loading import load_workflow
from mtpipe.text import corpora
from mtpipe.text.corpora import MIRROR, get_corpus
from mtpipe.text.reading import read_lines
from tests.stage_runner import run_stage

TMX = """<tmx><body><tu><tuv xml:lang="en"><seg>a &amp;
<hi>b</hi></seg></tuv><tuv xml:lang="tr"><seg>c</seg></tuv></tu>
<tu><tuv xml:lang="tr"><seg>d</seg></tuv></tu></body></tmx>"""


def zipped(text):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("all.tmx", text)
    return file.getvalue()


FILES = {"a b/1.tr": b"bir\niki\n", "a b/2.tr": "üç".encode(), "en": b"one\ntwo\nthree\n", "tm.zip": zipped(TMX)}
BLOB = "ce013625030ba8dba906f756967f9e9ca394464a"  # echo hello | git hash-object --stdin


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(path := unquote(self.path))
        body = self.server.files.get(path.partition("/pinned/")[2])
        if body is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.server.breaks -= 1
        self.wfile.write(body if self.server.breaks < 0 else body[: len(body) // 2])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves FILES on loopback, and `server.manifest` describes them."""
    monkeypatch.setattr(corpora, "cache_root", lambda: tmp_path / "cache")
    monkeypatch.setattr("pooch.core.time", type("Hasty", (), {"sleep": lambda _: None}))
    monkeypatch.delenv(MIRROR, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.breaks = FILES | {"big": b"hello\n"}, [], 0
        server.url, server.manifest = f"http://127.0.0.1:{server.server_port}", str(tmp_path / "mine.toml")
        server.document = dict.fromkeys(("name", "url", "licence", "citation", "reading"), "Mine") | {
            "base": f"{server.url}/pinned",
            "sha256": {name: hashlib.sha256(body).hexdigest() for name, body in FILES.items()},
            "git_blob": {"big": BLOB},
            "made": {
                "tr": {"join": ["a b/*"]},
                "some": {"join": ["en"], "first": 2, "skip": [1]},
                "tm.en": {"join": ["tm.zip"], "tmx": "en"},
            },
            "sets": [{"name": name, "text": {"tr": "tr", "en": "en"}} for name in ("train", "dev")],
        }
        (tmp_path / "mine.toml").write_text(tomli_w.dumps(server.document))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def cached(tmp_path):
    return [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_files_are_downloaded_once_and_again_if_the_cache_is_damaged(server):
    paths = get_corpus(server.manifest)
    assert sorted(path.read_bytes() for path in paths) == sorted(server.files.values())
    assert get_corpus(server.manifest) == paths and len(server.requests) == len(paths)
    for path in paths:
        path.write_text("damaged")
    assert sorted(path.read_bytes() for path in get_corpus(server.manifest)) == sorted(server.files.values())


def test_recipes_make_lines(server, tmp_path):
    made = {name: list(read_lines(f"manifest://{server.manifest}/{name}")) for name in ("tr", "some", "tm.en")}
    assert made == {"tr": ["bir", "iki", "üç"], "some": ["two"], "tm.en": ["a & b", ""]}
    assert {path.name for path in get_corpus(server.manifest, output=tmp_path / "out")} == {"big", "en", *made}
    assert (tmp_path / "out" / "tr").read_text() == "bir\niki\nüç\n"
    (tmp_path / "out" / "tr").write_text("my own")
    with pytest.raises(InputError, match="has other text"):
        get_corpus(server.manifest, ["tr"], output=tmp_path / "out")


@pytest.mark.parametrize("name", ["en", "big"])
def test_a_wrong_checksum_is_refused_and_nothing_is_kept(server, tmp_path, name):
    server.files[name] = b"something else\n"
    with pytest.raises(InputError, match=f"pinned/{name} does not have the checksum"):
        get_corpus(server.manifest, [name])
    assert not cached(tmp_path)


def test_a_broken_transfer_is_tried_again_and_leaves_nothing(server, tmp_path):
    server.breaks = 3
    with pytest.raises(MtpipeError, match="could not be downloaded"):
        get_corpus(server.manifest, ["en"])
    assert not cached(tmp_path)
    assert get_corpus(server.manifest, ["en"])[0].read_bytes() == FILES["en"] and len(server.requests) == 4


def test_a_mirror_takes_the_place_of_the_home(server, tmp_path, monkeypatch):
    monkeypatch.setenv(MIRROR, f"{server.url}/mirror/")
    get_corpus(server.manifest, ["en"])
    assert server.requests == [f"/mirror/127.0.0.1:{server.server_port}/pinned/en"]
    folder = (tmp_path / "cache" / "corpora").rename(tmp_path / "a copy")
    assert get_corpus(server.manifest, ["en"], mirror=str(folder))[0].read_bytes() == FILES["en"]
    with pytest.raises(MtpipeError, match="Check the mirror"):
        get_corpus(server.manifest, ["big"], mirror=str(folder))
    assert len(server.requests) == 1


def test_a_missing_file_gives_its_status_and_no_password(server):
    del server.files["en"]
    with pytest.raises(MtpipeError, match="HTTP status 404") as failure:
        get_corpus(server.manifest, ["en"], mirror=server.url.replace("//", "//me:secret@"))
    assert "secret" not in str(failure.value)


def test_a_workflow_downloads_only_when_it_runs(server, tmp_path):
    (workflow := tmp_path / "workflow.toml").write_text(
        'source = "tr"\ntarget = "en"\ndata = { manifest = "mine.toml", monolingual = [{ manifest = "mine.toml" }] }'
    )
    assert mtpipe.dry_run(workflow, tmp_path / "work")["main"]["prepare"].state == "run"
    assert not server.requests
    summary = run_stage("prepare", load_workflow(workflow).systems["main"], tmp_path).summary
    assert (summary["pairs_kept"], summary["dev_in_train"], len(server.requests)) == (3, 3, 3)


def test_the_key_follows_checksums_and_recipes_but_not_the_home(server, tmp_path):
    def key(**changes):
        (tmp_path / "mine.toml").write_text(tomli_w.dumps(server.document | changes))
        return content_of(f"manifest://{server.manifest}/tr")

    assert key() == key(base=f"{server.url}/moved")
    assert key() != key(made={"tr": {"join": ["a b/*"], "first": 1}})
    assert key() != key(sha256=server.document["sha256"] | {"a b/2.tr": "0" * 64})
    with pytest.raises(InputError, match="must not have"):
        key(git_blob={"../outside": BLOB})


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ('manifest = "ntrx"', "Did you mean ntrex"),
        ('train = [{ manifest = "ntrex", set = "dev" }]', r"no set 'dev' in ur and en. It has train \(ar en ur zh\)"),
        ('manifest = "tatoeba"', "have no commit"),
        ('train = [{ manifest = "ntrex", sett = "train" }]', "unknown key"),
    ],
)
def test_a_wrong_name_is_refused(tmp_path, data, message):
    (tmp_path / "w.toml").write_text(f'source = "ur"\ntarget = "en"\n[data]\n{data}')
    with pytest.raises(InputError, match=message):
        load_workflow(tmp_path / "w.toml")


def test_a_shipped_manifest_gives_every_reference(tmp_path):
    (tmp_path / "w.toml").write_text('source = "ur"\ntarget = "en"\ndata.manifest = "indian-parallel-corpora"')
    data = load_workflow(tmp_path / "w.toml").systems["main"].data
    assert data.test.references == tuple(
        f"manifest://indian-parallel-corpora/ur-en/test.ur-en.en.{n}" for n in range(4)
    )


def test_the_commands(server, capsys):
    from mtpipe.cli.main import execute

    assert execute(["data", "list"]) == 0 and "ntrex: NTREX" in capsys.readouterr().out
    assert execute(["data", "get", server.manifest, "en"]) == 0 and capsys.readouterr().out.endswith("pinned/en\n")
    assert execute(["data", "list", server.manifest]) == 0 and "en (cached)" in capsys.readouterr().out
    assert execute(["data", "get", server.manifest, "enn"]) == 2 and len(server.requests) == 1


@pytest.mark.parametrize("name", shipped())
def test_a_manifest_credits_and_pins_its_corpus(name):
    manifest = load_manifest(name)
    assert manifest.licence and manifest.citation and manifest.reading and manifest.sha256
    assert manifest.unavailable or re.search(r"/[0-9a-f]{40}(/|$)", manifest.base)
