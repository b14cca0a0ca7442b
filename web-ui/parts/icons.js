// Line icons on a 24-unit grid.

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";
const PATHS = {
  inbox: "M4 13l2.5-8h11l2.5 8v6H4zM4 13h4.5l1 2.5h5l1-2.5H20",
  activity: "M5 20v-8M12 20V4M19 20V9",
  audit: "M12 3l7.5 3v6c0 4-3 7.5-7.5 9-4.5-1.5-7.5-5-7.5-9V6zM9 12l2.2 2.2L15 10",
  policy: "M6 3h12v18H6zM9.5 8h5M9.5 12h5M9.5 16h2",
  admin: "M4 7h9M19 7h1M4 17h1M11 17h9M16 4a3 3 0 1 0 0 6 3 3 0 0 0 0-6M8 14a3 3 0 1 0 0 6 3 3 0 0 0 0-6",
  check: "M5 12.5l4.5 4.5L19 7",
  close: "M6 6l12 12M18 6L6 18",
  back: "M14 6l-6 6 6 6",
  next: "M10 6l6 6-6 6",
  clock: `${RING}M12 7.5V12l3 2`,
  globe: `${RING}M3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18`,
  info: `${RING}M12 11v5M12 8v.1`,
  alert: "M12 4l9 16H3zM12 10.5v4M12 17.2v.1",
  terminal: "M5 7l5 5-5 5M13 17h6",
  code: "M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
  file: "M6 3h8l5 5v13H6zM13.5 3v5.5H19",
  folder: "M3 6h6l2 2.5h10V19H3z",
  diff: "M12 4v10M7 9h10M7 19h10",
  tool: "M13 3L5 14h6l-1 7 9-11h-6z",
  box: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  key: "M8 11a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M11.2 12.3L20 3.5M16.5 7l3 3",
  bell: "M4.5 17c1.5-2 1.5-4 1.5-7a6 6 0 0 1 12 0c0 3 0 5 1.5 7zM10 20.5h4",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  edit: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19z",
  repeat: "M4 11V7h15l-3-3M20 13v4H5l3 3",
  plan: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
  pause: "M9 5v14M15 5v14",
  list: "M9 6h11M9 12h11M9 18h11M4.5 6h.1M4.5 12h.1M4.5 18h.1",
  plus: "M12 5v14M5 12h14",
  keyboard: "M3 6h18v12H3zM7 10h.1M12 10h.1M17 10h.1M8 14.5h8",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}
