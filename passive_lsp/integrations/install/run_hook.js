import { execFile } from "node:child_process"

/** The hook's reply. If anything goes wrong, it is empty. */
function runHook(payload) {
  return new Promise((resolve, reject) => {
    const [program, ...options] = COMMAND
    const limits = { cwd: payload.cwd, timeout: TIMEOUTS[payload.hook_event_name] }
    const child = execFile(program, options, limits, (error, stdout) => (error ? reject(error) : resolve(stdout)))
    child.stdin.on("error", reject)
    child.stdin.end(JSON.stringify(payload))
  })
    .then((stdout) => JSON.parse(stdout))
    .catch(() => ({}))
}
