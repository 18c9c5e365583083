const CUSTOM_TYPE = "passive-lsp"

const messageOf = (content) => ({ customType: CUSTOM_TYPE, content, display: false })
const withText = (entries, text) => [...entries, { type: "custom_message", ...messageOf(text) }]

/** One finished tool call, as Claude Code would report it. */
function describeCall(message, { toolCallId, toolName, isError }) {
  const input = { ...message.content.find((part) => part.id === toolCallId)?.arguments }
  if (typeof input.path === "string") input.path = input.path.replace(/^@/, "") // pi drops the @ too
  return { tool_name: toolName, tool_input: input, tool_use_id: toolCallId, status: isError ? "error" : "success" }
}

export default function passiveLsp(pi) {
  /** Returns the text for the model, and shows the person theirs. */
  async function hook(context, event, fields) {
    const session = context.sessionManager.getSessionId()
    const reply = await runHook({ session_id: session, cwd: context.cwd, hook_event_name: event, ...fields })
    if (reply.systemMessage && context.hasUI) context.ui.notify(reply.systemMessage, "warning")
    else if (reply.systemMessage) console.error(reply.systemMessage)
    return reply.hookSpecificOutput?.additionalContext
  }

  pi.on("session_start", async ({ reason }, context) => {
    await hook(context, "SessionStart", { source: reason })
  })

  // After a compaction or a move to another branch, the history may lack what the model was told.
  for (const event of ["session_compact", "session_tree"]) {
    pi.on(event, async (_, context) => {
      await hook(context, "SessionStart", { source: "compact" })
    })
  }

  pi.on("before_agent_start", async ({ messageType }, context) => {
    if (messageType === "custom") return // another extension started this run, and no person
    const text = await hook(context, "UserPromptSubmit")
    if (text) return { message: messageOf(text) }
  })

  // An error that is thrown here would block the tool.
  pi.on("tool_call", async ({ toolName, toolCallId }, context) => {
    await hook(context, "PreToolUse", { tool_name: toolName, tool_use_id: toolCallId }).catch(() => {})
  })

  pi.on("turn_end", async ({ message, toolResults, entries }, context) => {
    if (!toolResults.length) return
    const calls = toolResults.map((result) => describeCall(message, result))
    const text = await hook(context, "PostToolBatch", { tool_calls: calls })
    if (text) return { entries: withText(entries, text) }
  })

  pi.on("agent_before_settle", async ({ outcome, entries }, context) => {
    if (outcome !== "completed") return
    // With the extension both in the project and user-wide, the other copy may have held this stop.
    if (entries.some((entry) => entry.customType === CUSTOM_TYPE)) return
    const text = await hook(context, "Stop")
    if (text) return { entries: withText(entries, text), continue: true }
  })
}
