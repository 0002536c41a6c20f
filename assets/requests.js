// Asks the server for the view's panels, the main one first. See gpssm_ui/callbacks.py.
(() => {
  const gpssm = (window.gpssm ??= {});
  const callbacks = ((window.dash_clientside ??= {}).gpssm ??= {});
  // The slower panels wait until the hand has rested this long.
  const REST_MS = 250;
  // With no word from the server for this long, ask whether it is still there.
  const SILENCE_MS = 3000;
  const MOST_SILENCES = 10;

  gpssm.page = { follows: {} };
  let tickets = 0;
  let waiting = []; // panels still to be drawn
  let asked = null; // the one request in flight
  let job = null; // the one background job being polled
  let outdated = false; // whether the view has changed since `asked`
  let form = null; // signature of the controls on screen
  let restTimer, silenceTimer, silences;

  const send = (store, data) => dash_clientside.set_props(store, { data });
  const isMain = (panel) => panel === gpssm.page.panels[0];

  function ask() {
    outdated = false;
    asked = { path: gpssm.page.path, query: gpssm.query(), panel: waiting[0], ticket: ++tickets };
    send("request", { ...asked, form });
    expectWord();
  }

  function stopWork() {
    clearTimeout(restTimer);
    if (job) send("job-cancel", ++tickets);
    job = null;
  }

  gpssm.leave = () => {
    stopWork();
    clearTimeout(silenceTimer);
    tickets++;
    asked = null;
    waiting = [];
    gpssm.panels.markBusy();
  };

  gpssm.refresh = ({ redrawControls = false } = {}) => {
    stopWork();
    silences = 0;
    waiting = [...gpssm.page.panels];
    if (redrawControls) form = null;
    gpssm.panels.markBusy();
    // One request at a time: a drag then draws as fast as the server answers, and never lags.
    if (!asked || !isMain(asked.panel)) ask();
    else outdated = true;
  };

  callbacks.onPage = (page) => {
    gpssm.leave();
    gpssm.page = { follows: {}, ...page };
    document.body.dataset.path = page.path;
    form = page.form;
    gpssm.updateNavigation();
    if (page.panels) {
      gpssm.refresh();
      gpssm.watchControls();
    }
    return dash_clientside.no_update;
  };

  callbacks.onReply = (reply) => {
    if (asked && reply?.ticket === asked.ticket) receive(reply, asked);
  };

  async function receive(reply, request) {
    clearTimeout(silenceTimer);
    if (reply.answer && !(outdated && reply.answer.error)) {
      await gpssm.panels.show(request.panel, reply.answer);
    }
    if (asked !== request) return;
    asked = null;
    if (outdated) return ask();
    if (reply.controls) {
      form = reply.form;
      dash_clientside.set_props("controls", { children: reply.controls });
    }
    if (reply.problems) return gpssm.panels.refuse(reply.problems);
    gpssm.panels.keepOnly(reply.panels);
    waiting = waiting.filter((panel) => reply.panels.includes(panel));
    if (reply.answer) finish(request.panel, reply.answer);
    else startJob(request);
  }

  function startJob(request) {
    gpssm.panels.showProgress(request.panel, { activity: "Working" });
    job = request;
    send("job", job);
    expectWord();
  }

  function finish(panel, answer) {
    gpssm.panels.markDone(panel, answer);
    waiting = waiting.filter((other) => other !== panel);
    if (answer.error && isMain(panel)) waiting = [];
    if (!waiting.length) gpssm.panels.markSettled();
    else restTimer = setTimeout(ask, isMain(panel) ? REST_MS : 0);
  }

  callbacks.onJobProgress = (progress) => {
    if (!job || !progress) return;
    silences = 0;
    gpssm.panels.showProgress(job.panel, progress);
    expectWord();
  };

  callbacks.onJobReply = (reply) => {
    // A job is shared, so its reply may carry another client's ticket.
    const same = (part) => reply?.job[part] === job[part];
    if (job && ["path", "query", "panel"].every(same)) drawJob(job.panel, reply.answer);
  };

  async function drawJob(panel, answer) {
    const ticket = tickets;
    job = null;
    clearTimeout(silenceTimer);
    await gpssm.panels.show(panel, answer);
    if (ticket === tickets) finish(panel, answer);
  }

  function giveUp(error) {
    const [panel] = waiting;
    stopWork();
    clearTimeout(silenceTimer);
    asked = null;
    if (!panel) return;
    const answer = { error, retry: true };
    gpssm.panels.show(panel, answer);
    gpssm.panels.markDone(panel, answer);
    gpssm.panels.markSettled();
  }

  function expectWord() {
    clearTimeout(silenceTimer);
    silenceTimer = setTimeout(afterSilence, SILENCE_MS);
  }

  async function afterSilence() {
    const ticket = tickets;
    const alive = await fetch(`${gpssm.root}health`, { signal: AbortSignal.timeout(15000) }).then(
      (response) => response.ok,
      () => false,
    );
    if (ticket !== tickets || !(asked || job)) return;
    if (!alive || ++silences > MOST_SILENCES) return giveUp("The server is not answering.");
    // A silent job was lost or has been stopped. A silent request may only be slow.
    if (job || silences % 3 === 0) {
      stopWork();
      ask();
    } else expectWord();
  }

  Object.assign((gpssm.commands ??= {}), {
    cancel: () => giveUp("Cancelled."),
    retry: () => gpssm.refresh(),
  });
})();
