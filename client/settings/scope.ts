// The status bar item and its pickers. A choice made here is never written to the kubeconfig.
import * as vscode from 'vscode';
import { core, list, readKubeconfig } from '../../cluster/kube';
import { messageOf } from '../../core/base';
import { answer, askableText, noIcons } from '../shared';
import type { Feature, Scope, Session } from '../shared/session';

const NAMESPACE = /^[a-z\d]([-a-z\d]{0,61}[a-z\d])?$/;

export const registerScope: Feature = (session) => {
  const item = session.own(vscode.window.createStatusBarItem('headroom.scope', vscode.StatusBarAlignment.Left));
  item.name = 'Headroom Context and Namespace';
  item.command = 'headroom.selectScope';
  session.onDidChange(() => {
    const scope = session.settled;
    if (!scope) return;
    item.text = `$(server-environment) ${noIcons(`${scope.context} / ${scope.namespace}`)}`;
    item.tooltip = `Headroom uses context "${scope.context}" and namespace "${scope.namespace}". Click to change.`;
    item.show();
  });

  session.command('headroom.selectScope', async () => {
    const { context, namespace } = session.current();
    const choices = [
      { label: 'Select Namespace', description: namespace, command: 'headroom.selectNamespace' },
      { label: 'Select Context', description: noIcons(context), command: 'headroom.selectContext' },
    ];
    await vscode.commands.executeCommand((await answer(vscode.window.showQuickPick(choices))).command);
  });

  session.command('headroom.selectContext', async (args): Promise<Scope> => {
    const context = askableText(args, 'context') ?? (await pickContext(session));
    session.select(context);
    return session.current();
  });

  session.command('headroom.selectNamespace', async (args): Promise<Scope> => {
    const scope = session.scopeOf(args);
    const namespace = askableText(args, 'namespace') ?? (await answer(pickNamespace(session, scope)));
    if (!NAMESPACE.test(namespace)) throw new Error(`"${namespace}" is not a valid name for a namespace.`);
    session.select(scope.context, namespace);
    return session.current();
  });
};

async function pickContext(session: Session): Promise<string> {
  const choices = [...readKubeconfig().contexts].map(([name, { cluster = '' }]) => ({
    name,
    label: noIcons(name),
    description: name === session.settled?.context ? 'in use' : cluster === name ? '' : noIcons(cluster),
  }));
  const options = { title: 'Context', placeHolder: 'For Headroom only: the kubeconfig is not changed' };
  return (await answer(vscode.window.showQuickPick(choices, options))).name;
}

/** Any name can be typed, because many people may use a namespace but not list them. */
function pickNamespace(session: Session, { context, namespace }: Scope): Promise<string | undefined> {
  const connection = session.connect(context);
  const picker = vscode.window.createQuickPick();
  const closed = new AbortController();
  let names = [...new Set([namespace, connection.namespace])];
  const refresh = (): void => {
    const typed = NAMESPACE.test(picker.value) && !names.includes(picker.value);
    picker.items = [
      ...names.map((label) => ({ label, description: label === namespace ? 'in use' : '' })),
      ...(typed ? [{ label: picker.value, description: 'as typed' }] : []),
    ];
  };
  picker.title = `Namespace on ${context}`;
  picker.placeholder = 'Choose or type a namespace';
  picker.busy = true;
  picker.onDidChangeValue(refresh);
  refresh();
  picker.show();

  void list(connection, { resource: core('namespaces') }, { signal: closed.signal })
    .then(({ items }) => (names = [...new Set([namespace, ...items.map(({ metadata }) => metadata.name)])]))
    .catch((error) => (picker.placeholder = `Type a namespace. ${messageOf(error)}`))
    .finally(() => {
      picker.busy = false;
      refresh();
    });

  return new Promise((resolve) => {
    picker.onDidAccept(() => {
      if (!picker.selectedItems[0]) return;
      resolve(picker.selectedItems[0].label);
      picker.hide();
    });
    picker.onDidHide(() => {
      resolve(undefined);
      closed.abort();
      picker.dispose();
    });
  });
}
