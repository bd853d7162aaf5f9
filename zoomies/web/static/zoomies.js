// The server draws everything. This script fetches a page again when the fleet or a form changes,
// and merges it into the one on screen, so that focus, typing and open sections all stay.

const dialog = document.querySelector("dialog");
const SHORTEST_PAUSE = 1000;
const TYPING_PAUSE = 200;
const CONTROLS = "input, select, textarea";

async function request(url, options) {
  const headers = { "X-Scripted": "1", ...options?.headers };
  const reply = await fetch(url, { ...options, headers });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const header = (name) => decodeURIComponent(reply.headers.get(name) ?? "");
  const to = reply.redirected ? reply.url : header("X-Location"); // Only signing in redirects.
  return { status: reply.status, page, notice: header("X-Notice"), to };
}

let noticeTimer;
function announce(words) {
  const notice = document.getElementById("notice");
  notice.togglePopover(false); // Shown anew, it goes above an open dialog.
  notice.togglePopover(true);
  notice.textContent = words;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.textContent = ""), 5000);
}
const unreachable = () => announce("The controller did not answer. Nothing here is lost; try again.");

// Merging

// A form's own `id` and `action` may be hidden by its fields' names, so attributes are read.
const idOf = (node) => node.getAttribute?.("id") ?? null;

// `sent` is what a form held when it asked for `fresh`. A field changed since is the user's.
function merge(old, fresh, sent) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep") || (!sent && old.matches("form[data-typed]"))) return;
  const held = old.matches(CONTROLS) && { value: old.value, checked: old.checked };
  const wanted = held && fresh.value;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (["open", "data-typed", "aria-busy"].includes(name)) continue;
    const value = fresh.getAttribute(name);
    if (value === null) old.removeAttribute(name);
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  mergeChildren(old, fresh, sent);
  if (!held || old.type === "hidden") return;
  if (old.type === "radio") old.checked = held.checked;
  else if (old.type === "checkbox") {
    const mine = sent && sent.getAll(old.name).includes(old.value) !== held.checked;
    old.checked = mine ? held.checked : fresh.checked;
  } else {
    const changed = old === document.activeElement || (old.name && sent?.get(old.name) !== held.value);
    const mine = old.matches("[data-secret], .filters *") || (sent && changed);
    const value = mine ? held.value : wanted;
    if (old.value !== value) old.value = value;
  }
}

function mergeChildren(old, fresh, sent) {
  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map(idOf));
  for (const node of [...old.children]) if (idOf(node) && !ids.has(idOf(node))) node.remove();
  const spare = new Set(old.childNodes);
  const pairs = wanted.map((node) => {
    const twin = [...spare].find((it) => it.nodeName === node.nodeName && idOf(it) === idOf(node));
    spare.delete(twin);
    return [twin, node];
  });
  spare.forEach((node) => node.remove());
  // Moving a node drops its focus, so the one that has it stays and the others go round it.
  let previous = null;
  for (const [twin, node] of pairs) {
    if (twin) merge(twin, node, sent);
    const placed = twin ?? node;
    const next = previous ? previous.nextSibling : old.firstChild;
    if (placed !== next && !placed.contains(document.activeElement)) old.insertBefore(placed, next);
    previous = placed;
  }
}

// Dialogs

function openSheet(sheet, url = "") {
  dialog.replaceChildren(sheet);
  dialog.dataset.url = url;
  dialog.setAttribute("aria-label", sheet.querySelector("h1").textContent);
  if (!dialog.open) dialog.showModal();
  (sheet.querySelector("[autofocus]") ?? sheet.querySelector("[data-close]"))?.focus();
}
dialog.addEventListener("close", () => dialog.open || dialog.replaceChildren());

function reveal(element) {
  for (let it = element; it; it = it.parentElement) if (it.matches("details")) it.open = true;
}

function followHash() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  reveal(target);
  target.scrollIntoView();
}

function leave(to, notice) {
  if (notice) sessionStorage.setItem("notice", notice);
  location.assign(to);
}

