// All that a JavaScript agent needs of Assent: its tools, and a way to run a call.
const { ASSENT_URL = "http://127.0.0.1:8470", ASSENT_TOKEN } = process.env;

/** @param {string} path @param {object} [body] */
async function assent(path, body) {
  const response = await fetch(ASSENT_URL + path, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${ASSENT_TOKEN}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  });
  const reply = await response.json();
  if (!response.ok) {
    throw new Error(reply.detail);
  }
  return reply;
}

/** @returns {Promise<object[]>} in the shape of the Responses API */
export async function listTools() {
  return (await assent("/v1/tools?format=openai-responses&output=short")).tools;
}

/**
 * Posts the model's call as it is, and waits for people.
 * @param {object} call
 * @returns {Promise<string>} what the model should read
 */
export async function runTool(call) {
  let action;
  try {
    action = await assent("/v1/actions?output=short", call);
  } catch (problem) {
    return JSON.stringify({ error: problem.message });
  }
  if (action.status === "pending") {
    console.log("Waiting for approval:", action.url);
  }
  while (["pending", "approved", "running"].includes(action.status) || action.superseded_by) {
    action = await assent(`/v1/actions/${action.superseded_by ?? action.id}?wait=60&output=short`);
  }
  const { status, result, error, edited_by, args, before_edit } = action;
  const output = JSON.stringify({ status, result, error, ...(edited_by && { edited_by, args, before_edit }) });
  console.log(action.tool, "->", output);
  return output;
}
