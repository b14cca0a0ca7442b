// Where the dashboard starts: the sign-in page or the shell, whichever the session calls for.
import { startClock } from "../lib/clock.js";
import { fill, h } from "../lib/dom.js";
import { closeDialogs } from "../parts/dialog.js";
import { credentials } from "./api.js";
import { withStyles } from "./assets.js";
import { listen } from "./live.js";
import { followLink, remember } from "./navigate.js";
import { applyTheme } from "./preferences.js";
import { failure } from "./router.js";
import { loadSession } from "./session.js";
import { shell } from "./shell.js";
import { setTitle } from "./title.js";

const root = document.getElementById("app") ?? document.body;
let life = new AbortController();
let shownFor = "";
let wasSignedIn = false;

async function showForSession() {
  const session = await loadSession();
  const isAtDoor = location.pathname === "/sign-in";
  // An invite may be for somebody other than who is signed in.
  const isIn = session !== null && !(isAtDoor && location.hash);
  const key = isIn ? `${session.csrf_token} ${session.roles}` : `out ${location.hash}`;
  if (key === shownFor) {
    return;
  }
  life.abort();
  life = new AbortController();
  closeDialogs();
  if (isIn) {
    if (isAtDoor) {
      remember("/");
    }
    fill(root, session.roles.length > 0 ? shell(life.signal) :
      await (await withStyles(import("../pages/no-role.js"))).noRolePage(life.signal));
  } else {
    setTitle({ page: "Sign in", count: 0 });
    const { signInPage } = await withStyles(import("../pages/sign-in.js"), "sign-in");
    fill(root, await signInPage(wasSignedIn));
    /** @type {HTMLElement | null} */ (root.querySelector(".primary"))?.focus();
  }
  [shownFor, wasSignedIn] = [key, isIn];
}

let turn = Promise.resolve();

function checkSession() {
  turn = turn.then(showForSession).catch((error) => {
    if (!wasSignedIn || life.signal.aborted) {
      shownFor = "";
      fill(root, h("main", "door stack", failure(error, checkSession)));
    }
  });
}

applyTheme();
startClock();
document.addEventListener("click", followLink);
addEventListener("hashchange", checkSession);
addEventListener("storage", applyTheme);
credentials.onRefused = checkSession;
listen(null, ({ name }) => ["session", "user.set", "offline"].includes(name) && checkSession());
checkSession();
