// A language server in front of the project's own tsserver.
// It takes the options of typescript-language-server that passive-lsp sets, and passes requests on as that one does.
"use strict"

const { spawn } = require("node:child_process")
const fs = require("node:fs")
const path = require("node:path")
const { fileOf, linesOf, readMessages, send, serve } = require("./protocol.cjs")
const { CAPABILITIES, queries } = require("./tsserver_queries.cjs")

const SCRIPT_KINDS = { typescript: "TS", typescriptreact: "TSX", javascript: "JS", javascriptreact: "JSX" }
const WATCH_EVENTS = [undefined, "created", "updated", "deleted"]

let child, root, takesWatchEvents
let lastNumber = 0
const awaited = new Map()
/** The open files as the client has them, and their texts as tsserver has them. */
const documents = new Map()
const sentTexts = new Map()
/** The paths that tsserver wants watched, in lower case, each with its watchers by their ids. */
const watched = new Map()
const watchedPaths = new Map()

function start({ rootUri, initializationOptions: { tsserver, plugins = [] } }) {
  if (!tsserver.path) throw new Error("The package of this tsserver was not found. Install typescript in the project.")
  root = fileOf(rootUri)
  const { version } = JSON.parse(fs.readFileSync(path.join(tsserver.path, "../../package.json"), "utf8"))
  const isAtLeast = (least) => version.localeCompare(least, "en", { numeric: true }) >= 0
  takesWatchEvents = isAtLeast("5.4.4")
  const options = ["--useInferredProjectPerProjectRoot", "--disableAutomaticTypingAcquisition", "--locale", "en"]
  options.push("--suppressDiagnosticEvents", "--noGetErrOnBackgroundUpdate")
  if (takesWatchEvents) options.push("--canUseWatchEvents")
  if (plugins.length) {
    options.push("--globalPlugins", plugins.map((plugin) => plugin.name).join())
    options.push("--pluginProbeLocations", plugins.map((plugin) => plugin.location).join())
  }
  child = spawn(process.execPath, [tsserver.path, ...options], { stdio: ["pipe", "pipe", "inherit"], windowsHide: true })
  child.on("exit", (code) => process.exit(code ?? 1))
  process.on("exit", () => child.kill())
  readMessages(child.stdout, take)
  tell("configure", {
    hostInfo: "passive-lsp",
    preferences: { providePrefixAndSuffixTextForRename: true, includeCompletionsForModuleExports: true },
    formatOptions: { newLineCharacter: "\n" },
  })
  tell("compilerOptionsForInferredProjects", { options: guessedOptions(isAtLeast) })
  return { capabilities: { textDocumentSync: 1, ...CAPABILITIES }, serverInfo: { name: "tsserver", version } }
}

/** For files that no configuration includes. */
function guessedOptions(isAtLeast) {
  return {
    module: isAtLeast("5.4") ? "preserve" : "esnext",
    moduleResolution: isAtLeast("5.4") ? "bundler" : "node",
    target: "esnext",
    jsx: "preserve",
    allowJs: true,
    allowNonTsExtensions: true,
    allowImportingTsExtensions: true,
    allowSyntheticDefaultImports: true,
    resolveJsonModule: true,
    strictNullChecks: true,
    strictFunctionTypes: true,
  }
}

function tell(command, parameters) {
  child.stdin.write(`${JSON.stringify({ type: "request", seq: ++lastNumber, command, arguments: parameters })}\n`)
}

/** tsserver's whole response. It answers in order, so the response is about the texts that were sent before. */
function request(command, parameters) {
  sendTexts()
  tell(command, parameters)
  if (command === "reloadProjects") return request("status") // Before TypeScript 5.6 it has no response of its own.
  return new Promise((resolve, reject) => awaited.set(lastNumber, { resolve, reject }))
}

