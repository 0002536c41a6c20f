// For keyboards and screen readers: the roles of Dash's controls, and where the focus goes.
(() => {
  // Dash wraps real tick boxes in the roles of a list box, which hide them.
  function dropRoles(list) {
    for (const part of [list, ...list.children]) {
      part.removeAttribute("role");
      part.removeAttribute("aria-selected");
    }
  }

  // controls.css animates them for this alone: it tells when one appears, at no cost to redraws.
  document.addEventListener("animationstart", ({ animationName, target }) => {
    if (animationName !== "appear") return;
    if (target.matches(".dash-dropdown")) {
      // Dash hands a menu the focus through a box that screen readers cannot see.
      target.tabIndex = 0;
      target.parentElement.querySelector(".dash-dropdown-focus-target").hidden = true;
    } else if (target.role) {
      dropRoles(target);
      const changes = { subtree: true, childList: true, attributeFilter: ["aria-selected"] };
      new MutationObserver(() => dropRoles(target)).observe(target, changes);
    }
  });

  // A panel's button is redrawn with its panel, which would send the focus back to the top.
  document.addEventListener("click", async ({ target, detail: mouseClicks }) => {
    const key = target.closest("[data-panel]")?.dataset.panel;
    if (!key || mouseClicks || !target.matches("button")) return;
    const panel = `[data-panel="${key}"]`;
    do await new Promise((resolve) => setTimeout(resolve, 50));
    while (document.querySelector(`#results[data-state=busy], ${panel}[data-status=busy]`));
    if (document.activeElement !== document.body) return;
    const buttons = [...document.querySelectorAll(`${panel} button[data-edit]`)];
    const same = buttons.find((button) => button.textContent === target.textContent);
    (same ?? buttons.at(-1))?.focus({ preventScroll: true });
  });
})();
