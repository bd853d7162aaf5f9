"""`zoomies mcp`."""

from importlib.metadata import version
from typing import Any

import trio
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from actors.model.errors import Refused
from zoomies.cli.client import connect
from zoomies.mcp_notice import INSTRUCTIONS


def mcp() -> None:
    """Serve the controller's MCP tools on standard input and output, under your token's role."""
    with connect() as api:
        api.get("/me")  # A wrong address or token is told now, and not at the first call.
    trio.run(_serve)


async def _serve() -> None:
    server: Server[Any] = Server(
        "zoomies",
        version=version("zoomies"),
        instructions=INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
    )
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


async def _list_tools(_context: object, _params: object) -> types.ListToolsResult:
    found = await trio.to_thread.run_sync(_ask, "tools/list", {})
    return types.ListToolsResult.model_validate(found)


async def _call_tool(_context: object, it: types.CallToolRequestParams) -> types.CallToolResult:
    call = {"name": it.name, "arguments": it.arguments or {}}
    return types.CallToolResult.model_validate(
        await trio.to_thread.run_sync(_ask, "tools/call", call)
    )


def _ask(method: str, params: dict[str, Any]) -> Any:
    """It finds the controller anew each time, so that it outlives a restart."""
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    try:
        with connect() as api:
            reply = api.post(f"{api.url}/mcp", request)
    except Refused as refusal:
        raise MCPError(types.INTERNAL_ERROR, refusal.message) from None
    if error := reply.get("error"):
        raise MCPError(error["code"], error["message"])
    return reply["result"]
