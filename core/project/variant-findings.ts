/** Gives each finding about time to the first variant that has it, saying where it holds unless that is everywhere. */
import { bySeverity, code, formatList, groupBy, type Filling, type Finding, type RuleId } from '../model';
import { encloses, spanKey } from '../yaml';
import { topicOf, type Claim, type Variant } from './analysis';
import { redirect } from './redirect';
import type { Case, Cases, Judged } from './variants';

const isTiming = (found: Finding): boolean => topicOf(found) === 'time';
const placeOf = ({ rule, span }: Finding): string => `${rule} ${spanKey(span)}`;
const keyOf = (found: Finding): string =>
  `${placeOf(found)} ${found.limit?.span && spanKey(found.limit.span)} ${found.severity} ${found.message}`;
const isOuter = ({ view }: Case): boolean => !view?.isInner;

/** Reading a changed tree finds these again, unless the change has mended them. */
const READ_RULES: RuleId[] = ['invalid-duration', 'invalid-retries', 'impossible-budget', 'misplaced-field'];

/** What a finding needs in order to hold. */
interface Needs {
  values: boolean;
  patches: boolean;
  /** Some overlay does not have it. */
  overlay: boolean;
}

/**
 * The first is of the resource as it is written, and keeps what is not about time.
 * `written` is what is wrong in its file whatever refers to it. `root` is that of the repository.
 */
export function variantsOf({ base, plain, all }: Cases, written: Finding[], root: string | undefined): Judged[] {
  if (all.length === 1 && all[0]!.judged === base && !all[0]!.view) return [base];
  const known = new Set(written.map(keyOf));
  const claimsOf = ({ judged, read = [] }: Case): Claim[] =>
    [...judged.analysis.findings, ...read.filter((found) => !known.has(keyOf(found)))].filter(isTiming);
  const outer = all.filter(isOuter);
  const cases = [...outer, ...all.filter((one) => !isOuter(one))];
  const asWritten = new Set(base.analysis.findings.map(keyOf));
  const unpatched = new Set(plain.flatMap(claimsOf).map(keyOf));
  const inOuter = new Set(outer.flatMap(claimsOf).map(placeOf));

  const pairs = cases.flatMap((one) => claimsOf(one).map((claim) => ({ one, claim })));
  const claims = [...groupBy(pairs, ({ claim }) => keyOf(claim))].flatMap(([key, group]) => {
    const { one, claim } = group[0]!;
    if (!isOuter(one) && inOuter.has(placeOf(claim))) return [];
    const holding = group.map((pair) => pair.one).filter((other) => isOuter(other) === isOuter(one));
    const needs = {
      values: one.filling !== undefined && !asWritten.has(key),
      patches: !unpatched.has(key),
      overlay: !isOuter(one) || foldersOf(holding).length < foldersOf(outer).length,
    };
    return { judged: one.judged, claim: traced(qualified(claim, holding, needs, root), one, needs) };
  });

  const { subject, findings } = base.analysis;
  const isMended = (found: Finding): boolean =>
    READ_RULES.includes(found.rule) &&
    encloses(subject.span, found.span) &&
    outer.every(({ read }) => read?.every((other) => placeOf(other) !== placeOf(found)));
  const uses = groupBy(cases, ({ judged }) => judged);
  return [...new Set([base, ...uses.keys()])].map((judged) => {
    const variant = describe(uses.get(judged) ?? [], root);
    for (const { file } of variant.places) judged.keys.add(file);
    const own = claims.filter((one) => one.judged === judged).map(({ claim }) => claim);
    const more =
      judged === base
        ? { findings: [...findings.filter((found) => !isTiming(found)), ...own], mended: written.filter(isMended) }
        : { findings: own, original: subject, uses: () => [] };
    return { ...judged, analysis: { ...judged.analysis, variant, ...more } };
  });
}

const foldersOf = (cases: Case[]): string[] => [...new Set(cases.flatMap(({ view }) => view?.folder ?? []))];

