// A gateway with something on every page, for the accessibility test and for screenshots.

export const POLICY = `version: 1

agents:
  site-bot: site
  support-bot: support
  analyst: analysis
  coder: coding

profiles:
  # Runs what it likes on a throwaway copy. People approve the diff.
  site:
    file_write: review
    approval_required: false
    hide: [.env]
    rules:
      - {id: no-push, effect: deny, command: "git push", reason: Open a pull request instead.}
      - id: pricing
        effect: ask
        tool: write_file
        path: "pricing.*"
        reason: Prices are checked by two people from the web team.
        approval: {groups: [web], quorum: 2, expires: 45m}

  coding:
    file_write: draft
    approval_required: false

  support:
    caller_tools: [refund]
    rules:
      - {id: small-refund, effect: allow, tool: refund, args: {amount: {max: 50}}}
      - id: large-refund
        effect: ask
        tool: refund
        args: {amount: {above: 1000}}
        approval: {groups: [finance], expires: 4h}

  analysis:
    network: [api.example.com]
    approval_required: true
    rules:
      - {id: look-around, effect: allow, command: ["ls *", "wc *"]}
`;

const PRICING = `# Monthly prices, in euros.
PLANS = {
    "starter": {"price": 9, "seats": 3},
    "team": {"price": 29, "seats": 10},
    "business": {"price": 99, "seats": 50},
}
`;

const CHART = `import struct, zlib

def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

# Orders by weekday, as a bar chart.
orders = [64, 88, 120, 104, 142, 51, 38]
rows = b"".join(b"\\0" + b"".join(
    b"\\x0b\\x72\\x61" if x % 60 > 14 and 160 - y < orders[x // 60] else b"\\xff\\xff\\xff"
    for x in range(420)) for y in range(160))
with open("/tmp/artifacts/orders.png", "wb") as out:
    out.write(b"\\x89PNG\\r\\n\\x1a\\n" + chunk(b"IHDR", struct.pack(">IIBBBBB", 420, 160, 8, 2, 0, 0, 0))
              + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b""))
print(f"{sum(orders)} orders")
`;

async function submitDraft(gateway) {
  const coder = gateway.agent("coder");
  gateway.repository("coder", {
    ".gitignore": "build/\n",
    "prices.py": "def total(cents, discount=0):\n    net = sum(cents)\n    return net + net * 20 // 100 - discount\n",
    "requirements.txt": "flask==3.0.3\n",
    "test_prices.py": "from prices import total\n\nassert total([100]) == 120\n",
  });
  await coder.shell("echo 'assert total([100], 50) == 60' >> test_prices.py; python3 -B test_prices.py");
  await coder.shell(`sed -i 's/ - discount//; s/sum(cents)/& - discount/' prices.py && python3 -B test_prices.py &&
    sed -i s/3.0.3/3.1.0/ requirements.txt`);
  await coder.shell("mkdir build && cp prices.py build && git commit -am 'Take the discount off before tax'");
  return coder.submit("submit_draft", { summary: "A discount now comes off before tax is added. The tests pass." });
}

/** Returns who to sign in as, and the address of each page by its name. */
export async function stage(gateway) {
  const ana = gateway.user("ana", ["approver", "auditor", "admin"], ["web"]);
  const bo = gateway.user("bo", ["approver"], ["web", "finance"]);
  const [site, support, analyst] = ["site-bot", "support-bot", "analyst"].map((name) => gateway.agent(name));
  gateway.furnish("site-bot", { "pricing.py": PRICING, "CHANGELOG.md": "# Changelog\n\n- Add the business plan.\n" });

  for (const amount of [12, 30, 45, 18]) {
    await support.submit("refund", { order: `A-10${amount}`, amount, currency: "EUR" });
  }
  await site.shell("git push origin main", { reason: "Publish the new prices." });
  await analyst.shell("ls -la");
  await bo.reject(await support.submit("refund", { order: "A-2210", amount: 4800, currency: "EUR" }),
    "Already refunded.");
  await bo.approve(await analyst.shell("date -u"), { grant: { for: "8h", uses: 10 } });
  const chart = await analyst.submit("execute_python", { code: CHART }, { reason: "Chart last week’s orders." });
  await ana.approve(chart);
  await analyst.wait(chart);

  const diff = await site.shell(
    `sed -i 's/"price": 29/"price": 34/' pricing.py && echo "- Team is now €34." >> CHANGELOG.md`,
    { reason: "Raise the Team plan to €34, as agreed in the pricing review." });
  await bo.approve(diff, { comment: "Matches the review." });
  const hidden = await analyst.shell("curl -s https://api.example.com/orders | wc -l # \u202Etroper ylkeew\u200B",
    { reason: "Count this week’s orders." });
  const refund = await support.submit("refund", { order: "A-2291", amount: 320, currency: "EUR" },
    { reason: "The parcel arrived damaged.", on_behalf_of: "a customer" });
  await support.submit("refund", { order: "A-2304", amount: 2150, currency: "EUR" }, { reason: "Charged twice." });
  const draft = await submitDraft(gateway);
  await gateway.reload(POLICY.replace("expires: 4h", "expires: 4 hours or so"));

  const tabs = ["agents", "people", "groups", "grants", "deliveries"]
    .map((tab) => [tab, `/admin?tab=${tab}`]);
  const actions = Object.entries({ diff, draft, hidden, refund, chart })
    .map(([name, { id }]) => [name, `/actions/${id}`]);
  return {
    person: ana,
    pages: {
      inbox: "/", ...Object.fromEntries(actions), drafts: "/drafts",
      activity: "/activity", audit: `/audit?action=${chart.id}`, policy: "/policy",
      ...Object.fromEntries(tabs), account: "/account",
    },
  };
}

/** Waits until the page has all that it fetches. */
export async function settled(page) {
  await page.locator("h1").waitFor();
  if (page.url().includes("/actions/")) {
    await page.getByText("Seen before?").waitFor();
  } else if (page.url().includes("/audit?")) {
    await page.getByText("The receipt holds.").waitFor();
  }
}

export const VIEWPORTS = [{ width: 1280, height: 800 }, { width: 390, height: 844 }];
