// The Present & export menu.
(() => {
  const { commands } = gpssm;
  const menu = document.getElementById("menu");
  menu.addEventListener("click", (event) => event.target.closest("button") && menu.hidePopover());

  // Runs a command, and shows whatever stops it.
  const reporting = (command) => (target) =>
    command(target).catch((error) =>
      gpssm.toast(error instanceof TypeError ? "The server is not answering." : error.message),
    );

  async function post(route, body, more = {}) {
    // Tells the server that this is no other site's form (gpssm_ui/server/routes/origin.py).
    const headers = { "X-Requested-With": "fetch", ...more };
    const response = await fetch(gpssm.root + route, { method: "POST", body, headers });
    if (response.ok) return response;
    const refusal = await response.json().catch(() => ({}));
    throw new Error(refusal.error ?? `The server refused this (${response.statusText}).`);
  }

  // Large type belongs to this screen, not to the view, so students' links do not carry it.
  function setLargeType(large) {
    document.documentElement.classList.toggle("large-type", large);
    menu.querySelector("[data-command=largeType]").ariaPressed = large;
    sessionStorage.setItem("largeType", large);
  }
  setLargeType(sessionStorage.getItem("largeType") === "true");
  commands.largeType = (button) => {
    setLargeType(button.ariaPressed !== "true");
    gpssm.redrawFigures();
  };

  commands.showQr = reporting(async () => {
    const code = await (await post("qr", new URLSearchParams({ link: gpssm.link() }))).json();
    const dialog = document.getElementById("qr");
    dialog.querySelector("img").src = code.image;
    dialog.querySelector(".link").textContent = code.link;
    dialog.querySelector(".note").hidden = !code.private;
    dialog.showModal();
  });

  // An export shows what the page shows, so it waits for the page.
  async function waitForPage(selector) {
    const link = gpssm.link();
    while (!document.querySelector(selector)) {
      gpssm.toast("Waiting for the page to finish…");
      await new Promise((resolve) => setTimeout(resolve, 150));
      if (gpssm.link() !== link) throw new Error("The view has changed, so nothing was saved.");
    }
    if (!document.querySelector("#results[data-state=ready]")) {
      throw new Error("This view has no result to export.");
    }
  }

  const fileName = (suffix = "") => `gpssm-${gpssm.page.path.slice(1)}${suffix}`;

  // For paper: light colours, a white ground, and the legend inside the picture.
  gpssm.saveFigure = (plot, format) => {
    const holder = plot.parentElement;
    const index = [...holder.children].indexOf(plot);
    const { data, layout } = gpssm.themed(holder.json, document.getElementById("paper"))[index];
    for (const name of Object.keys(layout).filter((key) => /^[xy]axis/.test(key))) {
      Object.assign(layout[name], { range: plot.layout[name]?.range, autorange: false });
    }
    const named = new Set();
    for (const trace of data.filter(({ showlegend }) => showlegend)) {
      trace.showlegend = !named.has(trace.name);
      named.add(trace.name);
    }
    Object.assign(layout, {
      paper_bgcolor: "white",
      showlegend: true,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      updatemenus: [],
      sliders: [],
    });
    const panel = holder.parentElement.dataset.panel;
    return Plotly.downloadImage(
      { data, layout },
      {
        format,
        filename: fileName(holder.children.length > 1 ? `-${panel}-${index + 1}` : `-${panel}`),
        width: Math.max(plot.clientWidth, 640),
        height: plot.clientHeight + 50,
        scale: format === "png" ? 3 : 1,
      },
    );
  };

  commands.saveImage = reporting(async (button) => {
    await waitForPage("#results:not([data-state=busy])");
    for (const plot of document.querySelectorAll(".main .js-plotly-plot")) {
      await gpssm.saveFigure(plot, button.dataset.format);
    }
  });

  commands.saveExport = reporting(async (button) => {
    const { format } = button.dataset;
    const ofAllPanels = /csv|html/.test(format);
    if (ofAllPanels) gpssm.wantAllPanels();
    await waitForPage(ofAllPanels ? "[data-settled]" : "#results:not([data-state=busy])");
    const view = new URLSearchParams({ path: gpssm.page.path, query: gpssm.query() });
    const unfinished = document.querySelectorAll("[data-status=stale], [data-panel]:has([data-command=retry])");
    for (const { dataset } of unfinished) view.append("unfinished", dataset.panel);
    const file = await (await post(`export/${format}`, view)).blob();
    const link = document.createElement("a");
    Object.assign(link, { href: URL.createObjectURL(file), download: fileName(`.${format}`) });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
    const partial = ofAllPanels && document.querySelector("[data-command=retry]");
    gpssm.toast(`Saved ${link.download}${partial ? ", without the unfinished panels" : ""}`);
  });

  const viewFile = document.getElementById("view-file");
  commands.chooseView = () => viewFile.click();
  viewFile.addEventListener("change", reporting(async () => {
    const [file] = viewFile.files;
    viewFile.value = "";
    const opened = await (await post("open", file, { "X-Uploads": gpssm.recentUploads().join(" ") })).json();
    if (opened.upload) gpssm.rememberUpload(opened.upload);
    gpssm.navigate(gpssm.root + opened.link.slice(1));
  }));
})();
