// Mends what Dash's menus and tick boxes tell a screen reader.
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
    if (target.matches(".dash-dropdown")) target.tabIndex = 0;
    else if (target.role) {
      dropRoles(target);
      const changes = { subtree: true, childList: true, attributeFilter: ["aria-selected"] };
      new MutationObserver(() => dropRoles(target)).observe(target, changes);
    }
  });
})();
