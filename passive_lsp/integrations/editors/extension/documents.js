// What is known of each document: its hash, its saves, and which diagnostics are about its present text.
// Invariant: diagnostics go only with the hash of bytes that hold the present text, and none is older than that text.
const { createHash } = require("node:crypto")
const { readFile } = require("node:fs/promises")
const { languages, workspace } = require("vscode")

const QUIET_MS = 1000 // Diagnostics have settled once neither they nor the text have changed for this long.
const CHECK_MS = 10_000 // How long other extensions have for a first check, or to replace one of an earlier text.

class Documents {
  #states = new WeakMap() // by TextDocument
  // A diagnostic has no version, but a new check makes new objects. These were there before their text last changed.
  #outdated = new WeakSet()
  #editedNotebooks = new WeakSet()
  #saves = new Map() // by path: the text and encoding of each save that has not been reported
  #sendIn

  /** `sendIn(delay)` asks for a snapshot within `delay` ms. */
  constructor(sendIn) {
    this.#sendIn = sendIn
  }

  noteChange({ document, contentChanges }) {
    if (document.uri.scheme !== "file") return
    const state = this.#state(document)
    if (contentChanges.length) {
      for (const diagnostic of languages.getDiagnostics(document.uri)) this.#outdated.add(diagnostic)
      state.changedAt = performance.now()
      state.wasDirty = document.isDirty
      this.#sendIn(QUIET_MS)
    } else {
      // The dirtiness has changed. A save clears it before it is announced, so `wasDirty` outlasts that.
      if (document.isDirty) Object.assign(state, { wasDirty: true, hashBeforeEdit: state.savedHash })
      this.#sendIn(0)
    }
  }

  noteSave(document) {
    if (document.uri.scheme !== "file") return
    const state = this.#state(document)
    if (state.wasDirty) {
      const save = { text: document.getText(), encoding: document.encoding, earlierHash: state.hashBeforeEdit }
      this.#saves.set(document.uri.fsPath, save)
    }
    state.wasDirty = document.isDirty
    state.hashedVersion = undefined
    this.#sendIn(0)
  }

  noteNotebookWillSave({ notebook }) {
    if (notebook.isDirty && notebook.uri.scheme === "file") this.#editedNotebooks.add(notebook)
  }

  noteNotebookSave(notebook) {
    if (!this.#editedNotebooks.delete(notebook)) return
    this.#saves.set(notebook.uri.fsPath, {}) // A notebook has no text to compare its file with.
    this.#sendIn(0)
  }

  noteDiagnostics(uris) {
    const changed = new Set(uris.map(String))
    for (const document of workspace.textDocuments.filter(({ uri }) => changed.has(String(uri)))) {
      this.#state(document).diagnosedAt = performance.now()
      this.#sendIn(QUIET_MS)
    }
  }

  /** The `files` of a snapshot: the tabs, and what was just saved, even if its tab has closed since. */
  async describe(tabs) {
    const saves = this.#saves
    this.#saves = new Map()
    const documents = new Map(workspace.textDocuments.map((document) => [String(document.uri), document]))
    const files = new Map()
    for (const { uri, isDirty } of tabs) {
      const document = documents.get(String(uri)) // A notebook has none, nor has a tab that was never shown.
      const content = document && !document.isDirty ? await this.#content(document) : {}
      files.set(uri.fsPath, { path: uri.fsPath, dirty: document?.isDirty ?? isDirty, ...content })
    }
    for (const [path, { text, encoding, earlierHash }] of saves) {
      const sha256 = await hashOnDisk(path, text, encoding)
      if (!sha256 || sha256 === earlierHash) continue // An edit that was undone leaves the text to its author.
      const { diagnostics, ...file } = files.get(path) ?? { path }
      files.set(path, { ...file, sha256, saved: true, ...(file.sha256 === sha256 && { diagnostics }) })
      this.#sendIn(QUIET_MS)
    }
    return [...files.values()]
  }

  /** The hash and the diagnostics of a document that is not dirty, or nothing while either is in doubt. */
  async #content(document) {
    const state = this.#state(document)
    const { version, uri } = document
    if (state.hashedVersion !== version) {
      const hash = await hashOnDisk(uri.fsPath, document.getText(), document.encoding)
      if (!hash || document.version !== version) return {}
      Object.assign(state, { savedHash: hash, hashedVersion: version })
    }
    const all = languages.getDiagnostics(uri)
    const diagnostics = all.filter((diagnostic) => !this.#outdated.has(diagnostic))
    const settlesAt = Math.max(
      state.changedAt + (diagnostics.length < all.length ? CHECK_MS : QUIET_MS),
      state.diagnosedAt + QUIET_MS,
      state.diagnosedAt || all.length ? 0 : state.openedAt + CHECK_MS,
    )
    const wait = settlesAt - performance.now()
    const isUnchecked = all.length && !diagnostics.length // An empty list would say that they are fixed.
    if (wait > 0) this.#sendIn(wait)
    else if (!isUnchecked) state.settled = { sha256: state.savedHash, diagnostics }
    return state.settled?.sha256 === state.savedHash ? state.settled : {}
  }

  #state(document) {
    if (!this.#states.has(document)) {
      const now = performance.now()
      this.#states.set(document, { openedAt: now, changedAt: now, diagnosedAt: 0, wasDirty: document.isDirty })
    }
    return this.#states.get(document)
  }
}

/** The hash of the file, if it holds `text`. The editor reloads a moment after another program has written. */
async function hashOnDisk(path, text, encoding) {
  try {
    const bytes = await readFile(path)
    const isSame = text === undefined || withLf(await decode(bytes, encoding)) === withLf(text)
    return isSame ? createHash("sha256").update(bytes).digest("hex") : undefined
  } catch {
    return undefined // It is gone, unreadable or binary.
  }
}

// VS Code's own decoder waits for the window, which would delay a save whenever that is busy.
const decode = (bytes, encoding) =>
  encoding.startsWith("utf8") ? new TextDecoder().decode(bytes) : workspace.decode(bytes, { encoding })
const withLf = (text) => text.replace(/\r\n?/g, "\n") // A document has one kind of line end, and a file may mix them.

module.exports = { Documents }
