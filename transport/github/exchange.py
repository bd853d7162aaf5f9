"""One paced request, and what its response means: for the rate budget, and for an operator."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import ValidationError

from actors.model.ports.github import Answer, Call, GitHubError, Pacer, Rejected, Unavailable
from transport.github.messages import Request, Response, Send
from transport.github.shapes import first_fault, storable

T = TypeVar("T")
_NO_ANSWER = Answer(None)
_TOLD = ("message", "typeName")  # All that is kept of an error.
HEADERS = {
    "accept": "application/vnd.github+json",
    "x-github-api-version": "2022-11-28",
    "user-agent": "zoomies",
}


@dataclass(frozen=True, slots=True)
class Exchange:
    pacer: Pacer
    send: Send

    async def __call__(
        self,
        call: Call,
        url: str,
        bearer: Callable[[], str],
        body: Any = None,
        etag: str | None = None,
        metered: bool = True,
        scheme: str = "Bearer",
        more: Mapping[str, str] | None = None,
    ) -> Response:
        """Takes turns until GitHub answers with something other than a rate limit.

        `bearer` is read once the turn has come, since a credential may expire during the wait.
        `metered` is false for a call that GitHub counts against a quota other than the pacer's.
        `more` holds headers of the call's own.
        """
        method = call.endpoint.partition(" ")[0]
        while True:
            await self.pacer.admit(call)
            answer = _NO_ANSWER
            try:
                secret = bearer()
                headers = {**HEADERS, "authorization": f"{scheme} {secret}"}
                if more:
                    headers |= more
                if etag:
                    headers["if-none-match"] = etag
                response = await self.send(Request(method, url, headers, body, call.held))
                if response.status >= 400:  # A proxy's error may quote the request.
                    said = {it: _said(response, it).replace(secret, "***") for it in _TOLD}
                    response = Response(response.status, response.headers, said)
                answer = _answer(response, metered and not call.service)
            finally:
                self.pacer.done(call, answer)
            if not answer.limited:
                return response


def read(call: Call, response: Response, parse: Callable[[Any], T]) -> T:
    try:
        return parse(response.body)
    except ValidationError as error:
        raise Unavailable(
            f"The reply to {call.endpoint} is not GitHub's ({first_fault(error)}). "
            "Check the API URL, and any proxy on the way."
        ) from None


def failure(call: Call, response: Response, fix: str) -> GitHubError:
    """For a response that the caller did not expect. `fix` is what to do about a refusal."""
    said = " ".join(storable(_said(response))[:300].split()).rstrip(".")
    told = f"GitHub answered {call.endpoint} with {response.status}{said and f' ({said})'}."
    if 400 <= response.status < 500 and response.status != 408:
        return Rejected(response.status, f"{told} {fix}".rstrip())
    if response.status < 400:
        return Unavailable(f"{told} Check the API URL, and any proxy on the way.")
    return Unavailable(f"{told} If this lasts, see GitHub's status page.")


def _said(response: Response, key: str = "message") -> str:
    message = response.body.get(key) if isinstance(response.body, dict) else None
    return message if isinstance(message, str) else ""


def _answer(response: Response, metered: bool) -> Answer:
    status, headers = response.status, response.headers
    remaining = _number(headers, "x-ratelimit-remaining")
    retry_after = _number(headers, "retry-after") if status >= 400 else None
    limited = status == 429 or (
        status == 403
        and (retry_after is not None or remaining == 0 or "rate limit" in _said(response).lower())
    )
    if remaining is None or not (metered or limited):
        return Answer(status, retry_after=retry_after, limited=limited)
    limit, reset = _number(headers, "x-ratelimit-limit"), _number(headers, "x-ratelimit-reset")
    return Answer(
        status, None if limit is None else int(limit), int(remaining), reset, retry_after, limited
    )


def _number(headers: Mapping[str, str], name: str) -> float | None:
    if (text := headers.get(name)) is None:
        return None
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None
