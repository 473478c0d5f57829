import {
  button, element, inlineResultNode, messageNode, photoUrl, quoteParts, thumbnailNode,
} from "./render.js";

const $ = (selector) => document.querySelector(selector);
const TITLES = { private: "Dog Breed Bot", group: "Dog park", friend: "Sam" };
const TYPING_PAUSE_MS = 200;

let view = null; // the server's latest picture of all three chats
let current = "private";
let replyTo = null;
let attachments = [];
let drawn = new Map(); // a message's JSON -> its element, so that photos do not reload
let suggestionsTurn = 0; // an answer to older typing is dropped
let outbox = Promise.resolve(); // a quick /top5 must not overtake its photo's upload
let toastTimer;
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

function connect() {
  const socket = new WebSocket(`ws://${location.host}/page/updates`);
  socket.onmessage = (event) => {
    const next = JSON.parse(event.data);
    if (view && view.run !== next.run) return location.reload();
    view = next;
    draw();
  };
  socket.onclose = () => {
    $("#status").textContent = "the sandbox is not running";
    setTimeout(connect, 2000);
  };
}

// Drawing

function hint() {
  if (current === "private") return "Drop, paste or choose a photo of a dog or a person. Several make an album.";
  if (current === "friend") return "The bot is not in this chat. Press @ to search inline, or reply to a photo with its @name.";
  return view.privacy
    ? "The bot sees only commands and replies meant for it. Send a photo, then reply to it with /breed from the menu."
    : "The bot sees everything and stays silent until asked. Caption a photo with /breed, or mention the bot.";
}

function draw() {
  const chat = view.chats[current];
  for (const tab of $("#chats").children) tab.ariaCurrent = tab.dataset.chat === current;
  $("#title").textContent = TITLES[current];
  $("#status").textContent = !view.online ? "the bot is starting…" : chat.typing ? "typing…" : "the bot is online";
  $("#hint").textContent = hint();
  $("#privacy-switch").hidden = current !== "group";
  $("#privacy").checked = view.privacy;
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
    setReply(last);
  }
}

function drawMessages(messages) {
  const before = drawn;
  const actions = { press, reply: setReply, command: sendCommand };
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
  if (drawn.size > before.size) $("#scroller").scrollTop = 0; // the column is reversed
}

function toast(text) {
  Object.assign($("#toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").hidden = true), 4000);
}

// Resolves to the key of the choice made, or to "".
function ask(text, choices) {
  const dialog = $("#dialog");
  $("#dialog p").textContent = text;
  $("#dialog div").replaceChildren(
    ...Object.entries(choices).map(([value, label]) => element("button", { value }, label)));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

// What the visitor does

function open(name) {
  if (!view) return;
  current = name;
  setReply(null);
  setText("");
  if (name === "group" && !view.chats.group.hasBot) post("settings", { privacy: view.privacy });
  draw();
  $("#scroller").scrollTop = 0;
}

function setText(text) {
  $("#text").value = text;
  $("#text").focus();
  suggest();
}

function setReply(message) {
  replyTo = message;
  $("#replying").hidden = !message;
  if (message) $("#replying .quote").replaceChildren(...quoteParts(message));
  $("#text").focus();
}

function setAttachments(files) {
  attachments = files;
  $("#tray").hidden = !files.length;
  $("#text").placeholder = files.length ? "Add a caption, or press Enter to send" : "Message";
  $("#thumbnails").replaceChildren(...files.map((file) =>
    thumbnailNode(file, () => setAttachments(attachments.filter((other) => other !== file)))));
  $("#text").focus();
}

const attach = (files) => setAttachments([...attachments, ...files]);

function send(text) {
  if (!text.trim() && !attachments.length) return;
  const [chat, files, target] = [current, attachments, replyTo];
  const form = new FormData();
  form.set("text", text);
  if (target) form.set("replyTo", target.id);
  if ($("#as-file").checked) form.set("asFile", "");
  for (const file of files) form.append("file", file, file.name || "image");
  setAttachments([]);
  setReply(null);
  setText("");
  outbox = outbox.then(async () => {
    if (await post(`${chat}/send`, form) || chat !== current) return;
    attach(files);
    setReply(target);
    setText($("#text").value || text);
  });
}

function sendCommand(command) {
  send(current === "group" && !command.includes("@") ? command + view.mention : command);
}

function start(parameter = "") {
  open("private");
  send(`/start ${parameter}`);
}

function follow(address) {
  const url = new URL(address);
  const isOurs = url.host === "t.me" && `@${url.pathname.slice(1)}` === view.mention;
  if (!isOurs) return url.protocol.startsWith("http") && window.open(url, "_blank", "noreferrer");
  if (url.searchParams.has("startgroup")) open("group");
  else start(url.searchParams.get("start") ?? "");
}

async function press(message, key, node) {
  const shared = key.switch_inline_query ?? key.switch_inline_query_chosen_chat?.query;
  if (key.url) return follow(key.url);
  if (shared !== undefined) {
    const chat = await ask("Share in which chat?", TITLES);
    if (!chat) return;
    open(chat);
  }
  const query = shared ?? key.switch_inline_query_current_chat;
  if (query !== undefined) return setText(`${view.mention} ${query}`);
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
  const text = $("#text").value;
  if (text.startsWith("/")) return showCommands(text.slice(1));
  if (!text.startsWith(`${view.mention} `) || attachments.length) return showSuggestions([]);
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
    setText("");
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
$("#language").onchange = (event) => post("settings", { language: event.target.value });
$("#privacy").onchange = (event) => post("settings", { privacy: event.target.checked });
$("#pick-avatar").onclick = () => $("#avatar-file").click();
$("#avatar-file").onchange = ({ target }) => target.files.length && post("avatar", target.files[0]);
$("#attach").onclick = $("#welcome-pick").onclick = () => $("#files").click();
$("#files").onchange = ({ target }) => {
  attach(target.files);
  target.value = "";
};
$("#start").onclick = () => start();
$("#menu").onclick = () => ($("#suggestions").hidden ? showCommands("") : showSuggestions([]));
$("#inline").onclick = () => setText(`${view.mention} `);
$("#replying button").onclick = () => setReply(null);
$("#scroller").onpointerdown = () => showSuggestions([]);
$("#text").oninput = suggest;
$("#composer").onsubmit = (event) => {
  event.preventDefault();
  send($("#text").value);
};
document.onkeydown = (event) => {
  if (event.key !== "Escape") return;
  showSuggestions([]);
  setReply(null);
};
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

connect();
