// Asks the server for the view's panels, the main one first.
(() => {
  const gpssm = (window.gpssm ??= {});
  const callbacks = ((window.dash_clientside ??= {}).gpssm ??= {});
  // The slower panels wait until the hand has rested this long.
  const REST_MS = 250;
  // With no word from the server for this long, ask whether it is still there.
  const SILENCE_MS = 3000;
  const HEALTH_MS = 15000;
  const MOST_SILENCES = 20;
  // A job that kills its worker must not be sent to every other worker in turn.
  const MOST_LOSSES = 2;
  const NO_ANSWER = "The server is not answering.";

  gpssm.page = { follows: {} };
  let tickets = 0;
  let waiting = []; // panels still to be drawn
  let asked = null; // the one request in flight
  let job = null; // the one background job being polled
  let outdated = false; // whether the view has changed since `asked`
  let leaving = false; // whether the next page has been asked for
  let form = null; // signature of the controls on screen
  let likelyNext = null; // the query that the slider in use would give next
  let restTimer, silenceTimer, silences, losses;

  const send = (store, data) => dash_clientside.set_props(store, { data });
  const isMain = (panel) => panel === gpssm.page.panels[0];

  function ask() {
    outdated = false;
    asked = { path: gpssm.page.path, query: gpssm.query(), panel: waiting[0], ticket: ++tickets };
    const request = asked;
    const { path, query, panel } = request;
    gpssm.replies[isMain(panel) ? "main" : "other"]({ path, query, panel, form }).then(
      (reply) => asked === request && receive(reply, request).catch(cannotDraw),
      () => asked === request && giveUp(NO_ANSWER),
    );
    expectWord();
  }

  function stopWork() {
    clearTimeout(restTimer);
    if (job) send("job-cancel", ++tickets);
    job = null;
  }

  function dropAll() {
    stopWork();
    expectNothing();
    tickets++;
    asked = null;
    silences = 0;
  }

  gpssm.leave = () => {
    dropAll();
    leaving = true;
    waiting = [];
    gpssm.panels.markBusy();
    expectWord();
  };

  gpssm.refresh = ({ redrawControls = false, next = null } = {}) => {
    likelyNext = next;
    // The address is already the next page's, so only loading that can honour it.
    if (leaving) return silenceTimer || location.reload();
    stopWork();
    silences = losses = 0;
    waiting = [...gpssm.page.panels];
    if (redrawControls) form = null;
    gpssm.panels.markBusy();
    // One request at a time: a drag then draws as fast as the server answers, and never lags.
    if (!asked || !isMain(asked.panel)) ask();
    else outdated = true;
  };

  callbacks.onPage = (page) => {
    dropAll();
    leaving = false;
    gpssm.replies.forget();
    likelyNext = null;
    gpssm.page = { follows: {}, ...page };
    document.body.dataset.path = page.path;
    form = page.form;
    gpssm.updateNavigation();
    if (page.onward) location.replace(page.onward);
    if (page.panels) {
      gpssm.panels.setUp(page.frames);
      gpssm.refresh();
      gpssm.watchControls();
    }
    return dash_clientside.no_update;
  };

  async function receive(reply, request) {
    expectNothing();
    // In a drag, the server works on the next step while this one is drawn.
    if (outdated) ask();
    else if (likelyNext && isMain(request.panel) && !reply.controls) {
      gpssm.replies.lookAhead({ path: request.path, query: likelyNext, panel: request.panel, form });
    }
    if (reply.answer && (asked === request || !reply.answer.error)) {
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
    if (reply.panels) {
      gpssm.panels.keepOnly(reply.panels);
      waiting = waiting.filter((panel) => reply.panels.includes(panel));
    }
    if (reply.answer) return finish(request.panel, reply.answer);
    gpssm.panels.showProgress(request.panel, { activity: "Working" });
    startJob(request);
  }

  function startJob(request) {
    job = { ...request, ticket: ++tickets };
    send("job", job);
    expectWord();
  }

  function finish(panel, answer) {
    losses = 0;
    gpssm.panels.markDone(panel, answer);
    waiting = waiting.filter((other) => other !== panel);
    if (answer.error && isMain(panel)) waiting = [];
    if (!waiting.length) gpssm.panels.markSettled();
    else restTimer = setTimeout(ask, isMain(panel) ? REST_MS : 0);
  }

  callbacks.onJobProgress = (progress) => {
    if (!progress) return;
    if (progress.ticket !== job?.ticket) return dropStrayJob();
    silences = 0;
    // Dash reads this before each poll, and has no public way to change it.
    window.store.getState().graphs.inputMap.job.data[0].background.interval = progress.interval;
    gpssm.panels.showProgress(job.panel, progress);
    expectWord();
  };

  // A job given up before the server had named it is still being polled. Dash can only end all
  // of a tab's jobs at once, which it also does when it sends a new one.
  function dropStrayJob() {
    if (job) startJob(job);
    else send("job-cancel", Math.random());
  }

  callbacks.onJobReply = (reply) => {
    if (!job || reply?.ticket !== job.ticket) return;
    const { panel } = job;
    job = null;
    expectNothing();
    // A hidden tab may poll too seldom to keep its job, which is no fault of the job.
    if (reply.answer.lost && (document.hidden || ++losses < MOST_LOSSES)) ask();
    else drawJob(panel, reply.answer).catch(cannotDraw);
  };

  async function drawJob(panel, answer) {
    const ticket = tickets;
    await gpssm.panels.show(panel, answer);
    if (ticket === tickets) finish(panel, answer);
  }

  function giveUp(error) {
    const panel = leaving ? gpssm.page.panels?.[0] : waiting[0];
    dropAll();
    if (!panel) return leaving && gpssm.toast(error);
    const answer = { error, retry: true };
    gpssm.panels.show(panel, answer);
    gpssm.panels.markDone(panel, answer);
    gpssm.panels.markSettled();
  }

  function cannotDraw(error) {
    giveUp("The browser could not draw this.");
    throw error;
  }

  function expectNothing() {
    clearTimeout(silenceTimer);
    silenceTimer = null;
  }

  function expectWord() {
    clearTimeout(silenceTimer);
    silenceTimer = setTimeout(afterSilence, SILENCE_MS);
  }

  // A server whose store is down still answers, with the reason. A proxy's error page is no JSON.
  const isAlive = () =>
    fetch(`${gpssm.root}health`, { signal: AbortSignal.timeout(HEALTH_MS) })
      .then((response) => response.json())
      .then(Boolean, () => false);

  async function afterSilence() {
    const timer = silenceTimer;
    const alive = await isAlive();
    if (timer !== silenceTimer) return;
    if (!alive || ++silences > MOST_SILENCES) return giveUp(NO_ANSWER);
    // A silent job is no longer being polled. A silent request is only slow: a lost one fails.
    if (job) startJob(job);
    else if (leaving && silences === 3) location.reload();
    else expectWord();
  }

  Object.assign((gpssm.commands ??= {}), {
    cancel: () => giveUp("Cancelled."),
    retry: () => gpssm.refresh(),
  });
})();
