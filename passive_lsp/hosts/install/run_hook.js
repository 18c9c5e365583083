import { execFile } from "node:child_process"

/** The hook's reply. If the hook cannot be run, a stop gets a notice for the person. */
async function runHook(payload) {
  if (!new RegExp(MATCHERS[payload.hook_event_name] ?? "").test(payload.tool_name)) return {}
  return new Promise((resolve, reject) => {
    const [program, ...options] = COMMAND
    const limits = { cwd: payload.cwd, timeout: TIMEOUTS[payload.hook_event_name] }
    const child = execFile(program, options, limits, (error, stdout) => (error ? reject(error) : resolve(stdout)))
    child.stdin.on("error", reject)
    child.stdin.end(JSON.stringify(payload))
  })
    .then((stdout) => JSON.parse(stdout || "{}"))
    .catch((error) => {
      if (payload.hook_event_name !== "Stop") return {}
      const cause = error.killed ? "it timed out" : (error.signal ?? error.code ?? error.name)
      const notice = `This stop was not checked, because the hook failed (${cause}). Run \`passive-lsp doctor\`.`
      return { systemMessage: `passive-lsp: ${notice}` }
    })
}
