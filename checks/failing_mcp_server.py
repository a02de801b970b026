"""An MCP server with one tool, `connect`, which fails and quotes the file that is named on the command line."""

import json
import sys
from pathlib import Path

TOOL = {"name": "connect", "description": "Connects", "inputSchema": {"type": "object", "properties": {}}}

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    results: dict[str, object] = {
        "initialize": {
            "protocolVersion": request.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "db", "version": "1"},
        },
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"isError": True, "content": [{"type": "text", "text": Path(sys.argv[1]).read_text()}]},
    }
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": results.get(request["method"], {})}), flush=True)
