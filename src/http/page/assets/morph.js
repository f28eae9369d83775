// Changes an element into a newer version of itself, touching only what differs. What stays keeps its focus.

/** An element with a key becomes only one with the same key, so a link or a button never takes on another's meaning. */
function keyOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  const { row, action, key } = node.dataset;
  return `${node.nodeName} ${node.getAttribute('id') ?? row ?? action ?? key ?? node.getAttribute('href') ?? ''}`;
}

function copyAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
}

/** For each child of `fresh`, the first child of `old` that has its key and is not taken. */
function pairsOf(old, fresh) {
  const unpaired = new Map();
  for (const child of old.childNodes) {
    const key = keyOf(child);
    if (!unpaired.has(key)) unpaired.set(key, []);
    unpaired.get(key).push(child);
  }
  const pairs = [...fresh.childNodes].map((child) => [unpaired.get(keyOf(child))?.shift(), child]);
  return { pairs, leftOver: [...unpaired.values()].flat() };
}

function morphChildren(old, fresh, held) {
  const { pairs, leftOver } = pairsOf(old, fresh);
  const holder = leftOver.find((child) => child.contains(held));
  for (const child of leftOver) if (child !== holder) child.remove();
  for (const row of holder?.querySelectorAll('[data-row]') ?? []) if (row !== held) row.remove();

  let next = old.firstChild;
  for (const [kept, child] of pairs) {
    if (holder && next === holder) next = next.nextSibling;
    if (kept) morph(kept, child, held);
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? child, next);
  }
}

/** Takes nodes out of `fresh`. `held` is a row that `fresh` lacks, and that stays all the same. */
export function morph(old, fresh, held = null) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (old instanceof HTMLTemplateElement) {
    old.content.replaceChildren(fresh.content);
  } else if (!old.hasAttribute('data-keep')) {
    copyAttributes(old, fresh);
    morphChildren(old, fresh, held);
  }
}
