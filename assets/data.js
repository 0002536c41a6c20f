// Uploading and deleting files. See gpssm_ui/views/data/routes.py.
(() => {
  const gpssm = (window.gpssm ??= {});
  const callbacks = ((window.dash_clientside ??= {}).gpssm ??= {});
  const commands = (gpssm.commands ??= {});
  const holder = () => document.getElementById("own-files");
  const part = (selector) => holder()?.querySelector(selector);

  // The receipts of this browser's uploads. Their delete tokens exist nowhere else.
  const receipts = () => JSON.parse(localStorage.getItem("uploads") ?? "[]");
  function keep(list) {
    localStorage.setItem("uploads", JSON.stringify(list));
    listFiles();
  }
  gpssm.rememberUpload = (receipt) => keep([receipt, ...receipts()]);
  // `gpssm FILE` hands its receipt over after a #, which a browser never sends to a server.
  const handed = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (handed.token && handed.name) {
    const id = new URLSearchParams(location.search).get("data");
    if (!receipts().some((own) => own.id === id)) gpssm.rememberUpload({ id, token: handed.token, name: handed.name });
    history.replaceState(history.state, "", location.pathname + location.search);
  }
  // As many as fit in a header.
  gpssm.recentUploads = () => receipts().slice(0, 100).map(({ id }) => id);

  function listFiles() {
    const item = ({ id, name }) => {
      const row = document.createElement("li");
      row.innerHTML = `<button class="link"></button><a download>Save</a>
        <button class="link" data-command="deleteFile">Delete</button>`;
      const [open, save, remove] = row.children;
      open.textContent = open.title = name;
      open.dataset.edit = JSON.stringify([["data", id]]);
      save.href = `${gpssm.root}files/${id}`;
      save.ariaLabel = `Save ${name}`;
      remove.dataset.id = id;
      remove.ariaLabel = `Delete ${name}`;
      return row;
    };
    part("ul")?.replaceChildren(...receipts().map(item));
  }

  function report(message, tone = "") {
    const note = part("[role=alert]");
    if (note) Object.assign(note, { textContent: message, className: message && `note ${tone}` });
  }

  async function call(path, options) {
    const response = await fetch(gpssm.root + path, options).catch(() => null);
    const failure = response ? `The server answered ${response.status}.` : "No answer from the server.";
    const answer = await response?.json().catch(() => null);
    return { status: response?.status, ...(answer ?? { error: `${failure} Try again.` }) };
  }

  async function upload(file) {
    const refuse = (reason) => report(`${file.name} was not loaded. ${reason}`, "error");
    const [size, limit] = [file.size / 2 ** 20, Number(holder().dataset.limit) / 2 ** 20];
    if (size > limit) return refuse(`It is ${size.toFixed(1)} MB, and the limit is ${limit} MB.`);
    report(`Reading ${file.name}…`);
    const { error, id, token, name } = await call(`files?name=${encodeURIComponent(file.name)}`, {
      method: "POST",
      headers: { "Content-Type": "application/octet-stream" },
      body: file,
    });
    if (error) return refuse(error);
    report("");
    gpssm.rememberUpload({ id, token, name });
    if (holder()) gpssm.edit({ data: id });
  }

  commands.upload = () => part("input").click();
  commands.typeSystem = () => gpssm.navigate(`${gpssm.root}equilibrium?system=typed`);

  commands.deleteFile = async (button) => {
    const { id, token, name } = receipts().find(({ id }) => id === button.dataset.id) ?? {};
    if (!id) return listFiles();
    if (!confirm(`Delete ${name} from the server? Links to it will stop working.`)) return;
    const headers = { "X-Delete-Token": token };
    const { error, status } = await call(`files/${id}`, { method: "DELETE", headers });
    if (error && status !== 404) return report(error, "error");
    keep(receipts().filter((receipt) => receipt.id !== id));
    gpssm.toast(`${name} is deleted`);
    if (gpssm.settings().get("data") === id) gpssm.edit({ data: null });
  };

  callbacks.onDataPage = () => {
    holder().innerHTML = `<input type="file" hidden><p role="alert"></p>
      <ul aria-label="Files that this browser uploaded"></ul>`;
    part("input").addEventListener("change", ({ target }) => {
      if (target.files.length) upload(target.files[0]);
      target.value = "";
    });
    listFiles();
    return dash_clientside.no_update;
  };

  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    document.addEventListener(type, (event) => {
      if (!holder() || !event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      document.querySelector(".upload").classList.toggle("ready", type === "dragover");
      if (type === "drop") upload(event.dataTransfer.files[0]);
    });
  }
})();
