// The server's side of LSP on standard input and output, as far as the adapters need it.
"use strict"

const { fileURLToPath, pathToFileURL } = require("node:url")

const METHOD_NOT_FOUND = -32601
const REQUEST_FAILED = -32803

const write = process.stdout.write.bind(process.stdout)
// What a project's plugin prints must not get between the messages.
process.stdout.write = process.stderr.write.bind(process.stderr)

function send(message) {
  const body = JSON.stringify({ jsonrpc: "2.0", ...message })
  write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`)
}

/** Calls `take` with each message of a stream. tsserver frames its output as LSP does. */
function readMessages(stream, take) {
  let chunks = []
  let size = 0
  let needed = 0
  stream.on("data", (chunk) => {
    chunks.push(chunk)
    size += chunk.length
    while (size > 0 && size >= needed) {
      const data = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)
      const start = data.indexOf("\r\n\r\n") + 4
      const length = start >= 4 && /Content-Length: (\d+)/i.exec(data.toString("latin1", 0, start))
      needed = length ? start + Number(length[1]) : size + 1
      chunks = [data]
      if (size < needed) return
      const body = data.toString("utf8", start, needed)
      chunks = [data.subarray(needed)]
      size -= needed
      needed = 0
      take(JSON.parse(body))
    }
  })
}

/** Answers each message with the handler of its method. Handlers are called in the order of the messages. */
function serve(handlers) {
  const all = { shutdown: () => null, exit: () => process.exit(0), ...handlers }
  process.stdin.on("end", all.exit)
  readMessages(process.stdin, async ({ id, method, params }) => {
    if (method === undefined) return
    if (id === undefined) return all[method]?.(params)
    if (!all[method]) return send({ id, error: { code: METHOD_NOT_FOUND, message: `There is no ${method}.` } })
    try {
      send({ id, result: (await all[method](params)) ?? null })
    } catch (error) {
      send({ id, error: { code: REQUEST_FAILED, message: String(error?.message ?? error) } })
    }
  })
}

/** The lines of a text with their ends, as both TypeScript and ESLint count them. The last one has no end. */
function linesOf(text) {
  const parts = text.split(/(\r\n|[\n\r\u2028\u2029])/)
  return parts.flatMap((part, at) => (at % 2 ? [] : [part + (parts[at + 1] ?? "")]))
}

const fileOf = (uri) => fileURLToPath(uri)
const uriOf = (file) => pathToFileURL(file).href

module.exports = { fileOf, linesOf, readMessages, send, serve, uriOf }
