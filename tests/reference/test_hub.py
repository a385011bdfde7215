"""Finding and downloading published weights, against a hub on loopback."""

import contextlib
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import support
import zoo
from huggingface_hub import hf_hub_download, scan_cache_dir

CONTENT = bytes(range(256)) * 5000
CHECKSUM = hashlib.sha256(CONTENT).hexdigest()
COMMIT = "0123456789" * 4
REPOSITORY = "timm/resnet18.a1_in1k"


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        """Returns the body. The server's `busy` answers come first, and its `cuts` end bodies early."""
        server = self.server
        server.requests.append((self.path, self.headers["Authorization"]))
        status, headers, body = server.status, server.headers, server.body
        if server.busy:
            (status, headers), body = server.busy.pop(0), b"later"
        elif status == 200 and server.serves_ranges and (wanted := self.headers["Range"]):
            start = int(wanted.removeprefix("bytes=").removesuffix("-"))
            server.starts.append(start)
            headers = {**headers, "Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"}
            status, body = 206, body[start:]
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def do_GET(self):
        body = self.do_HEAD()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body[: self.server.cuts.pop(0)] if self.server.cuts else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def start(status, headers, body):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.status, server.headers, server.body, server.requests = status, headers, body, []
        server.busy, server.cuts, server.starts, server.serves_ranges = [], [], [], True
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def files(serve):
    """The file server, whose tag looks like a SHA-256 and is not."""
    return serve(200, {"ETag": f'"{"f" * 64}"'}, CONTENT)


@pytest.fixture
def hub(serve, files):
    headers = {"Location": f"{files.url}/blob", "X-Repo-Commit": COMMIT, "X-Linked-Etag": f'"{CHECKSUM}"'}
    return serve(302, headers, b"Found")


@pytest.fixture
def env(tmp_path, hub):
    unset = dict.fromkeys(
        [
            "HF_HUB_CACHE",
            "HUGGINGFACE_HUB_CACHE",
            "HF_HUB_OFFLINE",
            "HF_TOKEN",
            "HUGGING_FACE_HUB_TOKEN",
            "HF_HUB_DISABLE_IMPLICIT_TOKEN",
        ],
        "",
    )
    homes = {"HF_HOME": str(tmp_path / "home"), "TORCH_HOME": str(tmp_path / "home")}
    homes["HF_TOKEN_PATH"] = str(tmp_path / "home" / "token")
    return {**unset, **homes, "HF_ENDPOINT": hub.url + "/", "no_proxy": "127.0.0.1"}


def test_one_download_fills_a_cache_that_hugging_face_reads(tmp_path, hub, files, env):
    path = zoo.ask("fetch", "resnet18", env={**env, "HF_TOKEN": "made-up"})
    assert Path(path).read_bytes() == CONTENT
    assert zoo.ask("fetch", "resnet18", env=env) == path
    assert hub.requests == [(f"/{REPOSITORY}/resolve/main/model.safetensors", "Bearer made-up")] * 2
    assert files.requests == [("/blob", None)] * 2
    cache = tmp_path / "home" / "hub"
    assert hf_hub_download(REPOSITORY, "model.safetensors", cache_dir=cache, local_files_only=True) == path
    assert not scan_cache_dir(cache).warnings
    elsewhere = {**env, "HF_HOME": str(tmp_path / "other"), "HF_HUB_OFFLINE": "1"}
    assert zoo.ask("fetch", "resnet18", env={**elsewhere, "HF_HUB_CACHE": str(cache)}) == path
    assert zoo.ask("fetch", "resnet18", cache, env=elsewhere) == path


@pytest.mark.parametrize("fault", ["403", "503", "SHA-256", "bytes missing", "no commit", "HF_HUB_OFFLINE"])
def test_a_failure_gives_cause_and_remedy_and_leaves_nothing(tmp_path, hub, files, env, fault):
    if fault == "403":
        hub.status = 403
    elif fault == "503":
        hub.busy = [(503, {"Retry-After": 1})] * 6
    elif fault == "SHA-256":
        files.body = CONTENT[::-1]
    elif fault == "bytes missing":
        files.cuts = [1000] + [0] * 5
    elif fault == "no commit":
        hub.headers["X-Repo-Commit"] = "../elsewhere"
    else:
        env["HF_HUB_OFFLINE"] = "True"
    message = zoo.refusal("fetch", "resnet18", env=env)
    assert fault in message and "--weights-dir" in message
    assert not [path for path in tmp_path.rglob("*") if not path.is_dir()]


def test_a_busy_server_is_asked_again(hub, files, env):
    hub.busy = [(408, {}), (429, {"RateLimit": '"resolvers";r=0;t=1'})]
    files.busy = [(502, {"Retry-After": 1})]
    assert Path(zoo.ask("fetch", "resnet18", env=env)).read_bytes() == CONTENT
    assert hub.busy == files.busy == []


def test_a_refusal_is_not_asked_again(hub, env):
    hub.status = 404
    assert "404" in zoo.refusal("fetch", "resnet18", env=env)
    assert len(hub.requests) == 1


