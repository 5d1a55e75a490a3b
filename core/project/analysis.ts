/** One resource, judged together with all that it refers to. */
import { derive, type Derived } from '../budget';
import { engineOf } from '../engines';
import { hasPast, observerOf, type History } from '../history';
import { bySeverity, code, isAboutNames } from '../model';
import type { Finding, LimitRange, Plan, Planner, Reference, Resolution, Resource } from '../model';
import type { Others, RuleId, Settings, Use } from '../model';
import { spanKey, type Span } from '../yaml';
import type { Premise } from './defaults';
import type { Topic } from './kustomize';

/** The rules sit above the project, so they are passed in. */
export type Judge = (plan: Plan, root: Derived) => Finding[];

export interface Context {
  settings: Settings;
  premises: Premise[];
  judge: Judge;
  history: History;
  resolve(reference: Reference, from: Resource): Resolution;
  isPatched(resource: Resource, topic: Topic): boolean;
  limitRanges: LimitRange[];
  others: Others;
}

export interface Link {
  reference: Reference;
  resolution: Resolution;
}

export interface Budget {
  plan: Plan;
  root: Derived;
}

export interface Analysis {
  subject: Resource;
  /** An ambiguous reference is unknown in these. */
  budgets: Budget[];
  links: Link[];
  /** The names that it uses of the definitions that it refers to. They are worked out anew each time. */
  uses: () => Use[];
  findings: Claim[];
  /** Present if overlays or triggers make the resource in more than the one way in which it is written. */
  variant?: Variant;
  /** The resource as it is written, if `subject` is a copy that was patched or filled in, or sees one that was. */
  original?: Resource;
  /** What is wrong as it is written, but is overwritten in every overlay. */
  mended?: Finding[];
}

export interface Variant {
  /** Such as "in the overlay `prod`". Empty for one that is hidden. */
  label: string;
  /** The folders of the overlays that it holds for. */
  overlays: string[];
  /** Where the patches and values that make it are written. */
  places: Span[];
  /** No overlay or trigger makes it so, and so its budgets are not shown. */
  isHidden: boolean;
}

/** Whether both can be on one cluster. */
export const coexist = ({ variant: a }: Analysis, { variant: b }: Analysis): boolean =>
  !a?.overlays.length || !b?.overlays.length || a.overlays.some((folder) => b.overlays.includes(folder));

/** A finding, with the plan that gave rise to it. */
export type Claim = Finding & {
  plan?: Plan;
  /** Where it is written, for the copy that a run's file shows. */
  cause?: Span;
  /** The binding or patch that brings it about, whose file shows it too. */
  givenAt?: Span[];
  /** The message without the sentence that names its run. */
  bareMessage?: string;
};

/** Those of the analyses that the findings come from. */
export function sourcesOf(findings: Claim[], analyses: Analysis[]): Analysis[] {
  const plans = new Set(findings.map(({ plan }) => plan));
  return analyses.filter((analysis) => analysis.findings.some(({ plan }) => plans.has(plan)));
}

/** The most times that a resource is planned again to try the candidates of ambiguous references. */
const MAX_VARIANTS = 32;

type Choices = Map<string, Resource>;

export function analyse(context: Context, subject: Resource): Analysis {
  const analysis = analyseHedged(context, subject, new Map());
  return { ...analysis, findings: withCommonFindings(context, analysis, new Map(), new Set(), { left: MAX_VARIANTS }) };
}

/** The same analysis without its derivations, which are most of its memory. They are redone if anything asks for them. */
export function onDemand(context: Context, analysis: Analysis): Analysis {
  const { subject } = analysis;
  let whole: Analysis | undefined;
  const redo = (): Analysis => (whole ??= analyseWith(context, subject, new Map()));
  return {
    ...analysis,
    get budgets() {
      return redo().budgets;
    },
  };
}

const choose = (resolution: Resolution, target: Resource | undefined): Resolution =>
  target ? { target, isFetched: resolution.isFetched } : resolution;

const usesOf = (context: Context, subject: Resource) => (): Use[] => {
  const uses: Use[] = [];
  analyseWith(context, subject, new Map(), (use) => uses.push(use));
  return uses;
};

function analyseWith(
  context: Context,
  subject: Resource,
  choices: Choices,
  use: Planner['use'] = () => undefined,
): Analysis {
  const links = new Map<string, Link>();
  const reported: Finding[] = [];
  const planner: Planner = {
    settings: context.settings,
    hasPast: hasPast(context.history, subject),
    limitRanges: context.limitRanges,
    others: context.others,
    report: (found) => reported.push(found),
    use,
    resolve<T extends Resource>(reference: Reference, from: Resource) {
      const target = choices.get(spanKey(reference.span));
      // Through a merge key, two references can share the place of their name.
      const key = `${spanKey(reference.span)} ${reference.via === 'name' && reference.mapping?.start}`;
      const link = links.get(key) ?? { reference, resolution: choose(context.resolve(reference, from), target) };
      links.set(key, link);
      return link.resolution as Resolution<T>;
    },
  };
  const { files } = engineOf(subject.kind);
  const plans = files.plan(planner, subject);
  if (!choices.size) files.checkAcross(planner, subject);
  const budgets = plans.map((plan) => ({
    plan,
    root: derive(plan.root, observerOf(context.history, plan, subject.namespace)),
  }));
  const findings: Claim[] = [
    ...reported.map((found) => ({ ...found, plan: plans[0] })),
    ...budgets.flatMap(({ plan, root }) => context.judge(plan, root).map((found) => ({ ...found, plan }))),
  ];
  return { subject, budgets, links: [...links.values()], uses: usesOf(context, subject), findings };
}

