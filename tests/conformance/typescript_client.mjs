// node typescript_client.mjs ENTRY PREFIX: prints what the official TypeScript client is told. ENTRY is as in mcp.json.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [entry, prefix] = [JSON.parse(process.argv[2]), process.argv[3]];
const client = new Client({ name: "test", version: "1" });
await client.connect(
  entry.url
    ? new StreamableHTTPClientTransport(new URL(entry.url), { requestInit: { headers: entry.headers } })
    : new StdioClientTransport(entry),
);

const { tools } = await client.listTools();
const echoed = await client.callTool({ name: `${prefix}echo`, arguments: { message: "ann@example.com" } });
const refused = await client.callTool({ name: `${prefix}get-env` });
const task = [];
if (!prefix) {
  const research = { name: "simulate-research-query", arguments: { topic: "ann@example.com" } };
  for await (const step of client.experimental.tasks.callToolStream(research)) task.push(step);
}
console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), echoed, refused, task }));
await client.close();
