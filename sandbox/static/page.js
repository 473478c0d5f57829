import { ask, enlarge, steerSuggestions, toast } from "./overlays.js";
import {
  $, button, element, inlineResultNode, messageNode, photoUrl, quoteParts, thumbnailNode,
} from "./render.js";

const TITLES = { private: "Dog Breed Bot", group: "Dog park", friend: "Sam" };
const TYPING_PAUSE_MS = 200;
const emptyDraft = () => ({ text: "", files: [], replyTo: null, asFile: false, asSam: false });

let view = null; // the server's latest picture of all three chats
let connected = false;
let current = "private";
let drawn = new Map(); // a message's JSON -> its element, so that photos do not reload
let newestId = 0;
let suggestionsTurn = 0; // an answer to older typing is dropped
let outbox = Promise.resolve(); // a quick /top5 must not overtake its photo's upload
const drafts = { private: emptyDraft(), group: emptyDraft(), friend: emptyDraft() };
const prompted = new Set();

// Talking to the sandbox

async function post(path, body) {
  const isRaw = body instanceof FormData || body instanceof Blob;
  try {
    const response = await fetch(`/page/${path}`, { method: "POST", body: isRaw ? body : JSON.stringify(body) });
    if (response.ok) return await response.json();
    toast(response.status === 413 ? "That is too much to send at once." : await response.text());
  } catch {
    toast("The sandbox is not running.");
  }
  return null;
}

// The browser remembers these, since the sandbox forgets all when it stops.
function choose(changes) {
  localStorage.settings = JSON.stringify({ ...JSON.parse(localStorage.settings ?? "{}"), ...changes });
  post("settings", changes);
}

function connect() {
  const socket = new WebSocket(`ws://${location.host}/page/updates`);
  socket.onmessage = (event) => {
    const next = JSON.parse(event.data);
    if (view && view.run !== next.run) return location.reload();
    [view, connected] = [next, true];
    draw();
  };
  socket.onclose = () => {
    connected = false;
    $("#status").textContent = status();
    setTimeout(connect, 2000);
  };
}

// Drawing

function hint() {
  if (current === "private") return "Drop, paste or choose a photo of a dog or a person. Several make an album.";
  if (current === "friend") return "The bot is not in this chat. Press @ to search inline, or reply to a photo with its @name.";
  return view.privacy && !view.admin
    ? "The bot sees only commands and replies meant for it. Send a photo, then reply to it with /breed from the menu."
    : "The bot sees everything and stays silent until asked. Caption a photo with /breed, or mention the bot.";
}

function status() {
  if (!connected) return "the sandbox is not running";
  if (!view.online) return view.started ? "the bot is offline" : "the bot is starting…";
  return view.chats[current].typing ? "typing…" : "the bot is online";
}

function draw() {
  const chat = view.chats[current];
  for (const tab of $("#chats").children) tab.ariaCurrent = tab.dataset.chat === current;
  $("#title").textContent = TITLES[current];
  $("#status").textContent = status();
  $("#hint").textContent = hint();
  $("#switches").hidden = current !== "group";
  $("#privacy").checked = view.privacy;
  $("#admin").checked = view.admin;
  $("#language").value = view.language;
  $("#avatar").hidden = !view.avatar;
  if (view.avatar) $("#avatar").src = photoUrl(view.avatar);
  $("#menu").hidden = !chat.menu.length;
  $("#welcome").hidden = current !== "private" || chat.messages.length > 0;
  $("#description").textContent = view.description;
  drawMessages(chat.messages);

  const last = chat.messages.at(-1);
  if (last?.forcesReply && !prompted.has(current + last.id)) {
    prompted.add(current + last.id);
    edit({ replyTo: last });
  }
}

function drawMessages(messages) {
  const before = drawn;
  const actions = { press, vote, enlarge, goTo, command: sendCommand, reply: (replyTo) => edit({ replyTo }) };
  drawn = new Map();
  for (const items of Map.groupBy(messages, (message) => message.album ?? message.id).values()) {
    const key = current + JSON.stringify(items);
    drawn.set(key, before.get(key) ?? messageNode(items, actions));
  }
  for (const [key, node] of before) if (!drawn.has(key)) node.remove();
  const list = $("#messages");
  [...drawn.values()].forEach((node, index) => {
    if (list.children[index] !== node) list.insertBefore(node, list.children[index] ?? null);
  });
  const newest = messages.at(-1)?.id ?? 0;
  if (newest > newestId) $("#scroller").scrollTop = 0; // the column is reversed
  newestId = newest;
}

