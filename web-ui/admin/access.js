// Tokens, and disabling: what agents and people have in common.
import { post } from "../app/api.js";
import { announce } from "../app/live.js";
import { me } from "../app/session.js";
import { carefulButton, rowButton, showSecret } from "../parts/managing.js";

/** @import { Change } from "../parts/managing.js" */

/** @param {string} name @param {{token: string, warning?: string}} reply */
export const showToken = (name, { token, warning }) =>
  showSecret(`Token for ${name}`, token, "Copy it now. It is not shown again.", warning);

/** @param {string} path @param {string} name @param {boolean} isOwn @param {Change} change */
async function rotate(path, name, isOwn, change) {
  const endsSession = isOwn && me().method === "token";
  const reply = await change(`${path}/rotate`);
  showToken(name, reply);
  if (endsSession) {
    await post("/v1/session", { token: reply.token }).finally(() => announce({ name: "session" }));
  }
}

/**
 * @param {string} path
 * @param {Principal} principal
 * @param {Change} change
 * @param {{isOwn?: boolean, mustStay?: boolean}} who `mustStay` is for the last admin.
 */
export function accessButtons(path, { name, disabled }, change, { isOwn = false, mustStay = false } = {}) {
  const votes = path.startsWith("/v1/users/") ? " The new one votes only on actions that are sent from now on." : "";
  const loss = isOwn ? "You are signed out at once, and only somebody else can enable you again." :
    "They lose all access at once. This can be undone.";
  return [
    carefulButton("New token", name, `The present token stops working at once.${votes}`,
      () => rotate(path, name, isOwn, change)),
    disabled ? rowButton("Enable", name, () => change(path, { disabled: false })) :
      !mustStay && carefulButton("Disable", name, loss, () => change(path, { disabled: true })),
  ];
}