function take(message) {
  const { type, event, body, request_seq: number } = message
  if (type === "response" && awaited.has(number)) {
    const { resolve, reject } = awaited.get(number)
    awaited.delete(number)
    if (message.success || message.message === "No content available.") resolve(message)
    else reject(new Error(message.message.split("\n", 2).join(" ")))
  } else if (event === "createFileWatcher" || event === "createDirectoryWatcher") {
    const key = path.resolve(body.path).toLowerCase()
    watched.set(key, (watched.get(key) ?? new Map()).set(body.id, body))
    watchedPaths.set(body.id, key)
  } else if (event === "closeFileWatcher") {
    const key = watchedPaths.get(body.id)
    watchedPaths.delete(body.id)
    if (watched.get(key)?.delete(body.id) && !watched.get(key).size) watched.delete(key)
  }
}

/** All changes go in one message, so that the program is updated once. */
function sendTexts() {
  const closedFiles = [...sentTexts.keys()].filter((file) => !documents.has(file))
  const openFiles = []
  const changedFiles = []
  for (const file of closedFiles) sentTexts.delete(file)
  for (const [file, { text, languageId }] of documents) {
    const sent = sentTexts.get(file)
    if (sent === undefined) {
      openFiles.push({ file, fileContent: text, scriptKindName: SCRIPT_KINDS[languageId], projectRootPath: root })
    } else if (sent !== text) {
      changedFiles.push({ fileName: file, textChanges: [changeBetween(sent, text)] })
    }
    sentTexts.set(file, text)
  }
  if (closedFiles.length || openFiles.length || changedFiles.length) {
    tell("updateOpen", { closedFiles, openFiles, changedFiles })
  }
}

/** One change of whole lines, which lets the compiler keep what it has parsed around them. */
function changeBetween(before, after) {
  const [old, now] = [before, after].map(linesOf)
  const shorter = Math.min(old.length, now.length)
  let head = 0
  let tail = 0
  while (head < shorter - 1 && old[head] === now[head]) head++
  while (tail < shorter - head && old[old.length - 1 - tail] === now[now.length - 1 - tail]) tail++
  const textEnd = { line: old.length, offset: old[old.length - 1].length + 1 }
  return {
    start: { line: head + 1, offset: 1 },
    end: tail ? { line: old.length - tail + 1, offset: 1 } : textEnd,
    newText: now.slice(head, now.length - tail).join(""),
  }
}

/** tsserver's own watchers would notice a change only some time after the next request. */
function noticeFiles({ changes }) {
  for (const { uri, type } of changes) {
    const file = fileOf(uri)
    const event = WATCH_EVENTS[type]
    if (takesWatchEvents) {
      const wanting = watchersOf(file).filter((watcher) => !(watcher.ignoreUpdate && event === "updated"))
      for (const { id } of wanting) tell("watchChange", { id, [event]: [file] })
    } else if (event === "updated" && !sentTexts.has(file)) {
      tell("reload", { file, tmpfile: file })
    }
  }
}

function watchersOf(file) {
  const found = []
  for (let key = file.toLowerCase(), depth = 0; ; key = path.dirname(key), depth++) {
    found.push(...[...(watched.get(key)?.values() ?? [])].filter((watcher) => depth < 2 || watcher.recursive))
    if (key === path.dirname(key)) return found
  }
}

function watchAllFiles() {
  const registerOptions = { watchers: [{ globPattern: "**/*" }] }
  const registrations = [{ id: "files", method: "workspace/didChangeWatchedFiles", registerOptions }]
  send({ id: "files", method: "client/registerCapability", params: { registrations } })
}

serve({
  initialize: start,
  initialized: watchAllFiles,
  "textDocument/didOpen": ({ textDocument }) => documents.set(fileOf(textDocument.uri), textDocument),
  "textDocument/didChange": ({ textDocument, contentChanges }) => {
    documents.get(fileOf(textDocument.uri)).text = contentChanges[0].text
  },
  "textDocument/didClose": ({ textDocument }) => documents.delete(fileOf(textDocument.uri)),
  "workspace/didChangeWatchedFiles": noticeFiles,
  "workspace/executeCommand": ({ arguments: [command, parameters] }) => request(command, parameters),
  ...queries(async (command, parameters) => (await request(command, parameters)).body),
})
