// Drives headless Chromium through its DevTools pipe, with real mouse and key events.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const FLAGS = [
  "--headless",
  "--remote-debugging-pipe",
  "--disable-gpu",
  "--disable-dev-shm-usage",
  // Containers deny an ordinary user the namespaces that it needs, and only our own pages are opened.
  "--no-sandbox",
  // The browser's own services must reach no host either, not even a name server.
  "--host-resolver-rules=MAP * ~NOTFOUND",
  "--no-proxy-server",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

// Where the kernel allows, the browser has no network at all.
const OFFLINE = ["unshare", "--map-root-user", "--net"];
const canGoOffline = spawnSync(OFFLINE[0], [...OFFLINE.slice(1), "true"]).status === 0;

export class Browser {
  /** Console errors, exceptions, dialogs, and requests for anything but the page. */
  problems = [];
  #pending = new Map();
  #lastId = 0;
  #session;
  #loaded = () => {};

  static async start(width, height, scale) {
    const browser = new Browser();
    const { targetId } = await browser.send("Target.createTarget", { url: "about:blank" });
    const attached = await browser.send("Target.attachToTarget", { targetId, flatten: true });
    browser.#session = attached.sessionId;
    for (const domain of ["Page", "Runtime", "Log", "Network"])
      await browser.send(`${domain}.enable`);
    await browser.send("Emulation.setFocusEmulationEnabled", { enabled: true });
    await browser.resize(width, height, scale);
    return browser;
  }

  constructor() {
    this.home = mkdtempSync(join(tmpdir(), "chromium-"));
    const [program, ...words] = [...(canGoOffline ? OFFLINE : []), "chromium", ...FLAGS];
    this.child = spawn(program, [...words, `--user-data-dir=${this.home}`], {
      stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
      env: { PATH: process.env.PATH, HOME: this.home, TMPDIR: this.home },
    });
    this.exited = once(this.child, "exit");
    this.child.on("exit", () =>
      this.#pending.forEach((answer) => answer({ error: { message: "Chromium ended" } })),
    );
    this.child.stdio[3].on("error", () => {}); // its end is reported above
    this.child.stdio[4].on("error", () => {});
    let unfinished = "";
    this.child.stdio[4].setEncoding("utf8").on("data", (text) => {
      const messages = (unfinished + text).split("\0");
      unfinished = messages.pop();
      for (const message of messages) this.#receive(JSON.parse(message));
    });
  }

  async close() {
    // Unlike a signal, this makes it wait for its helpers, which write in its home.
    this.#session = undefined;
    await this.send("Browser.close").catch(() => {});
    await this.exited;
    rmSync(this.home, { recursive: true, force: true, maxRetries: 20 });
  }

