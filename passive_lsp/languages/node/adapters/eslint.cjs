// A language server that lints with the project's own ESLint, through its Node.js API.
// Its argument is the `eslint` program that was found.
"use strict"

const fs = require("node:fs")
const path = require("node:path")
const { fileOf, linesOf, serve } = require("./protocol.cjs")

const FLAT_CONFIGS = ["js", "mjs", "cjs", "ts", "mts", "cts"].map((suffix) => `eslint.config.${suffix}`)
const texts = new Map()
let linter
let lastLint = Promise.resolve()

function nearestWith(names, folder) {
  if (names.some((name) => fs.existsSync(path.join(folder, name)))) return folder
  return path.dirname(folder) === folder ? undefined : nearestWith(names, path.dirname(folder))
}

/** It works where the command would be run: beside the flat configuration, or else at the top of the package. */
async function load() {
  const root = process.cwd()
  const paths = [root, path.dirname(fs.realpathSync(process.argv[2]))]
  const library = require(require.resolve("eslint", { paths }))
  const hasFlatConfigs = Number.parseInt(library.ESLint.version) >= 8 && process.env.ESLINT_USE_FLAT_CONFIG !== "false"
  const flat = hasFlatConfigs ? nearestWith(FLAT_CONFIGS, root) : undefined
  process.chdir(flat ?? nearestWith(["package.json"], root) ?? root)
  if (library.loadESLint) return new (await library.loadESLint({ useFlatConfig: flat !== undefined }))()
  if (flat) throw new Error(`ESLint ${library.ESLint.version} has no API for a flat configuration. It needs 8.57.`)
  return new library.ESLint()
}

async function lintText(text, filePath) {
  const eslint = await (linter ??= load())
  // With an `.eslintrc`, the command passes over TypeScript unless that names a parser for it. The API does not.
  if (/\.[cm]?tsx?$/.test(filePath) && (await eslint.calculateConfigForFile(filePath))?.parser === null) return []
  return (await eslint.lintText(text, { filePath, warnIgnored: false })).flatMap((result) => result.messages)
}

/** Files take turns, since a parser that knows types keeps one program for all of them. */
function lint(uri) {
  const filePath = fileOf(uri)
  const text = texts.get(uri) ?? fs.readFileSync(filePath, "utf8")
  const result = lastLint.then(() => lintText(text, filePath))
  lastLint = result.catch(() => {})
  return result.then((messages) => ({ text, messages }))
}

function diagnosticOf(message) {
  const position = (line, column) => ({ line: Math.max(line - 1, 0), character: Math.max(column - 1, 0) })
  const { line = 1, column = 1, endLine = line, endColumn = column } = message
  return {
    range: { start: position(line, column), end: position(endLine, endColumn) },
    severity: message.severity === 2 ? 1 : 2,
    source: "eslint",
    code: message.ruleId ?? undefined,
    message: message.message,
  }
}

function editOf(uri, text, fix) {
  const [start, end] = fix.range.map((offset) => {
    const lines = linesOf(text.slice(0, offset))
    return { line: lines.length - 1, character: lines[lines.length - 1].length }
  })
  return { changes: { [uri]: [{ range: { start, end }, newText: fix.text }] } }
}

async function quickFixes({ textDocument: { uri }, range }) {
  const { text, messages } = await lint(uri)
  return messages
    .filter(({ line, endLine = line }) => line - 1 <= range.end.line && range.start.line <= endLine - 1)
    .flatMap(({ fix, ruleId, suggestions = [] }) => [
      ...(fix ? [{ desc: `Fix this ${ruleId ?? "ESLint"} problem`, fix }] : []),
      ...suggestions,
    ])
    .map(({ desc, fix }) => ({ title: desc, kind: "quickfix", edit: editOf(uri, text, fix) }))
}

serve({
  initialize: () => ({
    capabilities: {
      textDocumentSync: 1,
      diagnosticProvider: { interFileDependencies: false, workspaceDiagnostics: false },
      codeActionProvider: true,
    },
  }),
  "textDocument/didOpen": ({ textDocument }) => texts.set(textDocument.uri, textDocument.text),
  "textDocument/didChange": ({ textDocument, contentChanges }) => texts.set(textDocument.uri, contentChanges[0].text),
  "textDocument/didClose": ({ textDocument }) => texts.delete(textDocument.uri),
  "textDocument/diagnostic": async ({ textDocument }) => ({
    kind: "full",
    items: (await lint(textDocument.uri)).messages.map(diagnosticOf),
  }),
  "textDocument/codeAction": quickFixes,
})
