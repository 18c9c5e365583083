process.getBuiltinModule("node:stream/consumers").json(process.stdin).then(async (payload) => {
  const { hookName, taskId, workspaceRoots, tool_call } = payload
  const fields = { hook_event_name: hookName, session_id: taskId, cwd: workspaceRoots?.[0], tool_name: tool_call?.name }
  console.log(JSON.stringify(await runHook({ ...payload, ...fields })))
})
