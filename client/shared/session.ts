import * as vscode from 'vscode';
import { connect, findContext, readKubeconfig, type Connection } from '../../cluster/kube';
import { sharedStores, WatchedRuns } from '../../cluster/runs';
import { readArguments, tableOf, type ArgumentsOf, type CommandName } from '../../core/arguments';
import type { Host } from '../host';
import type { Handler, ViewSlot } from '../lazy';
import { argumentsOf, mayPrompt, optionalText, type Arguments } from './arguments';
import { showLogin } from './login';
import { showError } from './notify';

export interface Scope {
  context: string;
  namespace: string;
}

const CHOICE = 'headroom.scope';

/** A menu passes its file or its row, of which the command takes what it has a use for. */
function fromMenu(name: CommandName, given: unknown): Arguments | undefined {
  const offered = given instanceof vscode.Uri ? { uri: given.toString() } : argumentsOf(given);
  const isRow = 'look' in offered || 'icon' in offered;
  if (!isRow && !(given instanceof vscode.Uri)) return undefined;
  return Object.fromEntries(Object.entries(offered).filter(([key]) => key in tableOf(name)));
}

/** What the cluster features share. */
export class Session {
  readonly handlers = new Map<string, Handler>();
  private readonly connections = new Map<string, { settings: string; connection: Connection }>();
  private readonly opened: Connection[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  private chosen?: Scope;

  /** The context or namespace in the status bar has changed. */
  readonly onDidChange = this.changed.event;

  /** The runs started, opened or stopped here, until they are dismissed. */
  readonly watched = new WatchedRuns();

  /** The runs of a namespace, on watches that all its listeners share. */
  readonly runs = sharedStores();

  constructor(
    readonly host: Host,
    private readonly views: Map<string, ViewSlot>,
  ) {
    this.own(this.changed);
    this.own(this.watched);
    this.own({ dispose: () => this.opened.forEach((connection) => connection.close()) });
  }

  /** Disposes of something when the extension ends. */
  own<T extends { dispose(): unknown }>(disposable: T): T {
    this.host.context.subscriptions.push(disposable);
    return disposable;
  }

  /** What the status bar shows. Throws a `ClusterError` when the kubeconfig offers nothing. */
  current(): Scope {
    if (this.chosen) return this.chosen;
    // Fixed from here on, so that `kubectl config use-context` in a terminal cannot redirect a command unseen.
    const scope = this.defaultScope();
    this.chosen = scope;
    queueMicrotask(() => this.changed.fire());
    return scope;
  }

  /** The status bar's scope, if one has been settled. Reads nothing. */
  get settled(): Scope | undefined {
    return this.chosen;
  }

  /** Takes the namespace last chosen for that context, unless one is given. */
  select(context: string, namespace?: string): void {
    if (namespace) void this.host.context.workspaceState.update(`${CHOICE}.${context}`, namespace);
    this.chosen = namespace ? { context, namespace } : this.defaultScope(context);
    this.changed.fire();
  }

  /** A context with the namespace last chosen for it in this workspace, or else its own. */
  private defaultScope(context?: string): Scope {
    const { name, namespace } = findContext(readKubeconfig(), context);
    return { context: name, namespace: this.host.context.workspaceState.get(`${CHOICE}.${name}`, namespace) };
  }

  /** The `context` and `namespace` of a command's argument, with their defaults. */
  scopeOf(args: Arguments): Scope {
    const context = optionalText(args, 'context');
    const scope = context && context !== this.chosen?.context ? this.defaultScope(context) : this.current();
    return { context: scope.context, namespace: optionalText(args, 'namespace') ?? scope.namespace };
  }

  /** Take one connection for a whole operation. It is shared, so do not close it. */
  connect(context = this.current().context): Connection {
    const settings = JSON.stringify(findContext(readKubeconfig(), context));
    const known = this.connections.get(context);
    if (known?.settings === settings) return known.connection;
    // An earlier connection stays open for the operations that hold it.
    const connection = connect(context, process.env, { onLogin: (login) => void showLogin(login) });
    this.opened.push(connection);
    this.connections.set(context, { settings, connection });
    return connection;
  }

  /**
   * Handles a command of the manifest, whose arguments are in core/arguments.ts. A failure is shown as a notification,
   * or with `confirm: false` rejects.
   */
  command<Name extends CommandName>(id: `headroom.${Name}`, handler: (args: ArgumentsOf<Name>) => unknown): void {
    const name = id.slice('headroom.'.length) as Name;
    this.handlers.set(id, async (given) => {
      const args = fromMenu(name, given) ?? argumentsOf(given);
      for (const connection of this.opened) connection.logInAgain();
      try {
        return await handler(readArguments(name, args));
      } catch (error) {
        if (!mayPrompt(args)) throw error;
        showError(error);
        return undefined;
      }
    });
  }

  /** Fills a view of the manifest. Contact no cluster for it until it is `visible`, or its children are asked for. */
  view<T>(id: string, provider: vscode.TreeDataProvider<T>): vscode.TreeView<T> {
    const slot = this.views.get(id);
    if (!slot) throw new Error(`The manifest has no view ${id}.`);
    slot.provide(provider);
    return slot.view as vscode.TreeView<T>;
  }
}

/** Registers commands and views. It runs when any cluster code is first used, and so must contact nothing. */
export type Feature = (session: Session) => void;