  async send(method, params = {}) {
    if ((this.child.exitCode ?? this.child.signalCode) !== null) throw new Error("Chromium ended");
    const id = ++this.#lastId;
    this.child.stdio[3].write(
      `${JSON.stringify({ id, method, params, sessionId: this.#session })}\0`,
    );
    const { result, error } = await new Promise((answer) => this.#pending.set(id, answer));
    this.#pending.delete(id);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  #receive({ id, method, params, ...reply }) {
    if (id) this.#pending.get(id)(reply);
    if (method === "Page.loadEventFired") this.#loaded();
    const isRequest =
      method === "Network.requestWillBeSent" &&
      params.type !== "Document" &&
      !/^(data|blob):/.test(params.request.url);
    const isProblem = [
      "Runtime.exceptionThrown",
      "Runtime.consoleAPICalled",
      "Log.entryAdded",
      "Page.javascriptDialogOpening",
    ].includes(method);
    if (isRequest || isProblem) this.problems.push(JSON.stringify(params));
    if (method === "Page.javascriptDialogOpening")
      this.send("Page.handleJavaScriptDialog", { accept: false });
  }

  /** Runs a function in the page, and gives its result. */
  async run(action, ...args) {
    const { result, exceptionDetails } = await this.send("Runtime.evaluate", {
      expression: `(${action})(...${JSON.stringify(args)})`,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
    return result.value;
  }

  async open(address) {
    // By way of an empty page, or a change of the fragment alone would not load anything.
    for (const url of ["about:blank", address]) {
      const loaded = new Promise((done) => (this.#loaded = done));
      await this.send("Page.navigate", { url });
      await loaded;
    }
    await this.until(() => document.getElementById("loading")?.hidden ?? true);
    await this.settle();
  }

  async until(condition, ...args) {
    for (const deadline = Date.now() + 60_000; !(await this.run(condition, ...args));) {
      if (Date.now() > deadline) throw new Error(`never true: ${condition} ${this.problems}`);
      await this.settle();
    }
  }

  /** Waits until the page has drawn what it was told, and any search has its answer. */
  settle() {
    return this.run(async () => {
      do {
        await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
      } while (document.querySelector("[aria-busy=true]"));
    });
  }

  async resize(width = 1280, height = 900, deviceScaleFactor = 1) {
    const metrics = { width, height, deviceScaleFactor, mobile: false };
    await this.send("Emulation.setDeviceMetricsOverride", metrics);
  }

  /** Back, or forward, by so many steps. */
  async travel(steps) {
    await this.run(
      (steps) =>
        new Promise((done) => {
          addEventListener("popstate", () => done(), { once: true });
          history.go(steps);
        }),
      steps,
    );
    await this.settle();
  }

  /** A point in an element: a fraction of its width, and pixels from its top or else its middle. */
  pointIn(selector, across = 0.5, down = null) {
    return this.run(
      (selector, across, down) => {
        const box = document.querySelector(selector).getBoundingClientRect();
        return { x: box.left + box.width * across, y: box.top + (down ?? box.height / 2) };
      },
      selector,
      across,
      down,
    );
  }

  async mouse(type, point, button = "left", clickCount = 1) {
    await this.send("Input.dispatchMouseEvent", { type, ...point, button, clickCount });
    if (type !== "mousePressed") await this.settle();
  }

  async hover(...where) {
    await this.mouse("mouseMoved", await this.pointIn(...where), "none");
  }

  async clickAt(point, clickCount = 1) {
    await this.mouse("mousePressed", point, "left", clickCount);
    await this.mouse("mouseReleased", point, "left", clickCount);
  }

  async click(...where) {
    await this.clickAt(await this.pointIn(...where));
  }

  async doubleClick(...where) {
    const point = await this.pointIn(...where);
    await this.clickAt(point);
    await this.clickAt(point, 2);
  }

  /** Through places across an element. */
  async drag(selector, from, ...places) {
    let point = await this.pointIn(selector, from);
    await this.mouse("mousePressed", point);
    for (const place of places) {
      point = await this.pointIn(selector, place);
      await this.mouse("mouseMoved", point);
    }
    await this.mouse("mouseReleased", point);
  }

  async scroll(selector, left, top) {
    await this.run(
      (selector, left, top) => document.querySelector(selector).scrollTo(left, top),
      selector,
      left,
      top,
    );
    await this.settle();
  }

  async press(...keys) {
    for (const key of keys) await this.hold(key, 1);
  }

  /** Keeps a key down until it has acted so many times. */
  async hold(key, times) {
    for (let i = 0; i < times; i++) {
      await this.send("Input.dispatchKeyEvent", {
        type: "keyDown",
        key,
        text: key.length === 1 ? key : "",
        autoRepeat: i > 0,
        commands: key === "Backspace" ? ["deleteBackward"] : [],
      });
    }
    await this.send("Input.dispatchKeyEvent", { type: "keyUp", key });
    await this.settle();
  }

  /** All at once, as in pasting. */
  async type(text) {
    await this.send("Input.insertText", { text });
    await this.settle();
  }

  async choose(selector, value) {
    await this.run(
      (selector, value) => {
        const menu = document.querySelector(selector);
        menu.value = value;
        menu.dispatchEvent(new Event("change"));
      },
      selector,
      value,
    );
    await this.settle();
  }

  focus(selector) {
    return this.run((selector) => document.querySelector(selector).focus(), selector);
  }

  text(selector) {
    return this.run((selector) => document.querySelector(selector).textContent, selector);
  }

  /** The cells of a table's rows, without the arrows of a tree. */
  rows(selector) {
    return this.run(
      (selector) =>
        Array.from(document.querySelectorAll(`${selector} .rows .row`), (row) =>
          Array.from(row.children, (cell) => cell.textContent.replace(/^[▾▸]/, "").trim()),
        ),
      selector,
    );
  }
}
