// Keeps one `passive-lsp editor` running in a folder. Invariant: a new process is sent the latest snapshot.
const { spawn } = require("node:child_process")

const FIRST_RETRY_MS = 1000
const LAST_RETRY_MS = 300_000
const HEALTHY_MS = 60_000 // A process that lived this long starts the back-off anew.

class Receiver {
  #command
  #folder
  #log
  #input // the process's stdin, while there is a process
  #latest
  #unsent = [] // the latest line, after those that report a save
  #retryIn = FIRST_RETRY_MS
  #retry
  #isDisposed = false

  constructor(command, folder, log) {
    this.#command = command
    this.#folder = folder
    this.#log = log
    this.#start()
  }

  send(snapshot) {
    const text = `${JSON.stringify(snapshot)}\n`
    if (text === this.#latest?.text) return
    this.#latest = { text, hasSave: snapshot.files.some((file) => file.saved) }
    this.#unsent = [...this.#unsent.filter((line) => line.hasSave).slice(-20), this.#latest]
    this.#flush()
  }

  /** The process ends by itself when its input does. */
  dispose() {
    this.#isDisposed = true
    clearTimeout(this.#retry)
    this.#input?.end()
  }

  #flush() {
    while (this.#unsent.length && this.#input?.writable && !this.#input.writableNeedDrain) {
      this.#input.write(this.#unsent.shift().text)
    }
  }

  #start() {
    const [program, ...options] = this.#command
    const startedAt = performance.now()
    const child = spawn(program, options, { cwd: this.#folder, stdio: ["pipe", "ignore", "pipe"], windowsHide: true })
    child.stderr.setEncoding("utf8").on("data", (text) => this.#note(text.trimEnd()))
    child.stdin.on("drain", () => this.#flush()).on("error", () => {}) // "exit" reports a broken pipe.
    child.on("spawn", () => {
      this.#input = child.stdin
      if (this.#latest && !this.#unsent.length) this.#unsent.push(this.#latest)
      if (this.#isDisposed) this.#input.end()
      this.#flush()
    })
    child.on("error", ({ message }) => {
      this.#restart(startedAt, `${message}. If passive-lsp has moved, run \`passive-lsp install vscode\` again`)
    })
    child.on("exit", (code, signal) => this.#restart(startedAt, `passive-lsp ended with ${signal ?? `status ${code}`}`))
  }

  #restart(startedAt, cause) {
    this.#input = undefined
    if (this.#isDisposed) return
    if (performance.now() - startedAt > HEALTHY_MS) this.#retryIn = FIRST_RETRY_MS
    this.#note(`${cause}. The next try is in ${this.#retryIn / 1000} s.`)
    this.#retry = setTimeout(() => this.#start(), this.#retryIn)
    this.#retryIn = Math.min(this.#retryIn * 2, LAST_RETRY_MS)
  }

  #note(text) {
    if (!this.#isDisposed) this.#log.warn(`${this.#folder}: ${text}`)
  }
}

module.exports = { Receiver }
