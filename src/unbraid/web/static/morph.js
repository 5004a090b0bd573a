// Makes a part of the page equal to a newer copy of it, changing as little as it can.
// What has not changed stays the same node, so focus, selection and typed text stay with it.
const OURS = ["data-chosen", "open"]; // Attributes that are the reader's, not the server's.

// Nodes with different keys are different things, even in the same place.
function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const { id, channel, action, number } = node.dataset;
  if (node.matches("li[data-id]")) return JSON.stringify([channel, id]);
  if (action) return `${action} ${number}`;
  return `${node.nodeName} ${node.id || (node.matches("a") ? node.getAttribute("href") : "")}`;
}

export function morph(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.hasAttribute("data-keep") || old.isEqualNode(fresh)) return;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !OURS.includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

export function morphChildren(old, fresh) {
  const waiting = Map.groupBy(old.childNodes, keyOf);
  const wanted = [...fresh.childNodes].map((node) => {
    const same = waiting.get(keyOf(node))?.shift();
    if (same) morph(same, node);
    return same ?? node;
  });
  for (const gone of [...waiting.values()].flat()) gone.remove();
  // Moving a node takes its focus and selection away, so the others move around it.
  const inUse = [document.activeElement, getSelection().anchorNode];
  const isInUse = (node) => inUse.some((each) => node.contains(each));
  let next = old.firstChild;
  for (const node of wanted) {
    if (node !== next && node.parentNode === old && isInUse(node)) {
      while (next !== node) {
        const passed = next;
        next = next.nextSibling;
        passed.remove();
      }
    }
    if (node === next) next = next.nextSibling;
    else old.insertBefore(node, next);
  }
}
