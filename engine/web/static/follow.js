// Keeps a page up to date, and sends its forms. The server renders everything; this patches in what changed.
"use strict";

const POLL_MS = 700;
const NO_ANSWER = "The dashboard does not answer.";
const main = document.querySelector("main");
const address = new URL(location);
const toggled = new Map();
// Counts what the user has done, so that a reply to an earlier request cannot undo it.
let turn = 0;

// The cookie has the token now, and the address may be copied or shown.
// The browser sends that cookie only under the private path from which this script was loaded.
if (address.searchParams.has("token")) {
  const root = new URL("..", document.currentScript.src).pathname;
  if (!address.pathname.startsWith(root)) address.pathname = root + address.pathname.slice(1);
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

// Nodes that stay are changed in place, so they keep their focus, selection, scroll and typed text.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  if (toggled.has(fresh.id)) fresh.toggleAttribute("open", toggled.get(fresh.id));
  for (const name of old.getAttributeNames()) {
    // A box that was resized has a style, and a part that was given the focus has a tabindex.
    if (!fresh.hasAttribute(name) && !["style", "tabindex"].includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const key = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const wanted = new Set([...fresh.children].map(key));
  const named = new Map();
  for (const child of [...old.children].filter((child) => child.id)) {
    if (wanted.has(key(child))) named.set(key(child), child);
    else child.remove();
  }
  let next = old.firstChild;
  const dropUpTo = (end) => {
    while (next && next !== end) {
      const dropped = next;
      next = next.nextSibling;
      named.delete(key(dropped));
      dropped.remove();
    }
  };
  for (const child of [...fresh.childNodes]) {
    const match = next && key(next) === key(child) ? next : named.get(key(child));
    named.delete(key(child));
    if (match) {
      dropUpTo(match);
      next = match.nextSibling;
      patch(match, child);
    } else {
      old.insertBefore(child, next);
    }
  }
  dropUpTo(null);
}

// A button often goes away once it has been pressed. The focus then stays with what was around it.
function keepFocus(around) {
  const nearest = around.find((part) => part.isConnected && part.checkVisibility());
  if (!nearest || nearest === document.activeElement) return;
  if (nearest.tabIndex < 0) nearest.tabIndex = -1;
  nearest.focus({ preventScroll: true });
}

function show(page) {
  const around = [];
  for (let part = document.activeElement; main.contains(part); part = part.parentElement) around.push(part);
  patch(main, page.querySelector("main"));
  keepFocus(around);
  document.title = page.title;
  restoreDraft();
}

function notify(id, ...content) {
  const notice = document.getElementById(id);
  notice.replaceChildren(...content);
  notice.hidden = !content.length;
}

// Gives the page that was asked for, if there is a new one, or else what went wrong.
async function ask(url, options) {
  try {
    const response = await fetch(url, options);
    if (response.status === 204) return {};
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return response.ok ? { page } : { trouble: [...page.getElementById("message").children] };
  } catch {
    return { trouble: [NO_ANSWER] };
  }
}

async function refresh() {
  const url = new URL(address);
  const asked = turn;
  url.searchParams.set("version", main.dataset.version);
  const { page, trouble } = await ask(url);
  if (asked !== turn) return;
  if (page) show(page);
  notify("offline", ...(trouble ? ["This page is no longer being updated. ", ...trouble] : []));
}

async function follow() {
  if (!document.hidden && !document.body.ariaBusy) await refresh();
  setTimeout(follow, POLL_MS);
}

async function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  const box = form.querySelector("[data-draft]");
  const sent = box?.value;
  document.body.ariaBusy = "true";
  turn++;
  const { page, trouble } = await ask(form.action, { method: "POST", body });
  document.body.ariaBusy = null;
  if (page && box && box.value === sent) {
    box.value = "";
    keepDraft(box);
  }
  if (page) show(page);
  notify("refusal", ...(trouble ?? []));
}

function filter(form) {
  address.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", address);
  turn++;
  refresh();
}

// What is typed outlives the page, the tab and the dashboard, until the run has taken it.
function keepDraft(box) {
  if (box.value) localStorage.setItem(`draft:${box.dataset.draft}`, box.value);
  else localStorage.removeItem(`draft:${box.dataset.draft}`);
}

function restoreDraft() {
  const box = document.querySelector("[data-draft]");
  if (box && !box.value) box.value = localStorage.getItem(`draft:${box.dataset.draft}`) ?? "";
}

// On a phone the diagram scrolls sideways, and begins at the state that the run is in.
function showState() {
  const state = document.querySelector(".state.now");
  const frame = state?.closest(".scroll");
  frame?.scrollBy(state.getBoundingClientRect().left - frame.clientWidth / 2, 0);
}

function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  for (let part = target; part; part = part.parentElement) {
    if (part.tagName === "DETAILS") toggled.set(part.id, (part.open = true));
  }
}

document.addEventListener("click", (event) => {
  const details = event.target.closest("summary")?.parentElement;
  if (details) toggled.set(details.id, !details.open);
  // By a double click's second half, another button may have taken the place of the first.
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
  if (event.detail < 2 && !event.target.closest("#refusal")) notify("refusal");
});
document.addEventListener("input", ({ target }) => {
  if (target.dataset.draft) keepDraft(target);
  if (target.form?.id === "filter") filter(target.form);
});
document.addEventListener("submit", (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.method !== "post" || document.body.ariaBusy) return;
  if (!form.dataset.confirm || confirm(form.dataset.confirm)) send(form, event.submitter);
});
addEventListener("hashchange", reveal);
reveal();
showState();
restoreDraft();
if (main.dataset.version) setTimeout(follow, POLL_MS);
