// Plays the person, and another maker's extension. It runs each script that the test sends, and answers with its result.
const { connect } = require("node:net")
const { createInterface } = require("node:readline")
const vscode = require("vscode")

const AsyncFunction = (async () => {}).constructor

exports.activate = () => {
  const findings = vscode.languages.createDiagnosticCollection("driver")
  const socket = connect(Number(process.env.DRIVER_PORT), "127.0.0.1")
  createInterface({ input: socket }).on("line", async (line) => {
    const { script, values } = JSON.parse(line)
    const scope = { vscode, findings, run: vscode.commands.executeCommand, ...values }
    const answer = await AsyncFunction(...Object.keys(scope), script)(...Object.values(scope)).then(
      (result) => ({ result }),
      (error) => ({ error: String(error.stack) }),
    )
    socket.write(`${JSON.stringify(answer)}\n`)
  })
}
