/** Where a run's pods may go, as far as the run itself says before they exist. */
import type { Pod } from '../base';

export type PodPlacement = Partial<
  Pick<Pod['spec'], 'nodeName' | 'nodeSelector' | 'affinity' | 'tolerations' | 'volumes' | 'containers'>
>;

/** The pods of one pipeline task or template. */
export interface Placement {
  spec: PodPlacement;
  /** Its `template` in a `WorkId`. Left out if it may be called again after its tasks have ended. */
  template?: string;
  /** It may have volumes that `spec` lacks: those of a definition not yet read, or claims made for the run. */
  partial?: boolean;
  /** The nodes that its pods have been on, where the run records them. The pods may be gone. */
  ranOn?: string[];
}
