// Stands in for the cluster commands and views, so that activation loads none of their code.
import { createRequire } from 'node:module';
import * as vscode from 'vscode';
import type { Host } from './host';

export type Handler = (...args: unknown[]) => unknown;

/** A view of the manifest, which shows nothing until it is given a provider. */
export interface ViewSlot {
  view: vscode.TreeView<unknown>;
  provide(provider: vscode.TreeDataProvider<unknown>): void;
}

/** What dist/cluster.js exports. It returns the handlers by command id. */
export type Start = (host: Host, views: Map<string, ViewSlot>) => Map<string, Handler>;

interface Manifest {
  contributes: {
    commands?: { command: string; enablement?: string; bundle?: string }[];
    views?: { headroom?: { id: string }[] };
  };
}

/**
 * A command of the manifest is served from dist/cluster.js if its `enablement` asks for `isWorkspaceTrusted`, or, for
 * one that touches no cluster, if it has `"bundle": "cluster"`. So is every view in the `headroom` container.
 */
export function registerCluster(host: Host): void {
  const { context } = host;
  const { commands = [], views } = (context.extension.packageJSON as Manifest).contributes;
  const slots = new Map<string, ViewSlot>();
  let handlers: Map<string, Handler> | undefined;

  const load = (): Map<string, Handler> => {
    const bundle = context.asAbsolutePath('dist/cluster.js');
    return (handlers ??= (createRequire(bundle)(bundle) as { start: Start }).start(host, slots));
  };

  for (const { command, enablement, bundle } of commands) {
    const needsTrust = enablement?.includes('isWorkspaceTrusted');
    if (!needsTrust && bundle !== 'cluster') continue;
    const stub: Handler = (...args) => {
      // Enablement only greys a command out: a task or another extension can still call it.
      if (needsTrust && !vscode.workspace.isTrusted) throw new Error('Cluster commands need a trusted workspace.');
      const handler = load().get(command);
      if (!handler) throw new Error(`Nothing handles ${command}.`);
      return handler(...args);
    };
    context.subscriptions.push(vscode.commands.registerCommand(command, stub));
  }
  for (const { id } of views?.headroom ?? []) slots.set(id, createSlot(id, load, context.subscriptions));
}

function createSlot(id: string, load: () => void, subscriptions: vscode.Disposable[]): ViewSlot {
  const changed = new vscode.EventEmitter<unknown>();
  let real: vscode.TreeDataProvider<unknown> | undefined;
  const treeDataProvider: vscode.TreeDataProvider<unknown> = {
    onDidChangeTreeData: changed.event,
    // The editor asks only once the view is on screen.
    getChildren: (element) => {
      if (!vscode.workspace.isTrusted) return [];
      load();
      return real?.getChildren(element);
    },
    getTreeItem: (element) => real!.getTreeItem(element),
    getParent: (element) => real?.getParent?.(element),
  };
  const view = vscode.window.createTreeView(id, { treeDataProvider, showCollapseAll: true });
  const onTrust = vscode.workspace.onDidGrantWorkspaceTrust(() => changed.fire(undefined));
  subscriptions.push(view, changed, onTrust);
  return {
    view,
    provide: (provider) => {
      real = provider;
      provider.onDidChangeTreeData?.((element) => changed.fire(element), undefined, subscriptions);
    },
  };
}
