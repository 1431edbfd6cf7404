"""Downloads, which are tried again when the host says to, and fail with their true cause."""

import re
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from email.utils import parsedate_to_datetime

import httpx2

from ser import __version__
from ser.runtime.errors import SerError
from ser.runtime.limits import MEGABYTE
from ser.runtime.progress import log

MAX_TRIES = 6
MAX_WAIT_SECONDS = 300  # in all, for one request. Hugging Face counts requests over that long.
TIMEOUT_SECONDS = 30

_MAX_SMALL_BYTES = 20 * MEGABYTE
_TRY_AGAIN = (429, 502, 503, 504)


class DownloadError(SerError):
    """The message is the cause alone, for the caller to put in a sentence."""


class RefusedError(DownloadError):
    """The host answered, with an error."""

    def __init__(self, response: httpx2.Response, more: str = "") -> None:
        self.status, self.headers = response.status_code, response.headers
        reason = httpx2.codes.get_reason_phrase(self.status)
        super().__init__(f"{response.url.host} answered {self.status} {reason}".strip() + more)


class Session:
    """Requests that share connections. They tell the host ser's version, and only `headers`."""

    def __init__(
        self, headers: Mapping[str, str] | None = None, timeout_seconds: float = TIMEOUT_SECONDS
    ) -> None:
        usual = {"User-Agent": f"ser/{__version__}", "Accept-Encoding": "identity"}
        try:
            self._client = httpx2.Client(
                headers={**usual, **(headers or {})}, timeout=timeout_seconds, follow_redirects=True
            )
        except ImportError as error:
            raise DownloadError("your SOCKS proxy needs a package: pip install socksio") from error
        except (ValueError, httpx2.InvalidURL) as error:
            raise DownloadError(f"your proxy setting cannot be used ({error})") from error
        except OSError as error:
            raise DownloadError(
                f"the certificates in SSL_CERT_FILE cannot be read ({error})"
            ) from error

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def get(self, url: str, headers: Mapping[str, str] | None = None) -> Iterator[httpx2.Response]:
        """Yield a successful response, whose content is still to be read with `blocks`."""
        waited_seconds = 0.0
        for tries in range(1, MAX_TRIES + 1):
            with closing(self._send(url, headers)) as response:
                if response.is_success:
                    yield response
                    return
            if response.status_code not in _TRY_AGAIN:
                raise RefusedError(response)
            seconds = _asked_wait_seconds(response.headers, default=2 ** (tries - 1))
            waited_seconds += seconds
            if tries == MAX_TRIES:
                raise RefusedError(response, f", {tries} times")
            if waited_seconds > MAX_WAIT_SECONDS:
                raise RefusedError(response, f", and asks for a wait of {seconds:,.0f} s")
            log.warning(f"{RefusedError(response)}. Trying again in {seconds:.0f} s.")
            time.sleep(seconds)

    def _send(self, url: str, headers: Mapping[str, str] | None) -> httpx2.Response:
        try:
            request = self._client.build_request("GET", url, headers=headers)
            return self._client.send(request, stream=True)
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, UnicodeError) as error:
            raise DownloadError("it is not an http or https address") from error
        except httpx2.RequestError as error:
            raise DownloadError(_cause(error)) from error


def blocks(response: httpx2.Response) -> Iterator[bytes]:
    """The response's content, as it arrives."""
    try:
        yield from response.iter_bytes()
    except httpx2.RequestError as error:
        raise DownloadError(
            f"the download stopped after {response.num_bytes_downloaded:,} bytes ({error})"
        ) from error


def small_content(response: httpx2.Response) -> bytes:
    """All the content of a response that is no more than a config or an index."""
    content = bytearray()
    for block in blocks(response):
        content += block
        if len(content) > _MAX_SMALL_BYTES:
            raise DownloadError(f"{response.url.path} is far larger than it should be")
    return bytes(content)


def _asked_wait_seconds(headers: httpx2.Headers, default: float) -> float:
    """From Retry-After, in seconds or as a date, or from Hugging Face's RateLimit."""
    asked = headers.get("Retry-After", "").strip()
    if asked.isdecimal():
        return float(asked)
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(asked).timestamp() - time.time())
    if exhausted := re.search(r"\br=0; *t=(\d+)", headers.get("RateLimit", "")):
        return float(exhausted[1])
    return default


def _cause(error: httpx2.RequestError) -> str:
    from urllib.request import getproxies, proxy_bypass

    url = error.request.url
    reason: BaseException | None = error
    while reason:
        if isinstance(reason, ssl.SSLCertVerificationError):
            return (
                f"the certificate of {url.host} is not trusted ({reason}). If your network has "
                "a certificate of its own, name that file in SSL_CERT_FILE"
            )
        reason = reason.__cause__ or reason.__context__
    route = url.host
    if getproxies().keys() & {url.scheme, "all"} and not proxy_bypass(url.host):
        route += " through your proxy"
    return f"the connection to {route} failed ({error})"
