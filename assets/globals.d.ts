// deno-lint-ignore-file no-var no-explicit-any
// What the scripts share, for the type check in `make test`. No browser loads this file.

type Changes = Record<string, string | number | null>;
type Remainders = Record<string, { after: string[]; text: string }>;
type Command = (button: Part, event?: MouseEvent) => unknown;

/** Made in gpssm_ui/views/shell.py. A page with no panels has only a path. */
interface PageDescription {
  path?: string;
  form?: string;
  frames?: string;
  onward?: string;
  panels?: string[];
  carried?: string[];
  follows: Record<string, string[]>;
  implies?: Changes;
  left?: Remainders;
  labels?: Record<string, string>;
  optional?: string[];
  ofStates?: string[];
  standing?: string[];
  nonce?: string;
}

/** The request and reply of gpssm_ui/server/routes/panel.py. */
interface PanelRequest {
  path: string;
  query: string;
  panel: string;
  form?: string;
  ticket?: number;
}
interface PanelReply {
  form?: string;
  left?: Remainders;
  controls?: unknown;
  problems?: Problem[];
  panels?: string[];
  answer?: Answer;
}
interface Problem {
  key: string;
  label: string;
  message: string;
}
interface Answer {
  above?: string;
  figures?: string;
  below?: string;
  chosen?: Record<string, string>;
  empty?: boolean;
  error?: string;
  retry?: boolean;
  resets?: { key: string; label: string }[];
  lost?: boolean;
}

interface Gpssm {
  // gpssm_ui/templates/index.html
  root: string;
  page: PageDescription;
  commands: Record<string, Command>;
  callbacks: Record<string, (data: any) => unknown>;
  // address.js
  query(): string;
  settings(): URLSearchParams;
  link(): string;
  edit(changes: Changes, how?: { fromControl?: boolean; gesture?: boolean; next?: Changes }): void;
  clearOutgrown(refused: string[]): boolean;
  navigate(address: string): void;
  openPage(path: string, changes: Changes, afresh?: boolean): void;
  updateNavigation(): void;
  // commands.js
  toast(message: string, undo?: string[][]): void;
  watchControls(): void;
  showChosen(panel: string, chosen: Record<string, string>): void;
  // data.js
  rememberUpload(receipt: { id: string; token: string; name: string }): void;
  recentUploads(): string[];
  // figures.js
  themed(json: string, source?: Element): any[];
  drawFigures(holder: Part, json: string): Promise<void>;
  redrawFigures(): void;
  // menu.js
  saveFigure(plot: Part, format: string): Promise<unknown>;
  // panels.js
  panels: {
    setUp(markup?: string): void;
    markBusy(): void;
    markDone(panel: string, answer: Answer): void;
    markSettled(): void;
    isNear(panel: string): boolean;
    keepOnly(panels: string[]): void;
    show(panel: string, answer: Answer): Promise<void>;
    showProgress(panel: string, progress: { activity: string; fraction?: number }): void;
    refuse(problems: Problem[]): void;
  };
  // pointing.js
  pixelsOf(plot: Part, columns: number[][]): number[][];
  pointAt(plot: Part, event: MouseEvent, axes?: string[]): number[] | null;
  // replies.js
  replies: {
    forget(): void;
    main(request: PanelRequest): Promise<PanelReply>;
    other(request: PanelRequest): Promise<PanelReply>;
    lookAhead(request: PanelRequest): void;
  };
  // requests.js
  drawAhead(path: string, panel: string, frames: string): Promise<void>;
  leave(): void;
  refresh(how?: { redrawControls?: boolean; gesture?: boolean; next?: string }): void;
  wantAllPanels(): void;
  // rows.js
  fillTables(): void;
}

declare var gpssm: Partial<Gpssm>;
declare var dash_clientside: any;
declare var dash_component_api: any;
declare var store: any;
declare var Plotly: any;

/**
 * An element found by a selector or an event. Its tag is known only to the page's markup, so it
 * may have the properties of any tag in use. A misspelt or misused property is still an error.
 */
interface Part extends HTMLElement, Pick<HTMLInputElement, InputProperty> {
  readonly children: HTMLCollectionOf<Part>;
  readonly parentElement: Part;
  sectionRowIndex: number;
  href: string;
  open: boolean;
  showModal(): void;
  // Plotly's.
  data: any[];
  layout: any;
  _fullLayout: any;
  // Ours: what was last put into it, and its timers.
  json: string;
  markup: string;
  shown: string;
  timer: number;
}
type InputProperty = "value" | "defaultValue" | "placeholder" | "checked" | "files" | "select";
type OnPart<E> = E & { target: Part };

interface ParentNode {
  querySelector<K extends keyof HTMLElementTagNameMap>(tag: K): HTMLElementTagNameMap[K];
  querySelector(selectors: string): Part;
  querySelectorAll(selectors: string): NodeListOf<Part>;
}
interface Element {
  closest<K extends keyof HTMLElementTagNameMap>(tag: K): HTMLElementTagNameMap[K];
  closest(selectors: string): Part;
}
interface HTMLElement {
  readonly children: HTMLCollectionOf<Part>;
  addEventListener<K extends keyof HTMLElementEventMap>(
    type: K,
    listener: (event: OnPart<HTMLElementEventMap[K]>) => unknown,
  ): void;
}
interface Document {
  getElementById(id: string): Part;
  addEventListener<K extends keyof DocumentEventMap>(
    type: K,
    listener: (event: OnPart<DocumentEventMap[K]>) => unknown,
    options?: boolean | AddEventListenerOptions,
  ): void;
}
