import { execFile } from "node:child_process"
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs"
import { homedir } from "node:os"
import { delimiter, isAbsolute, join } from "node:path"

/** A committed hook looks on PATH, and then in the usual folders for tools. */
function findProgram() {
  const usual = SHARED.folders.map((folder) => folder.replace(/^~/, homedir))
  const folders = [...(process.env.PATH ?? "").split(delimiter), ...usual].filter(isAbsolute)
  return folders.map((folder) => join(folder, COMMAND[0] + (process.platform === "win32" ? ".exe" : ""))).find(existsSync)
}

/** Once in a session, the reply says that the program is missing. Some hosts have no event for a session's start. */
function replyWithoutProgram({ hook_event_name: event, session_id: session }) {
  if (event !== SHARED.event && event !== "UserPromptSubmit") return {}
  const file = join(homedir(), ".cache", "passive-lsp-told")
  try {
    if (existsSync(file) && readFileSync(file, "utf8").includes(`${session}\n`)) return {}
    mkdirSync(join(file, ".."), { recursive: true })
    appendFileSync(file, `${session}\n`)
  } catch {
    // With nowhere to keep it, the person is told again.
  }
  return SHARED.reply
}

/** The hook's reply. If the hook cannot be run, a stop gets a notice for the person. */
async function runHook(payload) {
  if (!new RegExp(MATCHERS[payload.hook_event_name] ?? "").test(payload.tool_name)) return {}
  const program = SHARED ? findProgram() : COMMAND[0]
  if (!program) return replyWithoutProgram(payload)
  return new Promise((resolve, reject) => {
    const options = COMMAND.slice(1)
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
