"""Requests that are retried until their answer is whole and of the right kind."""

import time
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

import requests

from biobank_assets.errors import BiobankError

T = TypeVar("T")

WAITS_SECONDS = (0.5, 1.0, 4.0)
"""The pause before each retry, unless the server asks for another."""
TIMEOUT_SECONDS = (15.0, 90.0)
"""For a connection, and between bytes."""
BRIEF_TIMEOUT_SECONDS = (3.0, 30.0)

_LONGEST_WAIT_SECONDS = 120
_OUTAGE = 8
"""After this many files in a row on which the server gave up, the rest are not asked for."""


class Unavailable(BiobankError):
    """The server cannot answer for now."""

    wait_seconds = 0


class Unreachable(Unavailable):
    """No answer came at all."""


class NoSuchFile(BiobankError):
    """The server answers that it has no such file."""


class Client:
    """A session that threads share."""

    def __init__(self) -> None:
        self._session = requests.Session()
        # Only a body that is sent as it is can be held to its stated length.
        self._session.headers.update(
            {"Accept-Encoding": "identity", "User-Agent": "biobank-assets"}
        )
        self._failures_in_a_row = 0

    def get(self, url: str, read: Callable[[requests.Response], T], *, is_promised: bool) -> T:
        """What `read` makes of the answer. It raises `BiobankError` to have the request retried.

        An answer that there is no such file is believed at once, unless the file is promised.
        """
        if self._failures_in_a_row >= _OUTAGE:
            raise Unavailable(f"{urlsplit(url).netloc} is not answering")
        waits = list(WAITS_SECONDS)
        while True:
            try:
                result = self._ask("GET", url, read, TIMEOUT_SECONDS)
            except BiobankError as error:
                if not waits or (isinstance(error, NoSuchFile) and not is_promised):
                    self._failures_in_a_row += isinstance(error, Unavailable)
                    raise
                time.sleep(max(waits.pop(0), getattr(error, "wait_seconds", 0)))
            else:
                self._failures_in_a_row = 0
                return result

    def glance(self, url: str, read: Callable[[requests.Response], T], method: str = "GET") -> T:
        """One brief attempt, for an answer that the cache can do without."""
        return self._ask(method, url, read, BRIEF_TIMEOUT_SECONDS)

    def _ask(
        self,
        method: str,
        url: str,
        read: Callable[[requests.Response], T],
        timeout: tuple[float, float],
    ) -> T:
        host = urlsplit(url).netloc
        try:
            with self._session.request(method, url, stream=True, timeout=timeout) as response:
                _refuse_errors(response, host)
                return read(response)
        except requests.exceptions.SSLError as error:
            raise Unreachable(f"the certificate of {host} is not trusted") from error
        except (requests.ConnectionError, requests.Timeout) as error:
            raise Unreachable(f"{host} cannot be reached") from error
        except requests.RequestException as error:
            raise BiobankError(f"the answer of {host} was cut off or garbled") from error


def _refuse_errors(response: requests.Response, host: str) -> None:
    answer = f"{host} answered with status {response.status_code}"
    if response.status_code in (404, 410):
        raise NoSuchFile(answer)
    if response.status_code == 429 or response.status_code >= 500:
        error, asked = Unavailable(answer), response.headers.get("Retry-After", "")
        error.wait_seconds = min(int(asked), _LONGEST_WAIT_SECONDS) if asked.isdecimal() else 0
        raise error
    if response.status_code != 200:
        raise BiobankError(answer)
