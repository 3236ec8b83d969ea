"""Which server to call, and as whom: from arguments, or else as the `tender` command finds them."""

import contextlib
import ipaddress
import os
import random
import re
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

StrPath = str | os.PathLike[str]

DEFAULT_SERVER = "127.0.0.1:7070"


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def parse_address(text: str) -> Address:
    url = urlsplit(text if "://" in text else "//" + text)
    if url.scheme not in ("", "http", "https") or not url.hostname or "@" in url.netloc or url.path.strip("/"):
        # The text may hold a password, so it is not shown.
        raise ValueError("a server must be HOST:PORT or https://HOST:PORT, or several with commas")
    return Address(url.hostname, url.port or (80 if url.scheme == "http" else 443))


class Token:
    """A bearer token. That of a file is read for each call, since it may be replaced."""

    def __init__(self, text: str | None, file: StrPath | None) -> None:
        if text and file:
            raise ValueError("give token or token_file, and not both")
        self._file = Path(file) if file else None
        self._text = _read_token(self._file) if self._file else _checked(os.getenv("TENDER_TOKEN", "") if text is None else text)

    def current(self) -> str:
        # A pipe can be read only once, and a file may be half rewritten.
        if self._file and self._file.is_file():
            with contextlib.suppress(OSError, ValueError):
                self._text = _read_token(self._file)
        return self._text


def _read_token(file: Path) -> str:
    if token := _checked(file.read_text("utf-8-sig", errors="replace")):
        return token
    raise ValueError(f"the token file {file} is empty")


def _checked(token: str) -> str:
    if not re.fullmatch(r"[!-~]*", token.strip()):
        raise ValueError("a token must be one word of ASCII characters")
    return token.strip()


@dataclass(frozen=True)
class Settings:
    replicas: list[Address]
    tls: ssl.SSLContext | None
    token: Token


def resolve(server: str | None, token: Token, tls_ca: StrPath | None, plaintext_token: bool) -> Settings:
    server = server or os.getenv("TENDER_SERVER") or DEFAULT_SERVER
    replicas = [parse_address(each.strip()) for each in server.split(",")]
    random.SystemRandom().shuffle(replicas)
    tls_ca = tls_ca or os.getenv("TENDER_TLS_CA") or None
    try:
        tls = ssl.create_default_context(cafile=tls_ca) if tls_ca or "https://" in server else None
    except OSError as error:
        raise ValueError(f"no certificates can be read from {tls_ca}: {error}") from None
    plaintext_token = plaintext_token or os.getenv("TENDER_PLAINTEXT_TOKEN", "").lower() in ("1", "t", "true")
    if token.current() and not (tls or plaintext_token or all(each.loopback for each in replicas)):
        raise ValueError(
            f"the token would go to {server} without TLS: use https://HOST:PORT, "
            "or set TENDER_PLAINTEXT_TOKEN=true if the network is encrypted by other means"
        )
    return Settings(replicas, tls, token)
