// Asks the server for the view's panels, the main one first.
(() => {
  const { callbacks, commands } = gpssm;
  // The slower panels load once a slider has been still for this long.
  const REST_MS = 250;
  // With no word from the server for this long, ask whether it is still there.
  const SILENCE_MS = 3000;
  const HEALTH_MS = 15000;
  const MOST_SILENCES = 20;
  // A job that kills its worker must not be sent to every other worker in turn.
  const MOST_LOSSES = 2;
  const NO_ANSWER = "The server is not answering.";

  const state = {
    /**
     * The one thing awaited: a reply, a background job, the next page, a scroll, or nothing. Each
     * change makes a new object, so a late answer can tell that its turn is over.
     * @type {{ kind: "reply" | "job" | "page" | "scroll" | "nothing", request?: PanelRequest, outdated?: boolean }}
     */
    awaited: { kind: "nothing" },
    timer: null, // what happens next if nothing else does
    panels: [], // those still to be drawn
    form: null, // the signature of the controls on screen
    likelyNext: null, // the query that the slider in use would give next
    gesture: false, // whether a slider or a drag made this view
    wantsAll: false, // even the panels that are far from the screen
    tickets: 0,
    silences: 0,
    losses: 0,
  };

  const send = (store, data) => dash_clientside.set_props(store, { data });
  const isMain = (panel) => panel === gpssm.page.panels[0];
  const awaits = (kind) => state.awaited.kind === kind;

  function schedule(action, delay) {
    clearTimeout(state.timer);
    state.timer = action && setTimeout(action, delay);
  }

  function expect(kind, request) {
    schedule(["nothing", "scroll"].includes(kind) ? null : afterSilence, SILENCE_MS);
    return (state.awaited = { kind, request });
  }

  function dropAll() {
    if (awaits("job")) send("job-cancel", ++state.tickets);
    state.silences = 0;
    expect("nothing");
  }

  function ask() {
    const panel = state.panels.find((each) => isMain(each) || state.wantsAll || gpssm.panels.isNear(each));
    if (!panel) return expect("scroll");
    const request = { path: gpssm.page.path, query: gpssm.query(), panel };
    const turn = expect("reply", request);
    gpssm.replies[isMain(request.panel) ? "main" : "other"]({ ...request, form: state.form }).then(
      (reply) => state.awaited === turn && receive(reply, turn).catch(cannotDraw),
      () => state.awaited === turn && giveUp(NO_ANSWER),
    );
  }

  const resume = () => awaits("scroll") && ask();
  addEventListener("scroll", resume, { passive: true });
  addEventListener("resize", resume);
  gpssm.wantAllPanels = () => {
    state.wantsAll = true;
    resume();
  };
  // The Tab key would pass over a panel that has nothing in it yet.
  document.addEventListener("keydown", ({ key }) => key === "Tab" && gpssm.wantAllPanels());
  addEventListener("beforeprint", gpssm.wantAllPanels);

  gpssm.leave = () => {
    dropAll();
    gpssm.panels.markBusy();
    expect("page");
  };

  gpssm.refresh = ({ redrawControls = false, gesture = false, next = null } = {}) => {
    // The address is already the next page's, so only loading that can honour it.
    if (awaits("page")) return state.timer || location.reload();
    Object.assign(state, { gesture, likelyNext: next, panels: [...gpssm.page.panels], silences: 0, losses: 0 });
    if (redrawControls) state.form = null;
    gpssm.panels.markBusy();
    // One request at a time: a drag then draws as fast as the server answers, and never lags.
    if (awaits("reply") && isMain(state.awaited.request.panel)) {
      state.awaited.outdated = true;
    } else {
      dropAll();
      ask();
    }
  };

  // On a first visit the main figure does not wait for Dash, which then asks for it in the usual way.
  gpssm.drawAhead = async (path, panel, frames) => {
    gpssm.panels.setUp(frames);
    // Its buttons need the page's description.
    document.getElementById("results").inert = true;
    const turn = state.awaited;
    const { answer } = await gpssm.replies.other({ path, panel, query: gpssm.query() }).catch(() => ({ answer: null }));
    if (!answer?.figures || state.awaited !== turn) return;
    document.querySelector(".panel.main").dataset.status = "ready";
    await gpssm.panels.show(panel, answer);
  };

  callbacks.onPage = (page) => {
    dropAll();
    gpssm.replies.forget();
    gpssm.page = { follows: {}, ...page };
    document.body.dataset.path = page.path;
    Object.assign(state, { form: page.form, wantsAll: false });
    gpssm.updateNavigation();
    if (page.onward) location.replace(page.onward);
    gpssm.panels.setUp(page.frames);
    if (page.panels) {
      gpssm.refresh();
      gpssm.watchControls();
    }
    return dash_clientside.no_update;
  };

  /** @param {PanelReply} reply */
  async function receive(reply, turn) {
    const { request } = turn;
    schedule(null);
    if (reply.left && !turn.outdated) gpssm.page.left = reply.left;
    // In a drag, the server works on the next step while this one is drawn.
    if (turn.outdated) ask();
    else if (state.likelyNext && isMain(request.panel) && !reply.controls) {
      gpssm.replies.lookAhead({ ...request, query: state.likelyNext, form: state.form });
    }
    if (reply.answer && !(turn.outdated && reply.answer.error)) {
      await gpssm.panels.show(request.panel, reply.answer);
    }
    if (state.awaited !== turn) return;
    if (turn.outdated) return ask();
    expect("nothing");
    if (reply.problems && gpssm.clearOutgrown(reply.problems.map(({ key }) => key))) return;
    if (reply.controls) {
      state.form = reply.form;
      dash_clientside.set_props("controls", { children: reply.controls });
    }
    if (reply.problems) {
      gpssm.panels.refuse(reply.problems);
      return finish(gpssm.page.panels[0], { error: reply.problems[0].message });
    }
    if (reply.panels) {
      gpssm.panels.keepOnly(reply.panels);
      state.panels = state.panels.filter((panel) => reply.panels.includes(panel));
    }
    if (reply.answer) return finish(request.panel, reply.answer);
    gpssm.panels.showProgress(request.panel, { activity: "Working" });
    startJob(request);
  }

  function startJob(request) {
    send("job", expect("job", { ...request, ticket: ++state.tickets }).request);
  }

  function finish(panel, answer) {
    state.losses = 0;
    gpssm.panels.markDone(panel, answer);
    const wanted = (other) => !(answer.error && isMain(panel)) || gpssm.page.standing.includes(other);
    state.panels = state.panels.filter((other) => other !== panel && wanted(other));
    if (state.panels.length) schedule(ask, isMain(panel) && state.gesture ? REST_MS : 0);
    else gpssm.panels.markSettled();
  }

  callbacks.onJobProgress = (progress) => {
    if (!progress) return;
    const { request } = state.awaited;
    // A job given up before the server had named it is still being polled. Dash can only end all
    // of a tab's jobs at once, which it also does when it sends a new one.
    if (!awaits("job")) return send("job-cancel", ++state.tickets);
    if (progress.ticket !== request.ticket) return startJob(request);
    state.silences = 0;
    // Dash reads this before each poll, and has no public way to change it.
    window.store.getState().graphs.inputMap.job.data[0].background.interval = progress.interval;
    gpssm.panels.showProgress(request.panel, progress);
    schedule(afterSilence, SILENCE_MS);
  };

  callbacks.onJobReply = (reply) => {
    const { request } = state.awaited;
    if (!awaits("job") || reply?.ticket !== request.ticket) return;
    // A hidden tab may poll too seldom to keep its job, which is no fault of the job.
    if (reply.answer.lost && (document.hidden || ++state.losses < MOST_LOSSES)) return ask();
    const turn = expect("nothing", request);
    gpssm.panels
      .show(request.panel, reply.answer)
      .then(() => state.awaited === turn && finish(request.panel, reply.answer))
      .catch(cannotDraw);
  };

  function giveUp(error) {
    const panel = awaits("page") ? gpssm.page.panels?.[0] : (state.awaited.request?.panel ?? state.panels[0]);
    if (awaits("page")) schedule(null);
    else dropAll();
    if (!panel) return awaits("page") && gpssm.toast(error);
    const answer = { error, retry: true };
    gpssm.panels.show(panel, answer);
    gpssm.panels.markDone(panel, answer);
    gpssm.panels.markSettled();
  }

  function cannotDraw(error) {
    giveUp("The browser could not draw this.");
    throw error;
  }

  // A server whose store is down still answers, with the reason. A proxy's error page is no JSON.
  const isAlive = () =>
    fetch(`${gpssm.root}health`, { signal: AbortSignal.timeout(HEALTH_MS) })
      .then((response) => response.json())
      .then(Boolean, () => false);

  async function afterSilence() {
    const { timer } = state;
    const alive = await isAlive();
    if (timer !== state.timer) return;
    if (!alive || ++state.silences > MOST_SILENCES) return giveUp(NO_ANSWER);
    // A silent job is no longer being polled. A silent request is only slow: a lost one fails.
    if (awaits("job")) startJob(state.awaited.request);
    else if (awaits("page") && state.silences === 3) location.reload();
    else schedule(afterSilence, SILENCE_MS);
  }

  commands.cancel = () => giveUp("Cancelled.");
  commands.retry = () => gpssm.refresh();
})();
