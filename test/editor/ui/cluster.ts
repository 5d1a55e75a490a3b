import { describeCluster, type ClusterNeeds, type ClusterUse } from '../../support/cluster-vitest';
import type { Editor, EditorOptions } from '../harness/driver';
import { describeEditor } from './support';

/** A `describe` whose tests share one editor, with the test cluster as its current context. */
export function describeEditorOnCluster(
  title: string,
  { nodes, ...options }: EditorOptions & ClusterNeeds,
  tests: (editor: () => Editor, cluster: () => ClusterUse) => void,
): void {
  describeCluster(title, { nodes }, (cluster) => {
    // Read when the editor starts, by which time the cluster is up.
    const env = {
      get KUBECONFIG(): string {
        return cluster().kubeconfig;
      },
    };
    describeEditor('in the editor', { env, ...options }, (editor) => tests(editor, cluster));
  });
}
