"""The server, the token and TLS."""

import ssl
import subprocess
import traceback

import pytest

from proxy import Proxy
from tender import Client, api, errors


def caller(client):
    return client.call(api.GetCallerRequest()).name


def test_the_environment_is_read(guarded, monkeypatch):
    monkeypatch.setenv("TENDER_SERVER", f"http://{guarded.address}/")
    with pytest.raises(errors.Unauthenticated, match="token"):
        caller(Client())
    monkeypatch.setenv("TENDER_TOKEN", (guarded.tokens / "ada").read_text())
    assert caller(Client()) == "ada"


def test_a_token_file_is_read_again(guarded, tmp_path):
    file = tmp_path / "token"
    file.write_text((guarded.tokens / "ada").read_text())
    client = Client(guarded.address, token_file=file)
    file.write_text("")
    assert caller(client) == "ada"
    file.write_text((guarded.tokens / "bob").read_text())
    assert caller(client) == "bob"


@pytest.mark.parametrize("token", ["hunter2", "hunter2\nX: y", "hunter2é"])
def test_no_error_shows_the_token(guarded, token):
    with pytest.raises((errors.Unauthenticated, ValueError), match="token") as failure:
        caller(Client(guarded.address, token=token))
    assert "hunter2" not in "".join(traceback.format_exception(failure.value))


def test_a_token_needs_tls_beyond_loopback():
    """Making a client connects to nothing."""
    with pytest.raises(ValueError, match="without TLS"):
        Client("127.0.0.1:1,tender.invalid:7070", token="x")
    Client("https://tender.invalid:7070", token="x")
    Client("tender.invalid:7070", token="x", plaintext_token=True)


def test_only_a_trusted_certificate_is_taken(guarded, tmp_path, monkeypatch):
    certificate, key = tmp_path / "tls.crt", tmp_path / "tls.key"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=tender -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Proxy(guarded, tls) as proxy:
        with pytest.raises(errors.Unavailable, match="certificate"):
            caller(Client(f"https://{proxy.address}", token_file=guarded.tokens / "ada", patience=0))
        assert not proxy.requests
        monkeypatch.setenv("TENDER_TLS_CA", str(certificate))
        assert caller(Client(proxy.address, token_file=guarded.tokens / "ada")) == "ada"
