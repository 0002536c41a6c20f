// The URL is the one copy of the view. Everything that changes the view goes through here.
(() => {
  // A drag is one step for Back, and so are key presses this close together.
  const GESTURE_MS = 700;
  // Safari refuses more than 100 history writes in 10 seconds. A drag makes at most 67.
  const WRITE_EVERY_MS = 150;
  let lastEdit = { keys: null, time: 0 };
  let lastChange = null;
  let pointerDown = false;
  let unwritten = null;
  let writeTimer = null;

  const encode = (settings) =>
    settings.toString().replace(/%(2C|3B|3A|2F|28|29|5E)/g, (code) => decodeURIComponent(code));
  const withQuery = (path, query) => (query ? `${path}?${query}` : path);
  const pageAddress = (path, settings) => withQuery(gpssm.root + path.slice(1), encode(settings));

  gpssm.query = () => unwritten ?? location.search.slice(1);
  gpssm.settings = () => new URLSearchParams(gpssm.query());
  gpssm.link = () => location.origin + withQuery(location.pathname, gpssm.query());

  // The view never waits for the address bar: a write that is refused is made later.
  function flush(method = "replaceState") {
    clearTimeout(writeTimer);
    writeTimer = null;
    if (unwritten === null) return;
    writeTimer = setTimeout(() => flush(), WRITE_EVERY_MS);
    try {
      history[method](null, "", withQuery(location.pathname, unwritten));
      unwritten = null;
    } catch (error) {
      if (!(error instanceof DOMException)) throw error;
    }
  }

  function write(query, keys) {
    const recent = lastEdit.held || performance.now() - lastEdit.time < GESTURE_MS;
    const sameGesture = keys && keys === lastEdit.keys && recent;
    lastEdit = { keys, time: performance.now(), held: pointerDown };
    if (!sameGesture) flush();
    unwritten = query;
    if (!sameGesture) flush("pushState");
    else if (!writeTimer) flush();
  }

  function apply(settings, changes) {
    for (const [key, text] of Object.entries(changes)) {
      if (text === null || text === "") settings.delete(key);
      else settings.set(key, text);
    }
    return settings;
  }

  // Sets URL keys (null drops one). A control that made the edit already shows it.
  // `next` is the edit that is likely to follow.
  gpssm.edit = (changes, { fromControl = false, gesture = false, next = null } = {}) => {
    const settings = gpssm.settings();
    const before = new URLSearchParams(settings);
    const changed = Object.keys(changes).filter((key) => changes[key] !== settings.get(key));
    const leaders = (key) => (key in changes ? [] : (gpssm.page.follows[key] ?? []).filter((k) => changed.includes(k)));
    const cleared = [...settings.keys()].filter((key) => leaders(key).length && !keepPart(settings, key, leaders(key)));
    const query = encode(apply(settings, changes));
    if (query === encode(before)) return;
    lastChange = { changed, before };
    write(query, gesture ? Object.keys(changes).join() : null);
    offerUndo(cleared);
    gpssm.updateNavigation();
    const redrawControls = !fromControl || cleared.some((key) => !settings.has(key));
    gpssm.refresh({ redrawControls, gesture, next: next && encode(apply(settings, next)) });
  };

  // Leaves what is to stay of a key when these leaders change. Returns whether that is all of it.
  function keepPart(settings, key, leaders) {
    const { after = [], text = "" } = gpssm.page.left[key] ?? {};
    const left = leaders.every((leader) => after.includes(leader)) ? text : "";
    const whole = left === settings.get(key);
    apply(settings, { [key]: left });
    return whole;
  }

  // Says which settings the last edit has taken with it.
  function offerUndo(cleared) {
    const { changed, before } = lastChange;
    const named = cleared.filter((key) => key in gpssm.page.labels);
    const labels = named.map((key) => gpssm.page.labels[key] + (gpssm.settings().has(key) ? ", except those you placed" : ""));
    const undo = [...changed, ...cleared].map((key) => [key, before.get(key)]);
    if (labels.length) gpssm.toast(`Cleared: ${labels.join(", ")}.`, undo);
  }

  // Only the server can tell that an edit has changed the number of states. What was set for the
  // old ones then goes with that edit, as its followers do. Returns whether these keys went.
  gpssm.clearOutgrown = (refused) => {
    const outgrown = (key) => gpssm.page.ofStates.includes(key) && !lastChange.changed.includes(key);
    const settings = gpssm.settings();
    if (!lastChange || !refused.every((key) => settings.has(key) && outgrown(key))) return false;
    for (const key of refused) settings.delete(key);
    unwritten = encode(settings);
    flush();
    offerUndo([...lastChange.before.keys()].filter((key) => !settings.has(key)));
    gpssm.updateNavigation();
    gpssm.refresh({ redrawControls: true });
    return true;
  };

  gpssm.navigate = (address) => {
    flush();
    history.pushState(null, "", address);
    window.dispatchEvent(new PopStateEvent("popstate"));
    window.scrollTo(0, 0);
  };

  // The model keys of the last page that had any, so that they follow the user between pages.
  function carriedSettings() {
    const { carried, implies } = gpssm.page;
    if (carried?.length) {
      const model = [...gpssm.settings()].filter(([key]) => carried.includes(key));
      sessionStorage.setItem("model", apply(new URLSearchParams(model), implies));
    }
    return new URLSearchParams(sessionStorage.getItem("model") ?? "");
  }

  gpssm.openPage = (place, changes, afresh = false) => {
    const { pathname, hash } = new URL(place, location.origin);
    gpssm.navigate(pageAddress(pathname, apply(afresh ? new URLSearchParams() : carriedSettings(), changes)) + hash);
  };

  gpssm.updateNavigation = () => {
    const model = carriedSettings();
    // A known system's edited points and hyperparameters would be applied to the data.
    const ofData = model.has("data") || model.get("system") === "data";
    for (const link of document.querySelectorAll("nav [data-page]")) {
      const path = link.dataset.page;
      const current = path === gpssm.page.path;
      const afresh = path === "/source" || (path === "/data" && !ofData);
      link.href = pageAddress(path, current ? gpssm.settings() : afresh ? "" : model);
      link.ariaCurrent = current ? "page" : null;
    }
  };

  document.addEventListener("pointerdown", () => {
    pointerDown = true;
    lastEdit.keys = null;
  }, true);
  document.addEventListener("pointerup", () => (pointerDown = false), true);
  document.addEventListener("keydown", () => (lastEdit.held = false), true);

  let visits = 0;
  window.addEventListener("popstate", () => {
    unwritten = lastEdit.keys = lastChange = null;
    document.querySelector("#toast:has(button)")?.replaceChildren();
    gpssm.leave();
    // After Dash's own listener, so that the router has the new address.
    setTimeout(() => dash_clientside.set_props("visit", { data: ++visits }));
  });
})();
