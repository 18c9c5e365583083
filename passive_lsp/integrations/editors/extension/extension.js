// Sends a snapshot of the window to `passive-lsp editor` whenever it changes. Invariant: it reads no setting.
const vscode = require("vscode")
const COMMAND = require("./command.json") // Written by `passive-lsp install vscode`.
const { Documents } = require("./documents")
const { Receiver } = require("./receiver")
const { fit } = require("./snapshot")

const { languages, window, workspace } = vscode
const SELECTION_DELAY_MS = 200

class Reporter {
  #log = window.createOutputChannel("passive-lsp", { log: true })
  #documents = new Documents((delay) => this.#schedule(delay))
  #receivers = new Map() // by the path of the workspace folder
  #editor // the last active editor of a file
  #timer
  #dueAt = Infinity
  #sending = Promise.resolve()
  #subscriptions = [
    workspace.onDidChangeWorkspaceFolders(() => this.#followFolders()),
    window.tabGroups.onDidChangeTabs(() => this.#schedule(0)),
    window.onDidChangeActiveTextEditor(() => this.#followFocus()),
    window.onDidChangeVisibleTextEditors(() => this.#schedule(0)),
    window.onDidChangeTextEditorSelection(() => this.#schedule(SELECTION_DELAY_MS)),
    workspace.onDidChangeTextDocument((event) => this.#documents.noteChange(event)),
    workspace.onDidSaveTextDocument((document) => this.#documents.noteSave(document)),
    workspace.onWillSaveNotebookDocument((event) => this.#documents.noteNotebookWillSave(event)),
    workspace.onDidSaveNotebookDocument((notebook) => this.#documents.noteNotebookSave(notebook)),
    languages.onDidChangeDiagnostics((event) => this.#documents.noteDiagnostics(event.uris)),
  ]

  constructor() {
    this.#followFocus()
    this.#followFolders()
  }

  dispose() {
    clearTimeout(this.#timer)
    for (const part of [...this.#subscriptions, ...this.#receivers.values(), this.#log]) part.dispose()
    this.#receivers.clear()
  }

  /** A file stays active while the person types in an agent's panel beside it. */
  #followFocus() {
    if (isFile(window.activeTextEditor?.document.uri)) this.#editor = window.activeTextEditor
    this.#schedule(0)
  }

  #followFolders() {
    const folders = (workspace.workspaceFolders ?? []).filter(({ uri }) => isFile(uri)).map(({ uri }) => uri.fsPath)
    for (const [folder, receiver] of this.#receivers) {
      if (folders.includes(folder)) continue
      receiver.dispose()
      this.#receivers.delete(folder)
    }
    const command = [...COMMAND, `--name=${vscode.env.appName}`]
    for (const folder of folders.filter((folder) => !this.#receivers.has(folder))) {
      this.#receivers.set(folder, new Receiver(command, folder, this.#log))
    }
    this.#schedule(0)
  }

  /** Sends within `delay` ms. Snapshots are built one at a time, so an older one never follows a newer one. */
  #schedule(delay) {
    const dueAt = performance.now() + delay
    if (dueAt >= this.#dueAt) return
    clearTimeout(this.#timer)
    this.#dueAt = dueAt
    this.#timer = setTimeout(() => {
      this.#dueAt = Infinity
      this.#sending = this.#sending.then(() => this.#send()).catch((error) => this.#log.error(error))
    }, delay)
  }

  async #send() {
    const files = await this.#documents.describe(openTabs())
    const active = this.#active()
    for (const [folder, receiver] of this.#receivers) {
      // A file in no folder goes to each, because a project's root may lie above its folder.
      const own = files.filter(({ path }) => folderOf(path) === folder)
      const listed = [...own, ...files.filter(({ path }) => !folderOf(path))]
      receiver.send(fit(listed, listed.some(({ path }) => path === active?.path) ? active : undefined))
    }
  }

  #active() {
    if (!window.visibleTextEditors.includes(this.#editor)) return undefined
    const path = this.#editor.document.uri.fsPath
    const { start, end, isEmpty } = this.#editor.selection
    // A selection of whole lines ends at the start of the next one.
    return isEmpty ? { path } : { path, lines: [start.line + 1, end.character ? end.line + 1 : end.line] }
  }
}

function openTabs() {
  return window.tabGroups.all
    .flatMap((group) => group.tabs)
    .map(({ input, isDirty }) => ({ uri: input?.modified ?? input?.uri, isDirty }))
    .filter(({ uri }) => isFile(uri))
}

const isFile = (uri) => uri?.scheme === "file"
const folderOf = (path) => workspace.getWorkspaceFolder(vscode.Uri.file(path))?.uri.fsPath

exports.activate = ({ subscriptions }) => {
  const start = () => subscriptions.push(new Reporter())
  // The manifest asks for trust too, but a user's setting can overrule that.
  if (workspace.isTrusted) start()
  else subscriptions.push(workspace.onDidGrantWorkspaceTrust(start))
}
