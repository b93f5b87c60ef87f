// node typescript_client.mjs URL KEY PREFIX: prints what the official TypeScript client is told.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, key, prefix] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
const requestInit = { headers: { Authorization: `Bearer ${key}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));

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