// Forms

let turn = 0; // Only the answer to a form's latest request is shown.
let typingTimer;

function contents(form, button) {
  const fields = new URLSearchParams(new FormData(form, button));
  fields.set("_csrf", document.getElementById("places")?.dataset.csrf ?? "");
  fields.set("_touched", form.dataset.typed ?? "");
  return fields;
}

function showForm(form, page, sent) {
  const part = form.closest(".sheet, main");
  const fresh = page.getElementById(idOf(form))?.closest(".sheet, main");
  if (fresh) merge(part, fresh, sent);
  return Boolean(fresh);
}

async function preview(form) {
  const [mine, sent] = [++turn, contents(form)];
  sent.set("_do", "preview");
  const { page } = await request(form.getAttribute("action"), { method: "POST", body: sent });
  if (mine === turn && form.isConnected) showForm(form, page, sent);
}

document.addEventListener("input", ({ target }) => {
  const form = target.form;
  if (!form) return;
  const field = target.dataset.slides ? form.elements[target.dataset.slides] : target;
  if (field !== target) field.value = target.value;
  clearTimeout(typingTimer);
  if (form.matches(".filters")) {
    typingTimer = setTimeout(() => form.requestSubmit(), TYPING_PAUSE);
    return;
  }
  form.dataset.typed = [...new Set([...(form.dataset.typed?.split(" ") ?? []), field.name])].join(" ");
  if (form.hasAttribute("data-preview")) {
    form.querySelector("[data-waits]")?.removeAttribute("disabled");
    typingTimer = setTimeout(() => preview(form).catch(unreachable), TYPING_PAUSE);
  }
});

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  event.preventDefault();
  clearTimeout(typingTimer);
  if (form.matches(".filters")) {
    const chosen = [...new FormData(form)].filter(([, value]) => value);
    history.replaceState(null, "", `?${new URLSearchParams(chosen)}`);
    return refresh().catch(unreachable);
  }
  if (submitter?.hasAttribute("aria-busy")) return;
  const [mine, sent] = [++turn, contents(form, submitter)];
  submitter?.setAttribute("aria-busy", "true");
  if (submitter?.dataset.says) announce(submitter.dataset.says);
  try {
    const { status, page, notice, to } = await request(form.getAttribute("action"), { method: "POST", body: sent });
    if (status === 204) {
      if (to || form.closest("main > .sheet")) return leave(to || location.href, notice);
      delete form.dataset.typed;
      if (dialog.contains(form)) dialog.close();
      announce(notice);
      await refresh(sent);
    } else if (to) {
      announce("You are signed out. Sign in from another tab, then try again here.");
    } else if (!page.getElementById(idOf(form))) {
      const sheet = page.querySelector(".sheet");
      if (sheet) openSheet(sheet);
      else announce("The controller turned that away. Try again; if it goes on, reload the page.");
    } else if (mine === turn && showForm(form, page, sent)) {
      form.dataset.typed ??= ""; // What it shows now is an answer, which a refresh must not wipe.
      const first = form.querySelector("[aria-invalid]") ?? form.querySelector("[data-answer]");
      reveal(first);
      first?.focus();
    }
  } catch {
    unreachable();
  } finally {
    submitter?.removeAttribute("aria-busy");
  }
});

// Clicks and keys

function copy(button) {
  const text = button.parentElement.querySelector("pre");
  getSelection().selectAllChildren(text);
  // The clipboard's own interface is withheld from a controller that is reached by plain HTTP.
  announce(document.execCommand("copy") ? "Copied." : "It is selected. Copy it with the keyboard.");
}

function fill(button) {
  for (const [name, value] of Object.entries(JSON.parse(button.dataset.fill))) {
    const field = button.form.elements[name];
    field.value = value;
    (field[0] ?? field).dispatchEvent(new Event("input", { bubbles: true }));
  }
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (menu === except) continue;
    if (menu.contains(document.activeElement)) menu.firstElementChild.focus();
    menu.open = false;
  }
}