function drawDraft() {
  const { text, files, replyTo, asFile, asSam } = drafts[current];
  $("#text").value = text;
  $("#text").placeholder = files.length ? "Add a caption" : "Message";
  $("#replying").hidden = !replyTo;
  if (replyTo) $("#replying .quote").replaceChildren(...quoteParts(replyTo.summary));
  $("#tray").hidden = !files.length;
  $("#thumbnails").replaceChildren(...files.map((file) =>
    thumbnailNode(file, () => edit({ files: files.filter((other) => other !== file) }))));
  $("#as-file").checked = asFile;
  $("#as-sam").checked = asSam;
  $("#as-sam-label").hidden = current === "private";
}

// What the visitor does

function open(name) {
  if (!view) return;
  current = name;
  unfold(false);
  if (name === "group" && !view.chats.group.hasBot) post("settings", { addBot: true });
  edit({});
  draw();
  $("#scroller").scrollTop = 0;
}

function unfold(shown) {
  document.body.classList.toggle("unfolded", shown);
  $("#unfold").ariaExpanded = shown;
}

function goTo(id) {
  const node = [...$("#messages").children].find((child) => child.messageIds?.includes(id));
  if (!node) return toast("That message is too old to show, or deleted.");
  node.scrollIntoView({ block: "center" });
  node.classList.add("found");
  node.onanimationend = () => node.classList.remove("found");
}

// Each chat has a draft of its own.
function edit(changes, chat = current) {
  Object.assign(drafts[chat], changes);
  if (chat !== current) return;
  drawDraft();
  $("#text").focus();
  suggest();
}

const attach = (files) => edit({ files: [...drafts[current].files, ...files] });

// Resolves to null if it was not sent.
function deliver(chat, { text, files, replyTo, asFile, asSam }) {
  const form = new FormData();
  form.set("text", text);
  if (replyTo) form.set("replyTo", replyTo.id);
  if (asFile) form.set("asFile", "");
  if (asSam && files.length) form.set("asSam", "");
  for (const file of files) form.append("file", file, file.name || "image");
  outbox = outbox.then(() => post(`${chat}/send`, form));
  return outbox;
}

async function send(text, textLeft = "") {
  const [chat, sent] = [current, { ...drafts[current], text }];
  if (!text.trim() && !sent.files.length) return;
  edit({ ...emptyDraft(), text: textLeft });
  if (await deliver(chat, sent)) return;
  // Its files come back only if the caption was at fault, or they would spoil every later send.
  const files = text.length > view.longestCaption ? sent.files : [];
  const { text: typedSince, files: addedSince } = drafts[chat];
  edit({ ...sent, text: typedSince || text, files: [...files, ...addedSince] }, chat);
}

function sendCommand(command) {
  const { text } = drafts[current];
  const addressed = current === "group" && !command.includes("@") ? command + view.mention : command;
  send(addressed, text.startsWith("/") ? "" : text);
}

function start(parameter = "") {
  open("private");
  deliver("private", { ...emptyDraft(), text: `/start ${parameter}` });
}

function mentionBot() {
  const { text } = drafts[current];
  edit({ text: text.startsWith(view.mention) ? text : `${view.mention} ${text}` });
}

function follow(address) {
  const url = new URL(address);
  const isOurs = url.host === "t.me" && `@${url.pathname.slice(1)}` === view.mention;
  if (!isOurs) return url.protocol.startsWith("http") && window.open(url, "_blank", "noreferrer");
  if (url.searchParams.has("startgroup")) open("group");
  else start(url.searchParams.get("start") ?? "");
}

const vote = (message, option) => post(`${current}/vote`, { message: message.id, option });

async function press(message, key, node) {
  const shared = key.switch_inline_query ?? key.switch_inline_query_chosen_chat?.query;
  if (key.url) return follow(key.url);
  if (shared !== undefined) {
    const chat = await ask("Share in which chat?", TITLES);
    if (!chat) return;
    open(chat);
  }
  const query = shared ?? key.switch_inline_query_current_chat;
  if (query !== undefined) return edit({ text: `${view.mention} ${query}` });
  node.disabled = true;
  const answer = await post(`${current}/press`, { message: message.id, data: key.callback_data });
  node.disabled = false;
  if (answer?.url) follow(answer.url);
  else if (answer?.alert) ask(answer.text, { ok: "OK" });
  else if (answer?.text) toast(answer.text);
}

