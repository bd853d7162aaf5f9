"""Where a GitHub's pages are, given its REST API."""

from urllib.parse import urlsplit

from actors.model.installation import is_hosted


def web_url(api_url: str) -> str:
    parts = urlsplit(api_url)
    if is_hosted(api_url):
        return f"{parts.scheme}://{parts.netloc.lower().removeprefix('api.')}"
    return api_url.rstrip("/").removesuffix("/api/v3")
