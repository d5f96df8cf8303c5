// The page's address: #view?fields. The field `photo` opens the viewer above the view, and `time` is a video's second.

export function address(view, fields = {}) {
  const pairs = Object.entries(fields).flatMap(([name, value]) =>
    [value].flat().filter(Boolean).map((one) => [name, one]));
  return `#${view}${pairs.length ? "?" : ""}${new URLSearchParams(pairs)}`;
}

export function here() {
  const [view, query] = location.hash.slice(1).split(/\?(.*)/);
  return { view, query: new URLSearchParams(query) };
}

/** This address, with some fields changed, or removed by null. */
export function amended(changes) {
  const { view, query } = here();
  const fields = Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));
  return address(view, { ...fields, ...changes });
}

export const beneathViewer = () => amended({ photo: null, time: null });

/** What the tab remembers of this view, also through a reload. */
export function memory(topic, place = beneathViewer()) {
  const key = `${topic} ${place}`;
  return {
    get: () => JSON.parse(sessionStorage.getItem(key)),
    set: (value) => sessionStorage.setItem(key, JSON.stringify(value)),
  };
}