const PATCHED = 'A Kustomize patch may change this: check the rendered output with `headroom lint -`.';
const FETCHED = 'This reads the working tree, which may differ from the revision that the cluster fetches.';

const MEMORY_RULES: RuleId[] = ['invalid-resources', 'memory-overrun', 'tight-memory'];
export const topicOf = (found: Finding): Topic =>
  isAboutNames(found) ? 'names' : MEMORY_RULES.includes(found.rule) ? 'memory' : 'time';

/** A finding that would be otherwise without a default names it, and is at most a warning if that is only assumed. */
function withPremises(context: Context, subject: Resource, choices: Choices): Analysis {
  const analysis = analyseWith(context, subject, choices);
  const key = ({ rule, span, message }: Finding): string => `${rule} ${spanKey(span)} ${message}`;
  const keys = analysis.findings.map(key);
  let { findings } = analysis;
  for (const { key: setting, sentence, span } of findings.length ? context.premises : []) {
    const settings = { ...context.settings, [setting]: undefined };
    const without = new Set(analyseWith({ ...context, settings }, subject, choices).findings.map(key));
    findings = findings.map((found, index) =>
      without.has(keys[index]!) || isAboutNames(found)
        ? found
        : {
            ...found,
            severity: span && found.severity === 'error' ? 'warning' : found.severity,
            message: `${found.message} ${sentence}`,
            related: span ? [...found.related, { span, message: 'The defaults.' }] : found.related,
          },
    );
  }
  return { ...analysis, findings };
}

/** What we read is not always what the cluster will get. A finding that needs such a definition is lowered. */
function analyseHedged(context: Context, subject: Resource, choices: Choices): Analysis {
  const analysis = withPremises(context, subject, choices);
  const isFetched = ({ resolution }: Link): boolean => resolution.isFetched === true && resolution.target !== undefined;
  const key = ({ rule, span, severity }: Finding): string => `${rule} ${severity} ${spanKey(span)}`;
  const needs = (isDoubtful: (link: Link) => boolean): ((found: Finding) => boolean) => {
    if (!analysis.findings.length || !analysis.links.some(isDoubtful)) return () => false;
    const resolve: Context['resolve'] = (reference, from) => {
      const resolution = context.resolve(reference, from);
      return isDoubtful({ reference, resolution }) ? { why: 'it may differ' } : resolution;
    };
    const without = new Set(analyseWith({ ...context, resolve }, subject, choices).findings.map(key));
    return (found) => !without.has(key(found));
  };

  const needsPatched = (topic: Topic): ((found: Finding) => boolean) =>
    context.isPatched(subject, topic)
      ? () => true
      : needs(({ resolution: { target } }) => target !== undefined && context.isPatched(target, topic));
  const patched = { time: needsPatched('time'), memory: needsPatched('memory'), names: needsPatched('names') };
  const needsFetched = needs(isFetched);
  const findings = analysis.findings.flatMap((found): Claim | [] => {
    if (patched[topicOf(found)](found))
      return isAboutNames(found) ? [] : { ...found, severity: 'info', message: `${found.message} ${PATCHED}` };
    return found.severity === 'error' && needsFetched(found)
      ? { ...found, severity: 'warning', message: `${found.message} ${FETCHED}` }
      : found;
  });
  return { ...analysis, findings };
}

const identity = ({ rule, work, about }: Finding): string => `${rule} ${about ?? work?.name}`;

/** Adds what holds whichever candidate an ambiguous reference means. Each is tried while the others stay unknown. */
function withCommonFindings(
  context: Context,
  analysis: Analysis,
  choices: Choices,
  tried: Set<string>,
  room: { left: number },
): Claim[] {
  const { subject, links } = analysis;
  const findings = [...analysis.findings];
  const open = links.filter(
    ({ reference, resolution }) => !resolution.target && resolution.candidates && !tried.has(spanKey(reference.span)),
  );
  const seen = new Set([...tried, ...open.map(({ reference }) => spanKey(reference.span))]);

  for (const { reference, resolution } of open) {
    const candidates = resolution.target ? [] : (resolution.candidates ?? []);
    if (candidates.length > room.left || !candidates.every(({ matters }) => matters)) continue;
    room.left -= candidates.length;
    const variants = candidates.map((candidate) => {
      const chosen = new Map(choices).set(spanKey(reference.span), candidate);
      return withCommonFindings(context, analyseHedged(context, subject, chosen), chosen, seen, room);
    });

    for (const id of new Set(variants[0]?.map(identity))) {
      const each = variants.flatMap((variant) => variant.find((found) => identity(found) === id) ?? []);
      const [weakest] = each.toSorted(
        (a, b) => bySeverity(b.severity, a.severity) || Number((a.excess ?? 0n) - (b.excess ?? 0n)),
      );
      if (!weakest || each.length < variants.length || findings.some((found) => identity(found) === id)) continue;
      const span =
        [weakest.span, weakest.limit?.span, reference.span].find((place) => place?.file === subject.span.file) ??
        reference.span;
      findings.push({
        ...weakest,
        span,
        message: `${weakest.message} This holds for each of the ${candidates.length} definitions of ${code(candidates[0]!.title)}.`,
        related: each.map((found) => ({ span: found.span, message: 'In one of the definitions.' })),
        limit: undefined,
      });
    }
  }
  return findings;
}
