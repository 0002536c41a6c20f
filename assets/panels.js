// Fills the page's panels with answers, progress and errors.
(() => {
  const DIM_AFTER_MS = 400;
  const results = () => document.getElementById("results");
  const frames = () => document.querySelectorAll("[data-panel]");
  const frame = (panel) => document.querySelector(`[data-panel="${panel}"]`);
  const part = (section, name) => section.querySelector(`:scope > .${name}`);

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function button(label, data) {
    const made = element("button", { type: "button" }, label);
    Object.assign(made.dataset, data);
    return made;
  }

  const alert = (message, ...buttons) =>
    element("div", { className: "note error" }, element("p", {}, message), ...buttons);

  // A key that the link does not have is at its default already.
  const reset = ({ key, label }) =>
    gpssm.settings().has(key) ? [button(`Reset ${label}`, { edit: JSON.stringify([[key, null]]) })] : [];

  // A lesson's words take what room they need, and the figure has the rest of the screen.
  const wordsAbove = new ResizeObserver(() => {
    const figures = document.querySelector(".lesson:not([hidden]) + .panel > .figures");
    figures?.style.setProperty("--top", `${Math.round(figures.getBoundingClientRect().top + scrollY)}px`);
  });

  // Leaving unchanged markup alone keeps focus and selection where they were.
  function fill(target, markup) {
    if (target.markup !== markup) target.innerHTML = target.markup = markup;
  }

  // A timer, because a delayed CSS transition repaints every figure on each quick step.
  function dimLater(section) {
    clearTimeout(section.dimmer);
    section.classList.remove("slow");
    const dim = () => section.classList.toggle("slow", section.dataset.status === "busy");
    section.dimmer = setTimeout(dim, DIM_AFTER_MS);
  }

  gpssm.panels = {
    // Within one page the frames stay, and with them the old figure until the new one is in.
    setUp(markup = "") {
      Object.assign(results(), { hidden: !markup, inert: false });
      document.body.classList.toggle("analysis", Boolean(markup));
      fill(results(), markup);
      wordsAbove.disconnect();
      for (const words of results().querySelectorAll(".lesson, .lesson + .panel > .above")) wordsAbove.observe(words);
    },

    markBusy() {
      results().dataset.state = "busy";
      delete results().dataset.settled;
      for (const section of frames()) {
        if (section.dataset.status === "error") part(section, "status").replaceChildren();
        if (section.dataset.status === "busy") continue;
        section.dataset.status = "busy";
        dimLater(section);
      }
    },

    markDone(panel, answer) {
      const section = frame(panel);
      section.dataset.status = answer.error ? "error" : "ready";
      if (section.matches(".main")) results().dataset.state = section.dataset.status;
      // The panel that the link names has found its place once the main one is drawn.
      if (section.matches(".main")) frame(CSS.escape(location.hash.slice(1)))?.scrollIntoView();
      gpssm.showChosen(panel, answer.chosen ?? {});
    },

    markSettled() {
      results().dataset.settled = "";
      for (const section of document.querySelectorAll("[data-status=busy]")) {
        section.dataset.status = "stale";
        part(section, "status").replaceChildren();
      }
    },

    // On the screen, or within one more for a user who has begun to scroll. A panel that was empty counts too.
    isNear(panel) {
      const { top, bottom } = frame(panel).getBoundingClientRect();
      const reach = Math.min(scrollY, innerHeight);
      return top < innerHeight + reach && bottom >= -reach;
    },

    keepOnly(panels) {
      for (const section of frames()) {
        section.hidden = !panels.includes(section.dataset.panel) || section.matches("[data-empty]");
      }
    },

    async show(panel, answer) {
      const section = frame(panel);
      section.hidden = section.toggleAttribute("data-empty", Boolean(answer.empty));
      const retry = answer.retry ? [button("Retry", { command: "retry" })] : [];
      const alerts = answer.error ? [alert(answer.error, ...retry, ...(answer.resets ?? []).flatMap(reset))] : [];
      part(section, "status").replaceChildren(...alerts);
      if (answer.error || answer.empty) return;
      // In a long drag the panel stays busy, but is not out of date.
      dimLater(section);
      fill(part(section, "above"), answer.above);
      fill(part(section, "below"), answer.below);
      await gpssm.drawFigures(part(section, "figures"), answer.figures);
    },

    showProgress(panel, { activity, fraction = null }) {
      const section = frame(panel);
      const status = part(section, "status");
      section.hidden = false;
      if (!status.querySelector("progress")) {
        const bar = element("progress", { ariaLabel: "Progress" });
        const parts = [element("span"), bar, button("Cancel", { command: "cancel" })];
        status.replaceChildren(element("div", { className: "working" }, ...parts));
      }
      status.querySelector("span").textContent = `${activity}…`;
      if (fraction === null) status.querySelector("progress").removeAttribute("value");
      else status.querySelector("progress").value = fraction;
    },

    refuse(problems) {
      const [main] = gpssm.page.panels;
      const alerts = problems.map((problem) => alert(problem.message, ...reset(problem)));
      part(frame(main), "status").replaceChildren(...alerts);
      for (const { key } of problems) {
        const fold = document.querySelector(`details:has([data-param="${key}"])`);
        if (fold) fold.open = true;
      }
    },
  };
})();