@pytest.mark.parametrize(("serves_ranges", "starts"), [(True, [1000, 701000]), (False, [])])
def test_a_broken_download_goes_on_where_the_server_lets_it(files, env, serves_ranges, starts):
    files.cuts, files.serves_ranges = [1000, 700000], serves_ranges
    assert Path(zoo.ask("fetch", "resnet18", env=env)).read_bytes() == CONTENT
    assert files.starts == starts


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"HF_TOKEN_PATH": ""}, "Bearer at-home"),
        ({"HF_TOKEN_PATH": "~/other"}, "Bearer elsewhere"),
        ({"HUGGING_FACE_HUB_TOKEN": "older"}, "Bearer older"),
        ({"HF_TOKEN": " given\n", "HUGGING_FACE_HUB_TOKEN": "older"}, "Bearer given"),
        ({"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}, None),
    ],
)
def test_the_token_is_found_where_hugging_face_keeps_it(tmp_path, hub, files, env, settings, expected):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "token").write_bytes(b"at-home\r\n")
    (tmp_path / "other").write_text("elsewhere")
    zoo.ask("fetch", "resnet18", env={**env, "HOME": str(tmp_path), **settings})
    assert {token for _, token in hub.requests} == {expected}
    assert {token for _, token in files.requests} == {None}


def test_the_doctor_asks_the_hub_and_downloads_nothing(tmp_path, hub, env):
    words = "doctor", "-o", tmp_path, "-n", 1, "--device", "cpu"
    assert "resnet18: not here yet, and can be downloaded" in support.consilium(*words, env=env).stdout
    assert list(tmp_path.iterdir()) == []
    hub.status = 403
    assert "PROBLEM  weights  no weights for resnet18" in support.consilium(*words, env=env, status=1).stdout


def test_a_release_is_checked_against_its_name(tmp_path, files, env):
    assert "SHA-256" in zoo.refusal("release", f"{files.url}/net-00000000.pth", env=env)
    name = f"net-{CHECKSUM[:8]}.pth"
    path = Path(zoo.ask("release", f"{files.url}/{name}", env={**env, "HF_TOKEN": "made-up"}))
    assert list((tmp_path / "home/hub/checkpoints").iterdir()) == [path]
    assert path.read_bytes() == CONTENT
    assert files.requests[-1] == (f"/{name}", None)


@pytest.mark.parametrize(
    ("backbone", "name"),
    [
        ("resnet18", "resnet18.safetensors"),
        ("resnet18", "resnet18.pth"),
        ("resnet18", "resnet18.tv_in1k.safetensors"),
        ("resnet18", "resnet18-f37072fd.pth"),
        ("resnet18", "resnet18.a1_in1k/model.safetensors"),
        ("resnet18", f"{REPOSITORY}/pytorch_model.bin"),
        ("xception", "xception-43020ad28.pth"),
        ("xception", "legacy_xception.safetensors"),
    ],
)
def test_a_weights_folder_comes_first(tmp_path, env, backbone, name):
    for other in (name, "resnet18d.pth", "resnet18.json"):
        (tmp_path / other).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / other).touch()
    zoo.ask("fetch", "resnet18", env=env)
    assert zoo.ask("fetch", backbone, tmp_path, env={**env, "HF_HUB_OFFLINE": "1"}) == str(tmp_path / name)


def test_two_candidates_are_refused(tmp_path, env):
    for name in ("resnet18-a.pth", "resnet18-b.pth"):
        (tmp_path / name).touch()
    assert "could be the weights of resnet18" in zoo.refusal("fetch", "resnet18", tmp_path, env=env)


def test_a_stocked_folder_serves_a_machine_without_a_network(tmp_path, env):
    copy = zoo.ask("stock", "resnet18", tmp_path / "new", env=env)
    offline = {**env, "HF_HOME": str(tmp_path / "other"), "HF_HUB_OFFLINE": "1"}
    assert zoo.ask("fetch", "resnet18", tmp_path / "new", env=offline) == copy
    assert Path(copy).read_bytes() == CONTENT


@pytest.mark.network
def test_the_real_hub(tmp_path):
    path = zoo.ask("fetch", "resnet18", env={"HF_HUB_CACHE": str(tmp_path)})
    assert hf_hub_download(REPOSITORY, "model.safetensors", cache_dir=tmp_path) == path
    zoo.ask("load", "resnet18", path, tmp_path / "backbone")


def other_repository(tmp_path, weights):
    study = tmp_path / "study.toml"
    study.write_text(f'[member.a]\nbackbone = "resnet18"\nweights = "{weights}"\n')
    return "weights", study, "--weights-dir", tmp_path / "stock"


def test_another_repository_is_never_mistaken_for_the_backbones_own(tmp_path, hub, env):
    (tmp_path / "stock").mkdir()
    (tmp_path / "stock" / "resnet18.safetensors").write_bytes(b"the table's own")
    for offline in "", "1":
        words = other_repository(tmp_path, "hf:lab/resnet18")
        printed = support.consilium(*words, env={**env, "HF_HUB_OFFLINE": offline}).stdout
        assert printed.split() == ["resnet18", str(tmp_path / "stock" / "lab" / "resnet18.safetensors")]
    assert (tmp_path / "stock" / "lab" / "resnet18.safetensors").read_bytes() == CONTENT
    assert {path for path, _ in hub.requests} == {"/lab/resnet18/resolve/main/model.safetensors"}


def test_another_repository_may_have_only_a_pytorch_file(tmp_path, hub, env):
    hub.busy.append((404, {}))
    support.consilium(*other_repository(tmp_path, "hf:lab/old"), env=env)
    assert (tmp_path / "stock" / "lab" / "old.bin").read_bytes() == CONTENT
    assert hub.requests[-1][0] == "/lab/old/resolve/main/pytorch_model.bin"


@pytest.mark.parametrize("weights", ["hf:", "hf:resnet18", "hf:a/b/c", "hf:../b", "hf:a/b c"])
def test_a_malformed_repository_is_refused(tmp_path, hub, env, weights):
    assert (
        "hf:OWNER/NAME" in support.consilium(*other_repository(tmp_path, weights), env=env, status=2).stderr
    )
    assert hub.requests == []
