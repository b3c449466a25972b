"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const linesOf = (element) => element.dataset.lines.split(" ");
let shown = null;

function showKernel(number) {
  if (number === shown) return;
  shown = number;
  for (const each of all("[data-kernel]")) each.hidden = each.dataset.kernel !== number;
  for (const tab of all("[data-shows]")) tab.setAttribute("aria-current", tab.dataset.shows === number);
  for (const row of all(".listing tbody tr:has(data)")) {
    row.firstElementChild.firstElementChild.tabIndex = row.querySelector(`data[value="${number}"]`) ? 0 : -1;
  }
  mark([], []);
}

function mark(rows, parts) {
  for (const each of all(".marked")) each.classList.remove("marked");
  for (const each of [...rows, ...parts]) each.classList.add("marked");
  const said = rows.map((row) => row.querySelector(`data[value="${shown}"]`)?.textContent);
  const status = document.getElementById("status");
  status.dataset.hint ??= status.textContent;
  status.textContent = said.filter(Boolean).join("\n") || status.dataset.hint;
}

function reveal(elements, pane) {
  const view = pane.getBoundingClientRect();
  const offset = (each) => Math.abs(each.getBoundingClientRect().top - (view.top + view.bottom) / 2);
  const [nearest] = elements.sort((a, b) => offset(a) - offset(b));
  const beside = pane.scrollHeight > pane.clientHeight;
  if (nearest && (beside || pane.id !== "details") && offset(nearest) > view.height / 2 - 60) {
    nearest.scrollIntoView({ block: "center" });
  }
}

function chooseLine(row) {
  const owners = all("data", row).map((each) => each.value);
  if (owners.length && !owners.includes(shown)) showKernel(owners[0]);
  const parts = all(`#k${shown} [data-lines~="${row.id}"]`);
  mark([row], parts);
  reveal(parts, document.getElementById("details"));
}

function choosePart(part) {
  const rows = linesOf(part).map((id) => document.getElementById(id));
  mark(rows, [part]);
  reveal(rows, document.querySelector("#source .scroller"));
}

function follow(target) {
  const article = target?.closest("article");
  if (target?.matches("tr")) chooseLine(target);
  if (article) showKernel(article.dataset.kernel);
  target?.scrollIntoView({ block: article ? "start" : "center" });
  if (article && target === article) showHome();
}

function showHome() {
  const home = document.getElementById(document.getElementById(`k${shown}`).dataset.home);
  const pane = document.querySelector("#source .scroller");
  const top = home.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  if (top < 30 || top > pane.clientHeight / 2) pane.scrollTop += top - 90;
}

document.addEventListener("click", (event) => {
  const part = event.target.closest("[data-lines]");
  const row = event.target.closest(".listing th a")?.closest("tr");
  if (part) choosePart(part);
  if (row) chooseLine(row);
  if (part || row) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") mark([], []);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches(".listing th a")) return;
  const links = all(".listing th a[tabindex='0']");
  const next = links[links.indexOf(event.target) + step];
  next?.focus();
  next?.click();
  event.preventDefault();
});

const followAddress = () => follow(document.getElementById(location.hash.slice(1)));
window.addEventListener("hashchange", followAddress);
showKernel(document.body.dataset.first);
showHome();
followAddress();
