// Turns what the user does with controls, buttons and links into edits of the URL.
(() => {
  const { callbacks, commands } = gpssm;
  const control = (key) => document.querySelector(`[data-param="${CSS.escape(key)}"]`);
  const ECHO_MS = 400;
  const UNDO_MS = 15000;
  // Values that this script has put into a control, whose echo is no edit.
  const echoes = new Map();
  // Sliders that a hand has touched since. One also reports a value when its range changes under it.
  const touched = new Set();
  for (const type of /** @type {const} */ (["pointerdown", "pointermove", "keydown"])) {
    document.addEventListener(type, (event) => {
      if ((event instanceof PointerEvent && !event.buttons) || event.target.closest?.("label")) return;
      touched.add(event.target.closest?.("[data-param]")?.dataset.param);
    }, true);
  }

  function show(param, part, value) {
    const id = { param, part };
    const shown = dash_component_api.getLayout(id)?.props;
    if (!shown) return;
    if (part === "slider") value = Math.min(Math.max(value || 0, shown.min), shown.max);
    if (shown.value === value) return;
    if (part === "slider") touched.delete(param);
    echoes.set(`${param} ${part}`, value);
    dash_clientside.set_props(id, { value });
  }

  // Dash is told only once the slider stops, since telling it costs about as much as a redraw.
  const echoTimers = new Map();
  function echoLater(param, echo) {
    clearTimeout(echoTimers.get(param));
    echoTimers.set(param, setTimeout(echo, ECHO_MS));
  }

  function showInBox(param, text) {
    const box = control(param).querySelector("input[type=text]");
    box.value = text;
    // By the address, since Dash may be late with an earlier echo, and put that into the box.
    const current = () => gpssm.settings().get(param) === text && box !== document.activeElement;
    echoLater(param, () => box.isConnected && current() && show(param, "box", text));
  }

  // A slider that has just moved by one notch will probably move by another.
  function nextStep(param, value) {
    const { min, max, step } = dash_component_api.getLayout({ param, part: "slider" }).props;
    const notches = Math.round((value - Number(control(param).querySelector("input").value)) / step);
    const next = Number((value + notches * step).toPrecision(12));
    return Math.abs(notches) === 1 && min <= next && next <= max ? { [param]: next } : null;
  }

  function edited(param, part, value) {
    const text = part === "toggle" ? String(value.length) : String(value ?? "").trim();
    const gesture = part === "slider";
    const next = gesture ? nextStep(param, value) : null;
    // An emptied control falls back to its default, unless it may be empty, and should then show that.
    const empty = gpssm.page.optional.includes(param) ? "none" : "";
    gpssm.edit({ [param]: text || empty }, { fromControl: text !== "", gesture, next });
    if (part === "slider") showInBox(param, text);
    if (part === "box") show(param, "slider", Number(text));
  }

  callbacks.onControl = (value) => {
    const { param, part } = dash_clientside.callback_context.triggered_id ?? {};
    const echo = echoes.get(`${param} ${part}`) === value;
    echoes.delete(`${param} ${part}`);
    if (param && !echo && (part !== "slider" || touched.has(param))) edited(param, part, value);
    return dash_clientside.no_update;
  };

  // Dash reports typed text too late for the click that ends the typing, which must act on it.
  document.addEventListener("change", ({ target: box }) => {
    if (!box.matches("[data-param] label :is(input[type=text], textarea)")) return;
    const { param } = box.closest("[data-param]").dataset;
    echoes.set(`${param} box`, box.value);
    edited(param, "box", box.value);
  });

  // A box would join pasted lines with spaces, and so two formulas into one.
  document.addEventListener("paste", (event) => {
    const lines = event.clipboardData.getData("text").split(/[\r\n]/).map((line) => line.trim().replace(/;$/, ""));
    if (lines.length < 2 || !event.target.matches("[data-param] label input")) return;
    event.preventDefault();
    document.execCommand("insertText", false, lines.filter(Boolean).join("; "));
  });

  gpssm.toast = (message, undo = null) => {
    const toast = document.getElementById("toast");
    toast.textContent = message;
    if (undo) {
      const button = toast.appendChild(document.createElement("button"));
      button.textContent = "Undo";
      button.dataset.edit = JSON.stringify(undo);
      button.onclick = () => setTimeout(() => button.isConnected && toast.replaceChildren());
    }
    clearTimeout(toast.timer);
    toast.timer = setTimeout(() => toast.replaceChildren(), undo ? UNDO_MS : 1500 + 50 * message.length);
  };

  commands.copyLink = () => {
    // navigator.clipboard needs HTTPS, which a laptop in a classroom does not have.
    const fill = (event) => {
      event.clipboardData.setData("text/plain", gpssm.link());
      event.preventDefault();
    };
    document.addEventListener("copy", fill, { once: true });
    gpssm.toast(document.execCommand("copy") ? "Link copied" : "Copy it from the address bar");
  };

  const staysInApp = (link, event) =>
    link.getAttribute("href").startsWith(gpssm.root) &&
    !link.hasAttribute("download") &&
    !(event.ctrlKey || event.metaKey || event.shiftKey);

  document.addEventListener("click", (event) => {
    const target = event.target.closest("[data-command], [data-edit], a[href]");
    if (!target) return;
    // On an iPhone, a tap on a button leaves the typing unfinished.
    document.querySelector("[data-param] :is(input[type=text], textarea, .rows input):focus")?.blur();
    const { command, edit, path } = target.dataset;
    if (command) commands[command](target, event);
    else if (edit) {
      const changes = Object.fromEntries(JSON.parse(edit));
      if (path) gpssm.openPage(path, changes, "afresh" in target.dataset);
      else gpssm.edit(changes);
      // The sweep takes the place of its offer, which is often at the foot of the screen.
      target.closest("[data-panel=sweep-offer]")?.scrollIntoView();
    } else if (target.matches(".skip")) {
      event.preventDefault();
      const results = document.querySelector(".panel.main") ?? document.querySelector("main");
      results.tabIndex = -1;
      results.focus();
    } else if (staysInApp(target, event)) {
      event.preventDefault();
      gpssm.navigate(target.href);
    }
  });

  // Redrawn controls arrive after the answer, and would lose what it said of automatic settings.
  /** @type {Record<string, Record<string, string>>} */
  let chosenBy = {};
  function finishControls() {
    // As one, or two panels that differ on a key would wake this watcher in turn for ever.
    showAutomatic(Object.assign({}, ...Object.values(chosenBy)));
    // Dash's sliders and menus take no accessible name, so they get their wrapper's.
    const unnamed = "[data-param] :is([role=slider], .dash-dropdown):not([data-named])";
    for (const input of document.querySelectorAll(unnamed)) {
      input.dataset.named = "";
      input.ariaLabel = input.closest("[data-param]").ariaLabel;
    }
    gpssm.fillTables();
  }
  const watcher = new MutationObserver(finishControls);
  gpssm.watchControls = () => {
    const changes = { childList: true, subtree: true, attributeFilter: ["data-rows", "placeholder", "value"] };
    chosenBy = {};
    watcher.disconnect();
    watcher.observe(document.getElementById("controls"), changes);
    finishControls();
  };

  // A value that a panel no longer chooses was another view's.
  gpssm.showChosen = (panel, chosen) => {
    const gone = Object.keys(chosenBy[panel] ?? {}).map((key) => [key, null]);
    chosenBy[panel] = chosen;
    showAutomatic({ ...Object.fromEntries(gone), ...chosen });
  };

  function showAutomatic(texts) {
    for (const [key, text] of Object.entries(texts)) {
      const box = control(key)?.querySelector("input[type=text]");
      if (!box) continue;
      if (/^auto$/i.test(box.value) && box.value === gpssm.settings().get(key)) {
        box.value = "";
        show(key, "box", "");
      }
      if (!box.placeholder.startsWith("auto: ")) box.dataset.plain = box.placeholder;
      const placeholder = text && !box.value ? `auto: ${text}` : box.dataset.plain;
      if (box.placeholder !== placeholder) box.placeholder = placeholder;
      if (box.value) continue;
      // So that the first nudge of an automatic slider starts from the automatic value.
      echoLater(key, () => box.value || show(key, "slider", Number(text)));
    }
  }
})();
