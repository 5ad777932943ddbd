"""An MCP server without a library, which has the oddities of real ones."""

import json
import sys


def tool(name, word):
    return {
        "name": name,
        "description": "Finds.",
        "inputSchema": {"type": "object", "properties": {"word": word}},
    }


TOOLS = [
    tool("查询", {"type": "string", "pattern": "^\\p{L}+$"}),
    tool("下单", {"$ref": "#/$defs/Gone"}) | {"outputSchema": {"type": "object", "required": ["total"]}},
]
ANSWERS = {
    "error": {"error": {"code": -32000, "message": "No such word."}},
    "link": {"result": {"content": [{"type": "resource_link", "uri": "shop://41", "name": "bell"}]}},
    "more": {"result": {"content": [{"type": "text", "text": "Found."}], "structuredContent": {"price": 41}}},
    7: {"result": {"content": [{"type": "text", "text": '{"price": 7}'}], "structuredContent": {"price": 7}}},
}

for line in sys.stdin:
    asked = json.loads(line)
    match asked["method"]:
        case "initialize":
            about = {"name": "shop", "version": "1"}
            answer = {
                "result": {
                    "protocolVersion": "2025-06-18",
                    "capabilities": {"tools": {}},
                    "serverInfo": about,
                }
            }
        case "tools/list":
            answer = {"result": {"tools": TOOLS, "nextCursor": "1"}}
        case "tools/call":
            answer = ANSWERS[asked["params"]["arguments"]["word"]]
        case _:
            answer = {"error": {"code": -32601, "message": "No such method."}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
