// Browser notifications. They can show on a locked screen, so they carry no arguments.
import { navigate } from "./navigate.js";
import { preference, setPreference } from "./preferences.js";

const ARRIVALS = ["action.submitted", "action.staged", "action.escalated"];

export const notifies = () => preference("notify") === "on" && globalThis.Notification?.permission === "granted";

export async function toggleNotifications() {
  const wanted = !notifies();
  if (wanted && await globalThis.Notification?.requestPermission() !== "granted") {
    throw new Error("this browser does not allow notifications here; see its settings for the site");
  }
  setPreference("notify", wanted ? "on" : "");
}

/** @param {LiveEvent} event */
export function notifyOf({ type = "", action }) {
  if (!action?.you?.can_decide || !ARRIVALS.includes(type) || !notifies() || document.hasFocus()) {
    return;
  }
  try {
    // One tag, so that a burst, or several tabs, make one notification.
    const notification = new Notification(`${action.agent} is waiting for you`, { body: action.tool, tag: "assent" });
    notification.addEventListener("click", () => {
      focus();
      navigate(`/actions/${action.id}`);
    });
  } catch {
    // Android allows them only from a service worker.
  }
}