const withValues = (cases: Case[]): string =>
  `with the values of ${formatList([...new Set(cases.flatMap(({ filling }) => filling?.by ?? []))], 3)}`;

function inOverlays(cases: Case[], root: string | undefined): string {
  const names = foldersOf(cases).map((folder) =>
    code(
      root !== undefined && folder.startsWith(`${root}/`) ? folder.slice(root.length + 1) : folder.split('/').at(-1)!,
    ),
  );
  const list = formatList(names, 3);
  return cases.every(isOuter)
    ? `in the overlay${names.length > 1 ? 's' : ''} ${list}`
    : `in ${list}, applied by itself`;
}

/** `cases` share one analysis. */
function describe(cases: Case[], root: string | undefined): Variant {
  const shown = cases.filter(isOuter);
  const { filling, patches = [] } = cases[0] ?? {};
  const overlays = foldersOf(shown);
  return {
    label: [...(filling ? [withValues(cases)] : []), ...(overlays.length ? [inOverlays(shown, root)] : [])].join(', '),
    overlays,
    places: [...patches, ...(filling?.given.map(({ value }) => value.span) ?? [])],
    isHidden: !shown.length,
  };
}

type Doubt = NonNullable<Filling['doubt']>;

const OVERRIDDEN: Doubt = { atMost: 'info', why: 'Every overlay that includes it changes this.' };
const UNPAIRED: Doubt = {
  atMost: 'info',
  why: 'No kustomization includes the run, so it may be meant for another overlay.',
};

function qualified(claim: Claim, holding: Case[], needs: Needs, root: string | undefined): Claim {
  const { view } = holding[0]!;
  // A default that the engine cannot use is wrong whoever else may give a value.
  const unsure = holding.map(({ filling }) =>
    filling?.doubt?.atMost === 'warning' && claim.rule === 'invalid-duration' ? undefined : filling?.doubt,
  );
  const doubts = [
    ...(needs.values && !unsure.includes(undefined) ? [unsure[0]!] : []),
    ...(view?.isInner ? [OVERRIDDEN] : view && !view.isMember && needs.overlay ? [UNPAIRED] : []),
  ];
  const where = [
    ...(needs.values ? [withValues(holding)] : []),
    ...(view && (needs.patches || needs.overlay) ? [inOverlays(holding, root)] : []),
  ];
  const sentences = [...(where.length ? [`This is ${where.join(', ')}.`] : []), ...doubts.map(({ why }) => why)];
  return {
    ...claim,
    severity: [claim.severity, ...doubts.map(({ atMost }) => atMost)].sort(bySeverity).at(-1)!,
    message: [claim.message, ...sentences].join(' '),
  };
}

/** Leads from a finding, and from its fixes, to the binding or patch that brought it about. */
function traced(claim: Claim, { filling, patches, roots }: Case, needs: Needs): Claim {
  const given = filling?.given ?? [];
  const spans = [claim.span, claim.limit?.span].flatMap((span) => span ?? []);
  const { value } = given.find(({ at }) => spans.some((span) => encloses(at, span))) ?? given[0] ?? {};
  const patch = patches.some(({ file }) => spans.some((span) => span.file === file)) ? undefined : patches[0];
  const causes = [
    ...(needs.values && value ? [{ span: value.span, message: `The value ${code(value.text)} comes from here.` }] : []),
    ...(needs.patches && patch ? [{ span: patch, message: 'The overlay patches it here.' }] : []),
  ];
  const { fixes } = claim;
  const redirected: Claim['fixes'] = () =>
    fixes!().flatMap((fix) => {
      const edits = redirect(fix.edits, roots, given);
      return edits ? { ...fix, edits } : [];
    });
  return {
    ...claim,
    related: [...claim.related, ...causes],
    givenAt: causes.map(({ span }) => span),
    fixes: fixes && redirected,
  };
}
