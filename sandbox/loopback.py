"""The sandbox neither serves nor calls anything beyond this machine."""

import ipaddress

from aiohttp import web
from aiohttp.typedefs import Handler


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


@web.middleware
async def refuse_other_sites(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuses other sites' requests: any site in the user's browser can reach loopback."""
    own_origin = f"http://{request.host}"
    opens_the_page = request.method == "GET" and request.path == "/"
    asked_by = request.headers.get("Sec-Fetch-Site", "none")
    if (
        not is_loopback(request.url.host)
        or request.headers.get("Origin", own_origin) != own_origin
        or (asked_by not in {"none", "same-origin"} and not opens_the_page)
    ):
        raise web.HTTPForbidden(text="The sandbox answers its own page on this machine alone.")
    return await handler(request)


async def add_browser_rules(request: web.Request, response: web.StreamResponse) -> None:
    """The page loads nothing from outside, is framed by no one, and leaves no photo in a cache."""
    response.headers["Content-Security-Policy"] = (
        "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'"
    )
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Cache-Control"] = "no-store"