// The command menu and inline results

function showSuggestions(nodes) {
  suggestionsTurn += 1;
  $("#suggestions").replaceChildren(...nodes);
  $("#suggestions").hidden = !nodes.length;
}

function showCommands(prefix) {
  showSuggestions(view.chats[current].menu
    .filter(({ command }) => command.startsWith(prefix))
    .map(({ command, description }) => button("", () => sendCommand(`/${command}`),
      element("b", {}, `/${command}`), element("small", {}, description))));
}

function suggest() {
  if (!view) return;
  const { text, files } = drafts[current];
  if (text.startsWith("/")) return showCommands(text.slice(1));
  if (!text.startsWith(`${view.mention} `) || files.length) return showSuggestions([]);
  const turn = ++suggestionsTurn;
  setTimeout(() => {
    if (turn === suggestionsTurn) searchInline(text.slice(view.mention.length + 1), "", []);
  }, TYPING_PAUSE_MS);
}

async function searchInline(text, offset, earlier) {
  const turn = suggestionsTurn;
  const answer = await post(`${current}/inline`, { text, offset });
  if (!answer || turn !== suggestionsTurn) return;
  const results = [...earlier, ...answer.results.map((result, index) => inlineResultNode(result, () => {
    edit({ text: "" });
    post(`${current}/choose`, { handle: answer.handle, index });
  }))];
  const scrolled = offset ? $("#suggestions").scrollTop : 0;
  showSuggestions([
    answer.button && button("wide", () => start(answer.button.start_parameter), answer.button.text),
    ...results,
    !results.length && element("p", {}, "No results"),
    answer.next_offset && button("wide", () => searchInline(text, answer.next_offset, results), "More results"),
  ].filter(Boolean));
  $("#suggestions").scrollTop = scrolled;
}

// Wiring

for (const tab of $("#chats").children) tab.onclick = () => open(tab.dataset.chat);
$("#language").onchange = (event) => choose({ language: event.target.value });
$("#privacy").onchange = (event) => choose({ privacy: event.target.checked });
$("#admin").onchange = (event) => choose({ admin: event.target.checked });
$("#unfold").onclick = () => unfold(true);
$("#shade").onclick = () => unfold(false);
$("#as-file").onchange = (event) => edit({ asFile: event.target.checked });
$("#as-sam").onchange = (event) => edit({ asSam: event.target.checked });
$("#pick-avatar").onclick = () => $("#avatar-file").click();
$("#avatar-file").onchange = ({ target }) => target.files.length && post("avatar", target.files[0]);
$("#attach").onclick = $("#welcome-pick").onclick = () => $("#files").click();
$("#files").onchange = ({ target }) => {
  attach(target.files);
  target.value = "";
};
$("#start").onclick = () => start();
$("#menu").onclick = () => ($("#suggestions").hidden ? showCommands("") : showSuggestions([]));
$("#inline").onclick = mentionBot;
$("#replying button").onclick = () => edit({ replyTo: null });
$("#scroller").onpointerdown = () => showSuggestions([]);
$("#text").onkeydown = steerSuggestions;
$("#text").oninput = ({ target }) => {
  drafts[current].text = target.value;
  suggest();
};
$("#composer").onsubmit = (event) => {
  event.preventDefault();
  send(drafts[current].text);
};
document.onkeydown = (event) => {
  if (event.key !== "Escape" || $("dialog[open]")) return;
  unfold(false);
  if ($("#suggestions").hidden) edit({ replyTo: null });
  showSuggestions([]);
};
// The second click of a double click would press the button again, or whatever has replaced it.
document.addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("#scroller, #suggestions, #menu, dialog")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
document.onpaste = (event) => {
  if (!event.clipboardData.files.length) return;
  event.preventDefault();
  attach(event.clipboardData.files);
};
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  if (event.dataTransfer.files.length) attach(event.dataTransfer.files);
  else toast("Drop a file, or copy the image and paste it here.");
};

if (localStorage.settings) await post("settings", JSON.parse(localStorage.settings));
connect();
