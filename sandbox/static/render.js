// Builds the page's elements. Text only ever becomes text nodes, never markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export function button(className, onclick, ...children) {
  return element("button", { type: "button", className, onclick }, ...children);
}

export const photoUrl = (fileId) => `/page/photos/${encodeURIComponent(fileId)}`;

export function quoteParts({ author, text, thumbnail }) {
  const image = thumbnail ? [element("img", { src: photoUrl(thumbnail), alt: "" })] : [];
  return [...image, element("b", {}, author), text];
}

const TAGS = {
  bold: "b", italic: "i", underline: "u", strikethrough: "s", code: "code", pre: "pre",
  blockquote: "blockquote", expandable_blockquote: "blockquote",
};

function link(href, className = "") {
  if (!/^https?:\/\//i.test(href)) return element("span", { className });
  return element("a", { href, className, target: "_blank", rel: "noreferrer" });
}

function entityNode(entity, covered, actions) {
  if (entity.type === "bot_command") return button("command", () => actions.command(covered));
  if (entity.type === "text_link" || entity.type === "url") return link(entity.url ?? covered);
  return element(TAGS[entity.type] ?? "span", { className: entity.type });
}

// Entities nest, come sorted, and count UTF-16 units as JavaScript's strings do.
function richText({ text, entities }, actions) {
  const root = element("div", { className: "text" });
  const waiting = [...entities];
  function fill(parent, start, end) {
    while (waiting.length && waiting[0].offset < end) {
      const entity = waiting.shift();
      const stop = Math.min(entity.offset + entity.length, end);
      const node = entityNode(entity, text.slice(entity.offset, stop), actions);
      parent.append(text.slice(start, entity.offset), node);
      fill(node, entity.offset, stop);
      start = stop;
    }
    parent.append(text.slice(start, end));
  }
  fill(root, 0, text.length);
  return root;
}

function previewCard(url) {
  const card = link(url, "preview");
  card.append(
    element("small", {}, "Link preview: Telegram shows this page's picture here"),
    url.replace(/^https?:\/\//, ""),
  );
  return card;
}

function photos(items, actions) {
  const images = items.filter((item) => item.photo).map(({ photo, fullPhoto }) =>
    button("", () => actions.enlarge(photoUrl(fullPhoto)),
      element("img", { src: photoUrl(photo.file_id), width: photo.width, height: photo.height, alt: "Photo" })));
  const className = images.length > 1 ? "photos album" : "photos";
  return images.length > 0 && element("div", { className }, ...images);
}

function fileLine({ document: file }) {
  return file && element("div", { className: "file" },
    element("b", {}, file.file_name), " ", element("small", {}, `${Math.ceil(file.file_size / 1024)} KB`));
}

// As in Telegram, a vote is final, and shows the right answer.
function pollNode(message, actions) {
  const { poll, vote } = message;
  const voted = vote !== undefined;
  const mark = (index) => poll.correct_option_ids?.includes(index) ? "✅" : index === vote ? "❌" : "○";
  const options = poll.options.map(({ text }, index) => Object.assign(
    button("", () => actions.vote(message, index), `${voted ? mark(index) : "○"} ${text}`),
    { disabled: voted }));
  return element("div", { className: "poll" },
    element("b", {}, poll.question), ...options, voted && element("small", {}, poll.explanation));
}

function footnote(items) {
  const time = new Date(items[0].date * 1000).toLocaleTimeString([], { timeStyle: "short" });
  const hidden = items.filter((item) => item.hidden).length;
  const what = hidden < items.length ? `${hidden} of these` : "this";
  return element("small", { className: "meta" }, hidden && `Privacy mode hid ${what} from the bot · `, time);
}

// `items` is one message, or all the messages of an album.
export function messageNode(items, actions) {
  const [message] = items;
  if (message.botJoined) return element("div", { className: "service" }, "You added Dog Breed Bot");
  const { author } = message.summary;
  const side = message.fromBot ? "bot" : author === "You" ? "mine" : "theirs";
  const bubble = element("div", { className: "bubble" },
    side === "theirs" && element("b", { className: "author" }, author),
    message.viaBot && element("small", { className: "via" }, "via Dog Breed Bot"),
    message.quote && button("quote", () => actions.goTo(message.quote.id), ...quoteParts(message.quote)),
    photos(items, actions),
    ...items.map(fileLine),
    message.poll && pollNode(message, actions),
    message.text && richText(message, actions),
    message.preview && previewCard(message.preview),
    footnote(items));
  const rows = message.keyboard.map((row) => element("div", { className: "keys" },
    ...row.map((key) => button("", (event) => actions.press(message, key, event.target), key.text))));
  return element("div", { className: `message ${side}`, messageIds: items.map(({ id }) => id) },
    element("div", { className: "stack" }, bubble, ...rows),
    button("reply", () => actions.reply(message), "Reply"));
}

export function inlineResultNode(result, choose) {
  return button("result", choose,
    result.photo_file_id && element("img", { src: photoUrl(result.photo_file_id), alt: "" }),
    element("span", {}, element("b", {}, result.title), element("small", {}, result.description)));
}

export function thumbnailNode(file, remove) {
  const image = element("img", { src: URL.createObjectURL(file), alt: "" });
  image.onload = image.onerror = (event) => {
    URL.revokeObjectURL(image.src);
    if (event.type === "error") image.replaceWith(file.name);
  };
  return Object.assign(button("", remove, image), { ariaLabel: `Remove ${file.name}` });
}
