// An inspection in words, which a panel or a terminal only draws.

export interface Fact {
  label: string;
  value: string;
}

export interface VerdictView {
  id: string;
  /** Tells it from another verdict with the same id. */
  container?: string;
  severity: 'error' | 'warning' | 'info';
  message: string;
  evidence: string[];
  remedy: string;
}

export interface Plot {
  /** Time in milliseconds, and value. */
  points: [number, number][];
  from: number;
  to: number;
  top: number;
  limit?: number;
  /** The time that it covers, such as "2m". */
  span: string;
  /** The plot in words. */
  description: string;
}

export interface Gauge extends Fact {
  detail?: string;
  available: boolean;
  /** A verdict is about this figure. */
  alarm: boolean;
  plot?: Plot;
}

export interface ContainerView {
  name: string;
  state: string;
  source: string;
  /** Whether to show its figures until the reader decides otherwise. */
  open: boolean;
  gauges: Gauge[];
  facts: Fact[];
}

export interface View {
  title: string;
  subtitle: string;
  /** Says that what follows is not current. */
  banner?: string;
  verdicts: VerdictView[];
  /** Shown when there is no verdict. */
  quiet: string;
  facts: Fact[];
  notes: string[];
  /** Asks for leave to exec in a container whose memory use nothing else can show. */
  offerExec: boolean;
  containers: ContainerView[];
}
