// LSP's questions about code, as requests to tsserver.
"use strict"

const { fileOf, uriOf } = require("./protocol.cjs")

const CAPABILITIES = {
  definitionProvider: true,
  referencesProvider: true,
  hoverProvider: true,
  documentSymbolProvider: true,
  workspaceSymbolProvider: true,
  renameProvider: true,
  codeActionProvider: { resolveProvider: true },
  workspace: { fileOperations: { willRename: { filters: [{ pattern: { glob: "**" } }] } } },
}
const VARIABLE = 13
/** LSP's number for each of TypeScript's kinds of symbol. All others count as variables. */
const SYMBOL_KINDS = new Map([
  ...Object.entries({ module: 2, class: 5, "local class": 5, type: 5, method: 6, getter: 6, setter: 6, property: 7 }),
  ...Object.entries({ constructor: 9, enum: 10, interface: 11, function: 12, "local function": 12, const: 14 }),
  ...Object.entries({ "enum member": 22, "type parameter": 26 }),
])

const positionOf = ({ line, offset }) => ({ line: line - 1, character: offset - 1 })
const rangeOf = ({ start, end }) => ({ start: positionOf(start), end: positionOf(end) })
const locationOf = (span) => ({ uri: uriOf(span.file), range: rangeOf(span) })
const kindOf = ({ kind }) => SYMBOL_KINDS.get(kind) ?? VARIABLE

function placeOf({ textDocument, position }) {
  return { file: fileOf(textDocument.uri), line: position.line + 1, offset: position.character + 1 }
}

function spanOf(file, { start, end }) {
  const [startLine, endLine] = [start.line + 1, end.line + 1]
  return { file, startLine, startOffset: start.character + 1, endLine, endOffset: end.character + 1 }
}

function editOf(files) {
  const changes = {}
  for (const { fileName, textChanges } of files) {
    const edits = textChanges.map((change) => ({ range: rangeOf(change), newText: change.newText }))
    changes[uriOf(fileName)] = [...(changes[uriOf(fileName)] ?? []), ...edits]
  }
  return { changes }
}

function outline(items = []) {
  return items
    .filter((item) => item.kind !== "alias")
    .map((item) => ({
      name: item.text,
      kind: kindOf(item),
      range: rangeOf(item.spans[0]),
      selectionRange: rangeOf(item.nameSpan ?? item.spans[0]),
      children: outline(item.childItems),
    }))
}

/** The handlers. `ask` gives the body of tsserver's response, if it has one. */
function queries(ask) {
  async function hover(params) {
    const info = await ask("quickinfo", placeOf(params))
    const parts = info && [`\`\`\`typescript\n${info.displayString}\n\`\`\``, info.documentation]
    return info && { contents: { kind: "markdown", value: parts.filter(Boolean).join("\n\n") } }
  }

  async function rename(params) {
    const { info, locs } = await ask("rename", placeOf(params))
    if (!info.canRename) throw new Error(info.localizedErrorMessage)
    const change = (span) => ({ ...span, newText: (span.prefixText ?? "") + params.newName + (span.suffixText ?? "") })
    return editOf(locs.map((one) => ({ fileName: one.file, textChanges: one.locs.map(change) })))
  }

  async function renameFiles({ files: [{ oldUri, newUri }] }) {
    const [oldFilePath, newFilePath] = [oldUri, newUri].map(fileOf)
    return editOf(await ask("getEditsForFileRename", { oldFilePath, newFilePath }))
  }

  async function codeActions({ textDocument, range, context }) {
    const file = fileOf(textDocument.uri)
    const fixes = context.diagnostics.map(({ code, range }) =>
      ask("getCodeFixes", { ...spanOf(file, range), errorCodes: [code] }),
    )
    const span = spanOf(file, range)
    const [refactorings = [], ...quick] = await Promise.all([ask("getApplicableRefactors", span), ...fixes])
    return [
      ...quick
        .flat()
        .filter((fix) => fix?.changes.length)
        .map((fix) => ({ title: fix.description, kind: "quickfix", edit: editOf(fix.changes) })),
      ...refactorings.flatMap(({ name: refactor, actions }) =>
        actions
          .filter((action) => !action.notApplicableReason && !action.kind?.startsWith("refactor.move"))
          .map(({ name, description, kind = "refactor" }) => ({
            title: description,
            kind,
            data: { ...span, refactor, action: name },
          })),
      ),
    ]
  }

  return {
    "textDocument/definition": async (params) => (await ask("definition", placeOf(params)))?.map(locationOf),
    "textDocument/references": async (params) => (await ask("references", placeOf(params)))?.refs.map(locationOf),
    "textDocument/hover": hover,
    "textDocument/documentSymbol": async ({ textDocument }) =>
      outline((await ask("navtree", { file: fileOf(textDocument.uri) }))?.childItems),
    "workspace/symbol": async ({ query }) =>
      (await ask("navto", { searchValue: query }))
        ?.filter((item) => item.kind !== "alias")
        .map((item) => ({ name: item.name, kind: kindOf(item), location: locationOf(item) })),
    "textDocument/rename": rename,
    "workspace/willRenameFiles": renameFiles,
    "textDocument/codeAction": codeActions,
    "codeAction/resolve": async (action) => ({
      ...action,
      edit: editOf((await ask("getEditsForRefactor", action.data)).edits),
    }),
  }
}

module.exports = { CAPABILITIES, queries }