document.addEventListener("click", async (event) => {
  const within = (selector) => event.target.closest(selector);
  closeMenus(within("summary")?.parentElement);
  if (within("[data-close]")) dialog.close();
  else if (within("[data-copy]")) copy(within("[data-copy]"));
  else if (within("[data-fill]")) fill(within("[data-fill]"));
  else if (within('a[href^="#"]')) setTimeout(followHash);
  else if (within("a[data-dialog]") && !(event.metaKey || event.ctrlKey || event.shiftKey)) {
    event.preventDefault();
    const { href } = within("a");
    try {
      const { page, to } = await request(href);
      const sheet = page.querySelector(".sheet");
      if (sheet) openSheet(sheet, href);
      else leave(to || href);
    } catch {
      unreachable();
    }
  }
});
document.addEventListener("keydown", (event) => event.key === "Escape" && closeMenus());

// Live updates

let refreshes = 0;

async function refresh(sent, options) {
  const mine = ++refreshes;
  const { status, page, to } = await request(location.href, options);
  if (mine !== refreshes) return;
  if (to && !document.querySelector("form[data-typed]")) return leave(to);
  if (to || status !== 200) return;
  merge(document.getElementById("places"), page.getElementById("places"));
  if (sent || document.querySelector("main[data-live]")) {
    merge(document.querySelector("main"), page.querySelector("main"), sent);
  }
  const [sheet, url] = [dialog.querySelector(".sheet[data-live]"), dialog.dataset.url];
  if (sheet && url) {
    const fresh = (await request(url, options)).page.querySelector(".sheet");
    if (fresh) merge(sheet, fresh);
  }
}

// A runner's log comes from its host, which may be slow, so it has requests of its own.
async function followLog(log) {
  while (log.isConnected) {
    const reply = document.hidden ? null : await fetch(log.dataset.log).catch(() => null);
    const text = reply?.ok && !reply.redirected ? await reply.text() : log.textContent;
    if (text !== log.textContent && getSelection().isCollapsed) {
      const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 24;
      log.textContent = text;
      if (atEnd) log.scrollTop = log.scrollHeight;
    }
    await new Promise((resolve) => setTimeout(resolve, 2 * SHORTEST_PAUSE));
  }
}

let [stream, stale, catchingUp] = [null, false, false];

async function catchUp() {
  stale = true;
  if (catchingUp) return;
  catchingUp = true;
  while (stale && !document.hidden) {
    stale = false;
    const began = performance.now();
    await refresh(null, { headers: { "X-Redraw": "1" } }).catch(() => {}); // It can wait its turn.
    // A controller that answers slowly is asked less often.
    const pause = Math.max(SHORTEST_PAUSE, 10 * (performance.now() - began));
    await new Promise((resolve) => setTimeout(resolve, Math.min(pause, 10000)));
  }
  catchingUp = false;
}

// A browser has six connections for each server, so a tab that nobody sees gives its stream up.
function listen() {
  const pulse = document.getElementById("pulse");
  stream?.close();
  if (!pulse || document.hidden) return;
  const mine = (stream = new EventSource("/live"));
  mine.onopen = () => Object.assign(pulse, { className: "good", textContent: "Live" });
  mine.onmessage = catchUp;
  mine.onerror = () => {
    Object.assign(pulse, { className: "warning", textContent: "Reconnecting" });
    if (mine.readyState === EventSource.CLOSED) {
      catchUp();
      setTimeout(() => stream === mine && listen(), 5000);
    }
  };
}

document.addEventListener("visibilitychange", listen);
addEventListener("pagehide", () => stream?.close());
addEventListener("pageshow", (event) => event.persisted && listen());
addEventListener("hashchange", followHash);
listen();
followHash();
for (const here of document.querySelectorAll("a[aria-current]")) {
  here.parentElement.scrollLeft = here.offsetLeft - innerWidth / 3;
}
document.querySelectorAll("[data-log]").forEach(followLog);
announce(sessionStorage.getItem("notice") ?? "");
sessionStorage.removeItem("notice");
