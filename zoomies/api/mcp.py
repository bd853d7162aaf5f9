"""/mcp: Streamable HTTP with no sessions, so that each request stands on its own token."""

import json
from functools import cache
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic_core import to_jsonable_python
from starlette.types import Receive, Scope, Send

from actors.model.errors import NotFound, Refused
from actors.model.schema import one_line, suggest
from actors.runtime import Unanswered
from zoomies.api.caller import Caller
from zoomies.api.errors import reply_to
from zoomies.api.tools import TOOLS
from zoomies.mcp_notice import INSTRUCTIONS

RELEASE = version("zoomies")


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    caller: Caller = scope["state"]["caller"]

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        offered = [_described(name) for name, it in TOOLS.items() if caller.may(it.role)]
        return types.ListToolsResult(tools=offered)

    async def call_tool(_context: object, it: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if it.name not in TOOLS:
                raise NotFound(f"there is no tool {one_line(it.name)!r}{suggest(it.name, TOOLS)}")
            found = await TOOLS[it.name].call(caller, it.arguments or {})
        except (Refused, Unanswered) as failure:
            return _result(json.loads(reply_to(failure)[1]), is_error=True)
        return _result(to_jsonable_python(found))

    server: Server[Any] = Server(
        "zoomies",
        version=RELEASE,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    transport = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with transport.run():
        await transport.handle_request(scope, receive, send)


@cache
def _described(name: str) -> types.Tool:
    tool = TOOLS[name]
    return types.Tool(
        name=name,
        description=tool.description,
        input_schema=tool.arguments.model_json_schema(),
        annotations=types.ToolAnnotations(read_only_hint=tool.role == "viewer"),
    )


def _result(value: dict[str, Any], is_error: bool = False) -> types.CallToolResult:
    """As JSON, a stranger's text stays inside its string, with its control characters escaped."""
    text = types.TextContent(type="text", text=json.dumps(value))
    return types.CallToolResult(content=[text], structured_content=value, is_error=is_error)
