// Puts a snapshot into the form that `passive-lsp editor` reads. Invariant: it is within that command's limits.
const MAX_FILES = 200
const MAX_DIAGNOSTICS = 2000
const MAX_BYTES = 900_000 // The limit is 1,000,000. The rest allows for spaces between the fields.
const MAX_MESSAGE = 1000
const MAX_NAME = 100
const MAX_POSITION = 2 ** 31 - 1 // Extensions write Number.MAX_VALUE for the end of a line.

/** `files` hold VS Code's diagnostics. What does not fit is left out, the least important first. */
function fit(files, active) {
  const rank = (file) => (file.saved ? 0 : file.path === active?.path ? 1 : file.dirty ? 2 : 3)
  const chosen = new Set(files.toSorted((a, b) => rank(a) - rank(b)).slice(0, MAX_FILES))
  const found = []
  const snapshot = { files: [], active }
  for (const { diagnostics, ...file } of files.filter((file) => chosen.has(file))) {
    if (diagnostics) file.diagnostics = []
    for (const diagnostic of diagnostics ?? []) found.push({ file, diagnostic })
    snapshot.files.push(file)
  }
  let room = MAX_BYTES - size(snapshot)
  found.sort((a, b) => a.diagnostic.severity - b.diagnostic.severity)
  for (const { file, diagnostic } of found.slice(0, MAX_DIAGNOSTICS)) {
    const converted = toLsp(diagnostic)
    room -= size(converted)
    if (room < 0) break
    file.diagnostics.push(converted)
  }
  return snapshot
}

function toLsp({ range, severity, message, source, code }) {
  return {
    range: { start: position(range.start), end: position(range.end) },
    severity: severity + 1,
    message: cut(message, MAX_MESSAGE),
    source: cut(source, MAX_NAME),
    code: cut(code?.value ?? code, MAX_NAME),
  }
}

const position = ({ line, character }) => ({ line: bounded(line), character: bounded(character) })
const bounded = (number) => Math.min(Math.trunc(number) || 0, MAX_POSITION)
const cut = (text, length) => text?.toString().slice(0, length).toWellFormed()
/** The length as JSON in ASCII, where any other character takes six bytes. */
const size = (value) => JSON.stringify(value).replace(/[^ -~]/g, "\\u0000").length

module.exports = { fit }
