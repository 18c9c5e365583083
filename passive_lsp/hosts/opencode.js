export const PassiveLsp = async ({ client, directory }) => {
  const compacted = new Set()
  const answers = new Map() // for each session, the message in which the model has just said it is done
  const held = new Map() // for each session whose stop was held, the text that last held it
  const parents = new Map() // for each session, the one that delegated to it, if any

  /** Returns the text for the model, and shows the person theirs. */
  async function hook(session, event, fields) {
    const identity = { parent_agent_id: parents.get(session) }
    const reply = await runHook({ session_id: session, cwd: directory, hook_event_name: event, ...identity, ...fields })
    if (reply.systemMessage) {
      client.tui.showToast({ body: { message: reply.systemMessage, variant: "warning" } }).catch(() => {})
    }
    return reply.hookSpecificOutput?.additionalContext ?? ""
  }

  async function news(session, event, fields) {
    if (!parents.has(session)) {
      const found = await client.session.get({ path: { id: session } }).catch(() => ({}))
      parents.set(session, found.data?.parentID)
      if (parents.get(session)) await hook(session, "SubagentStart")
    }
    const forgotten = compacted.delete(session) ? await hook(session, "SessionStart", { source: "compact" }) : ""
    return [forgotten, await hook(session, event, fields)].filter(Boolean).join("\n\n")
  }

  async function holdStop(session) {
    const answer = answers.get(session)
    answers.delete(session)
    if (!answer) return
    const path = { id: session }
    // A subagent's report has reached its parent already, and the parent is told what it broke.
    if (parents.get(session)) return
    const text = await news(session, "Stop")
    if (!text) return
    held.set(session, text)
    const model = { providerID: answer.providerID, modelID: answer.modelID }
    await client.session.prompt({ path, body: { agent: answer.agent, model, parts: [{ type: "text", text }] } })
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (held.has(sessionID) && parts[0]?.text === held.get(sessionID)) return
      held.delete(sessionID)
      const text = await news(sessionID, "UserPromptSubmit")
      if (!text) return
      // Parts are ordered by id, so ours extends the last one.
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}z`
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    // An error that is thrown here would block the tool.
    "tool.execute.before": async ({ tool, sessionID, callID }) => {
      await hook(sessionID, "PreToolUse", { tool_name: tool, tool_use_id: callID }).catch(() => {})
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      if (typeof result?.output !== "string") return // nowhere to put the text, so it stays pending
      const text = await news(sessionID, "PostToolUse", { tool_name: tool, tool_input: args, tool_use_id: callID })
      if (text) result.output += `\n\n${text}`
    },

    event: async ({ event: { type, properties } }) => {
      if (type === "session.compacted") compacted.add(properties.sessionID)
      if (type === "message.updated" && properties.info.role === "assistant") {
        const { info } = properties
        // A session also falls idle when the person interrupts it, and that must not be overruled.
        const isDone = info.finish === "stop" && !info.error && !info.summary
        answers.set(info.sessionID, isDone ? info : undefined)
      }
      // `opencode run` exits here. Delaying that would let the model go on unseen, with nobody to grant permissions.
      if (type === "session.idle") await holdStop(properties.sessionID).catch(() => {})
    },
  }
}
